#include "tests/support/unit.h"

#include "base/sysroot.h"
#include "base/text.h"
#include "pmu/parse.h"
#include "tests/support/random.h"
#include "tests/support/tree.h"

#include <inttypes.h>

static char *machine;

static void put(const char *path, const char *text)
{
	scoped(freep) char *full = xasprintf(PMU_FOLDER "/%s", path);

	tree_write(machine, full, text);
}

/* One PMU for each way that drivers write sysfs. */
static void make_machine(void)
{
	static const char *const files[][2] = {
		{"l2/type", "9\n"},
		{"l2/cpumask", "0\n"},
		{"l2/format/event", "config:0-11\n"},
		{"l2/format/l2_group", "config:0-3\n"},
		{"l2/format/l2_code", "config:4-11\n"},
		{"l2/events/dcache-ops", "event=0x0400\n"},
		{"l2/events/cycles", "event=254"},
		{"l2/events/read", "config=0x7\n"},
		{"odd/type", "10"},
		{"odd/format/split", "config:0-7,32-35"},
		{"odd/format/flag", "config1:63"},
		{"odd/format/wide", "config4:0-63"},
		{"odd/format/core", "config2:0-7"},
		{"odd/format/chip", "config2:8-15"},
		{"odd/format/broken", "config:9-1"},
		{"odd/events/MixedCase", "split=0xabc,flag"},
		{"odd/events/MixedCase.unit", "MiB\n"},
		{"odd/events/MixedCase.scale", "6.103515625e-5\n"},
		{"odd/events/MixedCase.per-pkg", "1\n"},
		{"odd/events/level", "split=1"},
		{"odd/events/level.snapshot", "1"},
		{"odd/events/param", "split=2,core=?,chip=?"},
		{"odd/events/junk", "nonsense=1"},
		{"odd/events/comma", "split=3"},
		{"odd/events/comma.scale", "0,5"},
		{"uncore_imc_0/type", "11"},
		{"uncore_imc_0/cpumask", "0"},
		{"uncore_imc_0/events/cas", "config=1"},
		{"uncore_imc_1f/type", "12"},
		{"uncore_imc_1f/cpumask", "0"},
		{"uncore_imc_1f/events/cas", "config=1"},
		{"uncore_imc_1f/events/act", "config=2"},
		{"uncore_imc_free/type", "13"},
		{"uncore_imc_free/events/cas", "config=1"},
		{"bad/type", "x"},
	};

	machine = tree_new();
	sysroot_set(machine);
	for (size_t i = 0; i < ARRAY_LEN(files); i++)
		put(files[i][0], files[i][1]);
	tree_write(machine, "sys/kernel/tracing/events/sched/sched_switch/id", "300\n");
	tree_write(machine, "sys/kernel/tracing/events/sched/sched_wakeup/id", "301\n");
	tree_write(machine, "sys/kernel/tracing/events/sched/enable", "0\n");
	tree_write(machine, "sys/kernel/tracing/events/enable", "0\n");
}

/* Each event as NAME=TYPE:CONFIG[,CONFIG1...][:MODIFIERS][{GROUP}]. */
static char *describe(const struct event_list *list)
{
	scoped(strings_free) struct strings parts = {0};

	vec_each(event, list) {
		scoped(freep) char *letters = event_modifier_letters(&event->modifiers);
		size_t words = CONFIG_WORDS;

		strings_add(&parts, "%s%s=%" PRIu32, parts.len ? " " : "", event->name,
			    event->type);
		while (words > 1 && !event->config[words - 1])
			words--;
		for (size_t i = 0; i < words; i++)
			strings_add(&parts, "%c%" PRIx64, i ? ',' : ':', event->config[i]);
		if (*letters)
			strings_add(&parts, ":%s", letters);
		if (event->group)
			strings_add(&parts, "{%u}", event->group);
	}
	return strings_join(&parts, "");
}

