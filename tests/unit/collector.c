/* Address spaces over time, threads, counters and branches, on made-up samples of real code. */
#include "tests/support/unit.h"

#include "base/sysroot.h"
#include "format/pprof.h"
#include "tests/support/profiles.h"
#include "tests/support/random.h"
#include "tests/support/tree.h"

#include <sys/stat.h>

__asm__(".pushsection .text\n"
	".type alpha, %function\nalpha: .fill 64\n.size alpha, 64\n"
	".type beta, %function\nbeta: .fill 64\n.size beta, 64\n.popsection");
extern const char alpha[] __attribute__((visibility("hidden")));
extern const char beta[] __attribute__((visibility("hidden")));

#define ALPHA ((uint64_t)alpha)
#define BETA ((uint64_t)beta)
#define COLLECTOR(name) scoped(collector_freep) struct collector *name = profiles_collector()
#define PROFILE(name, collector) \
	scoped(profile_freep) struct profile *name = feed_snapshot(collector)

static void assert_has(const char *text, const char *part)
{
	if (!strstr(text, part))
		fail_msg("no '%s' in: %s", part, text);
}

static void cover(struct collector *collector, uint32_t pid, uint64_t start, const char *path)
{
	feed_map(collector, pid, &(struct sink_mapping){.start = start, .size = 16, .path = path});
}

TEST(an_address_means_what_was_mapped_at_the_time)
{
	COLLECTOR(collector);

	feed_flat(collector, PID, PID, (uint64_t[]){ALPHA, BETA}, 2, 100);
	feed_fork(collector, PID, PID + 1);
	cover(collector, PID, ALPHA, "[uprobes]");
	feed_flat(collector, PID, PID, (uint64_t[]){ALPHA + 4, ALPHA, ALPHA + 16}, 3, 100);
	profiles_add(collector, PID + 1, PID + 1, ALPHA);
	feed_exec(collector, PID + 1);
	feed_exit(collector, PID);
	profiles_add(collector, PID + 1, PID + 1, BETA);
	profiles_add(collector, PID, PID, BETA);

	PROFILE(profile, collector);

	assert_int_equal(profile->totals[0], 8);
	assert_text(profiles_folded(profile),
		    "[unknown] 2\n[uprobes]+0x0 1\n[uprobes]+0x4 1\nalpha 3\nbeta 1\n");
}

TEST(threads_keep_the_names_that_they_had_before_an_exec)
{
	COLLECTOR(collector);

	feed_name(collector, PID, PID, "sh");
	feed_name(collector, PID, 7, "worker");
	profiles_add(collector, PID, 7, ALPHA);
	profiles_add(collector, PID, 8, ALPHA);
	feed_exec(collector, PID);
	feed_name(collector, PID, PID, "app");
	profiles_add(collector, PID, PID, ALPHA);

	PROFILE(profile, collector);
	scoped(breakdown_free) struct breakdown threads = profiles_rows(profile, BY_THREAD);
	scoped(breakdown_free) struct breakdown processes = profiles_rows(profile, BY_PROCESS);

	assert_int_equal(threads.len, 3);
	assert_string_equal(profile_text(profile, threads.at[0].key.task.thread), "app");
	assert_string_equal(profile_text(profile, threads.at[1].key.task.thread), "sh");
	assert_int_equal(threads.at[1].key.task.tid, 8);
	assert_string_equal(profile_text(profile, threads.at[2].key.task.thread), "worker");
	assert_int_equal(processes.len, 2);
	assert_string_equal(profile_text(profile, processes.at[0].key.task.process), "sh");
	assert_int_equal(processes.at[0].now.self.samples, 2);
}

/* Far more addresses and threads than the cache holds. */
TEST(the_bulk_path_counts_as_the_plain_one_does)
{
	COLLECTOR(bulk);
	COLLECTOR(plain);
	struct random random = random_seeded(1);
	uint64_t addresses[100];

	cover(bulk, PID, 0, "");
	for (int batch = 0; batch < 600; batch++) {
		const uint32_t tid = 1 + (uint32_t)random_below(&random, 300);

		for (size_t i = 0; i < ARRAY_LEN(addresses); i++) {
			addresses[i] = ALPHA + random_below(&random, 128);
			profiles_add(plain, PID, tid, addresses[i]);
		}
		feed_flat(bulk, PID, tid, addresses, ARRAY_LEN(addresses), 100);
	}

	PROFILE(from_bulk, bulk);
	PROFILE(from_plain, plain);

	assert_int_equal(from_bulk->totals[1], 600 * 100 * 100);
	assert_int_equal(from_bulk->samples.values.len, from_plain->samples.values.len);
	assert_memory_equal(from_bulk->samples.values.at, from_plain->samples.values.at,
			    from_plain->samples.values.len * sizeof(uint64_t));
}