/* The description, or the error's message and hint. */
static char *parsed(const char *text)
{
	scoped(catalog_freep) struct catalog *catalog = catalog_new(NULL, NULL);
	scoped(event_list_free) struct event_list list = {0};
	scoped(error_freep) struct error *error = events_parse_text(catalog, text, &list);

	if (!error)
		return describe(&list);
	assert_int_equal(list.len, 0);
	assert_non_null(error->hint);
	return xasprintf("ERROR %s; %s", error->message, error->hint);
}

#define MACHINE scoped(tree_remove) char *tree = (make_machine(), machine)
#define means(text, expected) assert_text(parsed(text), expected)

static void refused(const char *text, const char *part)
{
	scoped(freep) char *result = parsed(text);

	if (!text_after(result, "ERROR") || !strstr(result, part))
		fail_msg("'%.60s' gave '%s', without '%s'", text, result, part);
}

TEST(generic_names)
{
	MACHINE;

	means("CYCLES:u,cs,r1001e:kp", "CYCLES:u=0:0:u cs=1:3 r1001e:kp=4:1001e:kp");
	means("L1-dcache-load-misses,LLC-stores,dtlb-miss-read,branch-loads,l1i",
	      "L1-dcache-load-misses=3:10000 LLC-stores=3:102 dtlb-miss-read=3:10003 "
	      "branch-loads=3:5 l1i=3:1");
	means("cpu-clock/name=t,period=5/u", "t=1:0:u");
	refused("iTLB-stores", "unknown event");
}

TEST(a_bare_name_goes_with_its_company)
{
	MACHINE;

	means("cycles", "cycles=0:0");
	means("dcache-ops,cycles", "l2/dcache-ops/=9:400 l2/cycles/=9:fe");
	means("Cycles:D,task-clock,l2/event=1/",
	      "l2/cycles/D=9:fe:D task-clock=1:1 l2/event=1/=9:1");
	means("dcache-ops,cycles,instructions", "l2/dcache-ops/=9:400 cycles=0:0 instructions=0:1");
	means("dcache-ops,cycles,level", "l2/dcache-ops/=9:400 cycles=0:0 odd/level/=10:1");
	means("read,rbad", "l2/read/=9:7 rbad=4:bad");
}

TEST(terms_fill_their_fields_in_order)
{
	MACHINE;

	means("l2/event=0xfff,l2_group=1/", "l2/event=0xfff,l2_group=1/=9:ff1");
	means("L2/l2_group=1,DCACHE-OPS,name='a,b'/", "a,b=9:400");
	means("l2/event=dcache-ops/:u,l2/r42/", "l2/event=dcache-ops/:u=9:400:u l2/r42/=9:42");
	means("mixedcase", "odd/MixedCase/=10:a000000bc,8000000000000000");
	means("odd/wide=0xffffffffffffffff,config3=010/",
	      "odd/wide=0xffffffffffffffff,config3=010/=10:0,0,0,a,ffffffffffffffff");
	means("odd/chip=1,param,core=2/", "odd/chip=1,param,core=2/=10:2,0,102");
	refused("odd/param,core=2/", "needs a value for chip");
	refused("odd/split=4096/", "the maximum is 4095 (0xfff)");
	refused("odd/split/", "has no value");
	refused("odd/splat=1/", "did you mean split?");
	refused("odd/split=1,/", "no name");
	refused("odd/name=/", "empty");
	refused("odd/broken=1/", "format/broken is malformed");
	refused("junk", "events/junk is malformed");
	refused("comma", "not a positive number");
}

TEST(side_files_are_read)
{
	MACHINE;
	scoped(catalog_freep) struct catalog *catalog = catalog_new(NULL, NULL);
	scoped(event_list_free) struct event_list list = {0};

	assert_ok(events_parse_text(catalog, "MixedCase,level", &list));
	assert_string_equal(list.at[0].unit, "MiB");
	assert_true(list.at[0].scale == 1.0 / 16384 && list.at[0].per_pkg && !list.at[0].snapshot);
	assert_true(list.at[1].scale == 1 && list.at[1].snapshot && !list.at[1].unit);
}