static void assert_nameless(struct sink_mapping mapping, const char *why)
{
	COLLECTOR(collector);

	mapping.start = 0x1000;
	mapping.size = 0x1000;
	feed_map(collector, PID, &mapping);
	profiles_add(collector, PID, PID, 0x1010);

	PROFILE(profile, collector);
	scoped(freep) char *folded = profiles_folded(profile);

	assert_has(folded, "+0x10 1\n");
	assert_int_equal(profile->info.warnings.len, 1);
	assert_has(profile->info.warnings.at[0].text, why);
}

TEST(a_file_that_is_not_the_one_that_ran_gives_no_names)
{
	typedef struct sink_mapping mapping;
	const char *self = "/proc/self/exe";
	struct stat status;

	assert_int_equal(stat(self, &status), 0);
	assert_nameless((mapping){.path = self, .inode = status.st_ino + 1}, "has changed");
	assert_nameless((mapping){.path = self, .inode = status.st_ino, .time_ns = 1},
			"has changed");
	assert_nameless((mapping){.path = self, .build_id = (uint8_t[]){1}, .build_id_size = 1},
			"has changed");
	assert_nameless((mapping){.path = "/proc/self/exe (deleted)"}, "has changed");
	assert_nameless((mapping){.path = "/nonexistent/app"}, "No such file");
	assert_nameless((mapping){.path = "/dev/null"}, "/dev/null is not a regular file");
	assert_nameless((mapping){.path = "/etc/passwd"}, "not an ELF");
}

static char *kernel_stacks(size_t samples, const char *kallsyms)
{
	COLLECTOR(collector);
	scoped(tree_remove) char *tree = tree_new();

	tree_write(tree, "proc/kallsyms", kallsyms);
	sysroot_set(tree);
	for (size_t i = 0; i < samples; i++)
		feed_sample(collector,
			    &(struct sink_sample){.pid = PID,
						  .kernel = true,
						  .address = i ? 0xffff000000002010 : UINT64_MAX});

	PROFILE(profile, collector);

	vec_each(key, &profile->locations.keys)
		assert_int_equal(((const struct profile_location *)key->bytes)->offset, 0);
	return profiles_folded(profile);
}

TEST(the_kernel_is_named_where_that_is_allowed)
{
	const char *symbols =
		"ffff000000003000 T last\nffff000000001000 T first\nffff000000002000 t second\n";

	assert_text(kernel_stacks(200, symbols), "[kernel] 1\nsecond 199\n");
	assert_text(kernel_stacks(2, symbols), "[kernel] 1\nsecond 1\n");
	assert_text(kernel_stacks(200, "0000000000000000 T hidden\n"), "[kernel] 200\n");
}

TEST(hostile_values_neither_overflow_nor_grow_without_bound)
{
	COLLECTOR(collector);
	struct sink_sample sample = {.pid = PID, .address = ALPHA, .weight = INT64_MAX};

	feed_map(collector, PID, &(struct sink_mapping){.start = ALPHA, .size = UINT64_MAX});
	feed_flat(collector, PID, 0, (uint64_t[]){ALPHA, ALPHA}, 2, UINT64_C(1) << 63);
	for (sample.data_address = 1; sample.data_address <= 66000; sample.data_address++)
		feed_sample(collector, &sample);

	PROFILE(profile, collector);

	assert_text(profiles_folded(profile), "alpha 66002\n");
	assert_int_equal(profile->totals[1], INT64_MAX);
	assert_int_equal(profile->samples.len, 65536 + 1);
	assert_has(profile->info.warnings.at[0].text, "large counts of cycles:u");
	assert_has(profile->info.warnings.at[1].text, "464 samples lack their data address");
}

static struct profile *rich_profile(void)
{
	COLLECTOR(collector);
	const struct sink_branch branches[] = {
		{ALPHA, BETA, true}, {ALPHA, BETA, false}, {UINT64_MAX, 0, false}};

	feed_name(collector, PID, PID, "app");
	feed_sample(collector, &(struct sink_sample){.pid = PID,
						     .tid = 9,
						     .address = ALPHA,
						     .weight = 3000,
						     .others = (uint64_t[]){7500},
						     .data_address = 0xfeed0,
						     .branches = branches,
						     .branch_count = 3});
	feed_sample(collector, &(struct sink_sample){.pid = PID,
						     .tid = PID,
						     .address = BETA,
						     .weight = 1000,
						     .others = (uint64_t[]){500}});

	struct profile *profile = feed_snapshot(collector);

	profile->info.command = xstrdup("./app 1");
	profile->info.backend = xstrdup("ebb");
	profile->info.reason = xstrdup("it was asked for");
	profile->info.lost = 1234;
	profile->info.period = 2000;
	profile->info.rate = 3998.5;
	profile_warn(profile, "a chain died");
	return profile;
}

TEST(counters_data_and_branches_are_shown)
{
	scoped(profile_freep) struct profile *profile = rich_profile();
	scoped(freep) char *text = profiles_text(profile, &(struct profile_style){0});
	scoped(freep) char *json = profiles_json(profile);

	assert_has(text, "cycles:u: 4.00k in 2 samples at 3,999 Hz, 1,234 lost\n");
	assert_has(text, "ebb: it was asked for\nMethod    instructions: read at another event's");
	assert_has(text, "\nWarning   a chain died\n");
	/* One sample is too few for the table to show an IPC. */
	assert_has(text, "75.0%  ######    -         7.50k  alpha     exe\n");
	assert_has(text, "25.0%  ##        -           500  beta      exe\n");
	assert_has(text, "7.50k  0xfeed0  alpha\n");
	assert_has(text, "2         50.0%  alpha (0x");
	assert_has(json, "\"name\":\"alpha\",\"module\":\"exe\",\"self\":1,\"total\":1,");
	assert_has(json, "\"counters\":{\"instructions\":7500},\"ipc\":2.500");
	assert_has(json, "\"address\":\"0xfeed0\"");
	assert_has(json, "\"count\":2,\"mispredicted\":1");
	assert_has(json, "\"from\":{\"name\":\"[kernel]\"");
	assert_text(profiles_folded(profile), "alpha 1\nbeta 1\n");
}

static void copy_into(const struct profile *from, struct profile *to)
{
	scoped(freep) char *bytes = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&bytes, &size);

	profiles_save(from, out);
	assert_int_equal(fclose(out), 0);
	assert_ok(pprof_parse(bytes, size, "copy", to));
}

TEST(everything_survives_pprof)
{
	scoped(profile_freep) struct profile *profile = rich_profile();
	scoped(profile_freep) struct profile *copy = profile_new();
	scoped(freep) char *json = profiles_json(profile);

	copy_into(profile, copy);
	assert_text(profiles_json(copy), json);
}

TEST(merged_runs_add_up_and_keep_what_they_agree_on)
{
	scoped(profile_freep) struct profile *profile = rich_profile();
	scoped(profile_freep) struct profile *merged = profile_new();
	scoped(profile_freep) struct profile *again = profile_new();

	profile->info.rate = 1000;
	copy_into(profile, merged);
	profile->info.rate = 4000;
	profile->info.period = 1;
	profile->info.backend[0] = 'E';
	copy_into(profile, merged);
	copy_into(merged, again);

	scoped(freep) char *json = profiles_json(again);

	assert_int_equal(again->samples.len, profile->samples.len);
	assert_has(json, "\"backend\":\"mixed\",\"reason\":\"it was asked for\"");
	assert_has(json, "\"samples\":4,\"weight\":8000,\"lost\":2468");
	assert_has(json, "\"period\":null,\"rate\":1600.0");
	assert_has(json, "\"profiles\":2");
	assert_has(json, "\"warnings\":[\"a chain died\"]");

	scoped(query_freep) struct query *compared = NULL;

	profile_next_run(again);
	assert_ok(query_new(again, &(struct query_request){.runs_before = 1}, &compared));
	assert_string_equal(compared->info.warnings.at[0].text, "before: 2468 samples were lost");
	assert_string_equal(compared->info.warnings.at[1].text, "before: a chain died");
}

RUN_TESTS(cmocka_unit_test(an_address_means_what_was_mapped_at_the_time),
	  cmocka_unit_test(threads_keep_the_names_that_they_had_before_an_exec),
	  cmocka_unit_test(the_bulk_path_counts_as_the_plain_one_does),
	  cmocka_unit_test(a_file_that_is_not_the_one_that_ran_gives_no_names),
	  cmocka_unit_test(the_kernel_is_named_where_that_is_allowed),
	  cmocka_unit_test(hostile_values_neither_overflow_nor_grow_without_bound),
	  cmocka_unit_test(counters_data_and_branches_are_shown),
	  cmocka_unit_test(everything_survives_pprof),
	  cmocka_unit_test(merged_runs_add_up_and_keep_what_they_agree_on))