TEST(one_name_covers_every_instance)
{
	MACHINE;

	means("imc/cas/", "uncore_imc_0/cas/=11:1 uncore_imc_1f/cas/=12:1");
	means("imc_0/cas/,*_free/cas/", "imc_0/cas/=11:1 *_free/cas/=13:1");
	means("imc/act/", "uncore_imc_1f/act/=12:2");
	means("{imc/cas/,cs,imc/config=5/}:u",
	      "uncore_imc_0/cas/=11:1:u{1} uncore_imc_0/config=5/=11:5:u{1} "
	      "uncore_imc_1f/cas/=12:1:u{2} uncore_imc_1f/config=5/=12:5:u{2} cs=1:3:u{3}");
	refused("imc/none/", "has no event or term 'none'");
	refused("od/level/", "did you mean odd");
}

TEST(hybrid_cores_each_get_their_event)
{
	MACHINE;

	put("cpu_core/type", "4");
	put("cpu_core/cpus", "0-1");
	put("cpu_atom/type", "8");
	put("cpu_atom/cpus", "2-3");
	put("cpu_atom/events/instructions", "config=0xc0");
	means("{cycles,branches:u}",
	      "cpu_atom/cycles/=0:800000000{1} cpu_atom/branches/u=0:800000004:u{1} "
	      "cpu_core/cycles/=0:400000000{2} cpu_core/branches/u=0:400000004:u{2}");
	means("r3c", "cpu_atom/r3c/=8:3c cpu_core/r3c/=4:3c");
	means("cpu_atom/cycles/,instructions",
	      "cpu_atom/cycles/=0:800000000 instructions=0:800000001");
	means("cpu_atom/cycles/,branches",
	      "cpu_atom/cycles/=0:800000000 cpu_atom/branches/=0:800000004 "
	      "cpu_core/branches/=0:400000004");
	means("{cycles,cs}",
	      "cpu_atom/cycles/=0:800000000{1} cpu_core/cycles/=0:400000000{2} cs=1:3{3}");
}

TEST(apple_cores_are_never_asked_to_count_guests)
{
	const struct pmu apple = {.name = (char[]){"apple_firestorm_pmu"}};
	const struct pmu other = {.name = (char[]){"armv8_pmuv3"}};

	assert_true(event_attr(&(struct event){.pmu = &apple}, -1).attr.exclude_guest);
	assert_false(event_attr(&(struct event){.pmu = &other}, -1).attr.exclude_guest);
}

TEST(a_narrowed_name_reads_back_as_the_same_event)
{
	static const char *const names[][2] = {
		{"cs", "cs:u"},
		{"cs:W", "cs:Wu"},
		{"l2/read/", "l2/read/u"},
		{"mem:0x10:w", "mem:0x10:w:u"},
		{"mem:0x10/8:rw:D", "mem:0x10/8:rw:Du"},
	};

	for (size_t i = 0; i < ARRAY_LEN(names); i++) {
		scoped(event_free) struct event event = {.name = xstrdup(names[i][0]),
							 .bp_type = i > 2};

		event_make_user_only(&event);
		assert_string_equal(event.name, names[i][1]);
	}
}

TEST(tracepoints_and_breakpoints)
{
	MACHINE;

	means("SCHED:sched_switch:k", "SCHED:sched_switch:k=2:12c:k");
	means("sched:*", "sched:sched_switch=2:12c sched:sched_wakeup=2:12d");
	refused("sched:sched_swich", "did you mean sched:sched_switch");
	refused("dcache-ops:z", "modifier at 'z'");
	means("mem:0x1000,mem:16/8:w:u,mem:0x8/2/name=b/",
	      "mem:0x1000=5:0,1000,4 mem:16/8:w:u=5:0,10,8:u b=5:0,8,2");
	means("percpu:a.b+0x8/4:w", "percpu:a.b+0x8/4:w=5:0,0,4");
	refused("mem:x", "address is not a number");
	refused("mem:1/0", "length");
	refused("mem:1:wx", "both code and data");
	refused("percpu:", "symbol is missing");
	refused("percpu:a+b", "offset");
	refused("mem:12ab", "stray text");
}

TEST(faults_have_their_position)
{
	MACHINE;
	scoped(freep) char *many = xcalloc(EVENT_LIST_MAX + 2, 3);
	scoped(freep) char *long_name = memset(xcalloc(5001, 1), 'a', 5000);

	refused("", "holds no event");
	refused(",cs", "character 1: an event is missing");
	refused("cs,", "character 4: an event is missing");
	refused("cs cs", "character 4: a comma is missing");
	refused("{cs,{cs}}", "character 5: a group inside");
	refused("cs}", "character 3: this } closes no group");
	refused("{cs", "never closed");
	refused("{cs}:uu", "character 7: unknown or repeated");
	refused("cs:pppp", "unknown or repeated");
	refused("cs,l2/event=1", "character 6: this / is never closed");
	refused("cs\n cylces", "line 2, character 2: unknown event 'cylces'; did you mean cycles");
	refused(long_name, "limit of 4096 bytes");
	for (char *end = many; end < many + 3 * (EVENT_LIST_MAX + 1);)
		end = stpcpy(end, "cs\n");
	refused(many, "line 65537, character 1: more events than the limit");
}

#define file_means(bytes, expected) \
	do { \
		tree_write_bytes(tree, "list", bytes, sizeof(bytes) - 1); \
		means(argument, expected); \
	} while (0)

TEST(files_are_read_as_people_save_them)
{
	MACHINE;
	scoped(freep) char *argument = xasprintf("@%s/list", tree);
	const char *both = "cs=1:3 faults=1:2";

	file_means("\xef\xbb\xbf# a comment, with a comma\r\n\r\ncs  # why\r\nfaults,\r\n", both);
	file_means("\"cs\";\xc2\xa0\"faults\";;\r", both);
	file_means("\xff\xfe"
		   "c\0s\0\r\0\n\0f\0a\0u\0l\0t\0s\0#\0\x3d\xd8\x00\xde",
		   both);
	file_means("\xfe\xff\0c\0s\0,\0f\0a\0u\0l\0t\0s", both);
	file_means("c\0s\0 \0f\0a\0u\0l\0t\0s\0", both);
	file_means("{\ncs\nl2/l2_code=1,\n l2_group=2,name=x/\n}", "cs=1:3{1} x=9:12{1}");
	tree_write(tree, "list", "cs\n\n  nope\n");
	refused(argument, "/list:3:3: unknown event 'nope'");
	tree_write_bytes(tree, "list", "cs,\0", 4);
	refused(argument, "is not text");
	refused("@/dev/zero", "larger than the limit");
	refused("@/no/such", "cannot open /no/such");
}

/* Whatever the fields and their order, the bits are those of a bit-by-bit model. */
TEST(random_terms_encode_as_specified)
{
	MACHINE;
	struct random random = random_seeded(7);

	put("any/type", "20");
	for (int round = 0; round < 300; round++) {
		scoped(strings_free) struct strings terms = {0};
		uint64_t expected = 0;

		for (size_t field = 0, fields = 1 + random_below(&random, 4); field < fields;
		     field++) {
			scoped(freep) char *path = xasprintf("any/format/f%zu", field);
			scoped(strings_free) struct strings bits = {0};
			uint64_t value = 0;

			for (size_t bit = 0, one_in = 1 + random_below(&random, 5); bit < 64;
			     bit++) {
				const uint64_t set = random_below(&random, 2);

				if (random_below(&random, one_in) && (bits.len || bit < 63))
					continue;
				value |= set << bits.len;
				expected = (expected & ~(UINT64_C(1) << bit)) | set << bit;
				strings_add(&bits, bits.len ? "%zu" : "config:%zu", bit);
			}

			scoped(freep) char *format = strings_join(&bits, ",");

			put(path, format);
			strings_add(&terms, round % 2 ? "f%zu=%" PRIu64 : "F%zu=0x%" PRIx64, field,
				    value);
		}

		scoped(freep) char *joined = strings_join(&terms, ",");
		scoped(freep) char *text = xasprintf("any/%s,name=x/", joined);
		scoped(freep) char *wanted = xasprintf("x=20:%" PRIx64, expected);

		means(text, wanted);
	}
}

/* What we spell for perf reads back as the same event. */
TEST(random_lists_survive_respelling)
{
	static const char *const pool[] = {"cycles",
					   "cs",
					   "LLC-load-misses",
					   "r1e",
					   "l2/dcache-ops/",
					   "l2/event=3/",
					   "MixedCase",
					   "odd/wide=9/",
					   "sched:sched_wakeup",
					   "mem:0x40/8:w",
					   "imc/cas/",
					   "user_time",
					   "software/config=77/"};
	MACHINE;
	scoped(catalog_freep) struct catalog *catalog = catalog_new(NULL, NULL);
	struct random random = random_seeded(3);

	for (int round = 0; round < 200; round++) {
		scoped(strings_free) struct strings arguments = {0};
		scoped(event_list_free) struct event_list list = {0};

		for (size_t n = 1 + random_below(&random, 5); n; n--)
			strings_add(&arguments, random_below(&random, 3) ? "%s" : "{%s}",
				    pool[random_below(&random, ARRAY_LEN(pool))]);
		assert_ok(events_parse(catalog, &arguments, &list));
		assert_int_equal(list.origins, arguments.len);
		vec_each(event, &list) {
			scoped(freep) char *spelling = event_perf_spelling(event);
			scoped(event_list_free) struct event_list again = {0};

			assert_ok(events_parse_text(catalog, spelling, &again));
			assert_int_equal(again.len, 1);
			assert_true(event_same(event, again.at));
		}
	}
}

TEST(modifiers_become_exclusions)
{
	MACHINE;
	scoped(catalog_freep) struct catalog *catalog = catalog_new(NULL, NULL);
	scoped(event_list_free) struct event_list list = {0};

	assert_ok(events_parse_text(catalog, "cs,cs:ukpp,l2/cycles/,cs:D,mem:8/4", &list));

	const struct perf_event_attr plain = event_attr(&list.at[0], 0).attr;
	const struct perf_event_attr narrow = event_attr(&list.at[1], 0).attr;

	assert_false(plain.exclude_user || plain.exclude_kernel || plain.exclude_hv ||
		     plain.exclude_guest);
	assert_true(!narrow.exclude_user && !narrow.exclude_kernel && narrow.exclude_hv &&
		    narrow.precise_ip == 2);
	vec_each(event, &list)
		event_make_user_only(event);
	assert_text(
		describe(&list),
		"cs:u=1:3:u cs:ukpp=1:3:upp l2/cycles/u=9:fe:u cs:Du=1:3:uD mem:8/4:u=5:0,8,4:u");
}

RUN_TESTS(cmocka_unit_test(generic_names), cmocka_unit_test(a_bare_name_goes_with_its_company),
	  cmocka_unit_test(terms_fill_their_fields_in_order), cmocka_unit_test(side_files_are_read),
	  cmocka_unit_test(one_name_covers_every_instance),
	  cmocka_unit_test(hybrid_cores_each_get_their_event),
	  cmocka_unit_test(apple_cores_are_never_asked_to_count_guests),
	  cmocka_unit_test(a_narrowed_name_reads_back_as_the_same_event),
	  cmocka_unit_test(tracepoints_and_breakpoints),
	  cmocka_unit_test(faults_have_their_position),
	  cmocka_unit_test(files_are_read_as_people_save_them),
	  cmocka_unit_test(random_terms_encode_as_specified),
	  cmocka_unit_test(random_lists_survive_respelling),
	  cmocka_unit_test(modifiers_become_exclusions))
