/* The maps and dumps of JIT compilers, and which entry an address had when. */
#include "tests/support/unit.h"

#include "base/clock.h"
#include "base/text.h"
#include "symbol/jit_dump.h"
#include "symbol/jit_match.h"
#include "symbol/jit_watch.h"
#include "tests/support/profiles.h"
#include "tests/support/random.h"
#include "tests/support/tree.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#define SOURCE_OF(user, path, since) \
	(&(struct jit_source){path, -1, &(struct identity){.uid = user}, .since_ns = since})
#define SOURCE(path, since) SOURCE_OF(geteuid(), path, since)

static void list_entry(void *list, const struct jit_entry *entry)
{
	strings_add(list, "%" PRIx64 "+%" PRIx64 " %.12s/%zu @%" PRIu64, entry->start, entry->size,
		    entry->name, strlen(entry->name), entry->moment);
}

TEST(lines_are_read_as_perf_reads_them)
{
	scoped(strings_free) struct strings list = {0};
	scoped(freep) char *text =
		xasprintf("1000 100 old name\n0x1080 0x10 new\nnonsense\n2000 10 \n"
			  "10000000000000000 1 too wide\n3000 1 %05000d\n4000 10 cut sho",
			  0);

	assert_int_equal(jit_parse((struct bytes){text, strlen(text)}, 100, list_entry, &list),
			 5189);
	assert_text(strings_join(&list, ", "), "1000+100 old name/8 @118, 1080+10 new/3 @134, "
					       "3000+1 000000000000/4096 @5189");
}

TEST(only_a_plain_and_recent_map_is_trusted)
{
	scoped(tree_remove) char *tree = tree_new();
	scoped(freep) char *path = xasprintf("%s/map", tree);
	scoped(freep) char *other = xasprintf("%s/other", tree);
	scoped(strings_free) struct strings list = {0};
	const uint64_t later_ns = clock_ns(CLOCK_REALTIME) + 60 * NS_PER_SECOND;

	assert_ok(jit_read_map(SOURCE(path, 0), list_entry, &list));
	tree_write(tree, "map", "10 1 name\n");
	assert_fails(jit_read_map(SOURCE(path, later_ns), list_entry, &list), "older");
	assert_int_equal(symlink(path, other), 0);
	assert_fails(jit_read_map(SOURCE(other, 0), list_entry, &list), "symbolic link");
	assert_int_equal(unlink(other) || link(path, other), 0);
	assert_fails(jit_read_map(SOURCE(other, 0), list_entry, &list), "link to another file");
	assert_int_equal(unlink(other) || mkfifo(other, 0600), 0);
	assert_fails(jit_read_map(SOURCE(other, 0), list_entry, &list), "not a regular file");
	assert_ok(jit_read_map(SOURCE(path, 0), list_entry, &list));
	assert_int_equal(truncate(path, JIT_MAX_BYTES + 1), 0);
	assert_fails(jit_read_map(SOURCE(path, 0), list_entry, &list), "64 MiB");
	assert_text(strings_join(&list, ", "), "10+1 name/4 @10");
}

TEST(a_map_is_refused_unless_it_is_the_processs_users)
{
	if (geteuid())
		skip_because("needs root");

	scoped(tree_remove) char *tree = tree_new();
	scoped(freep) char *path = xasprintf("%s/map", tree);
	scoped(strings_free) struct strings list = {0};

	tree_write(tree, "map", "10 1 name\n");
	assert_int_equal(chown(path, 12345, 12345), 0);
	assert_fails(jit_read_map(SOURCE(path, 0), list_entry, &list), "another user");
	assert_fails(jit_read_map(SOURCE_OF(12345, path, 0), list_entry, &list),
		     "who may not read it");
	assert_int_equal(chmod(tree, 0755), 0);
	assert_ok(jit_read_map(SOURCE_OF(12345, path, 0), list_entry, &list));
	assert_text(strings_join(&list, ", "), "10+1 name/4 @10");
}

/* The entries are in order of their moments. */
static const struct jit_entry *search(const struct jit_entry *entries, size_t count,
				      uint64_t address, uint64_t moment)
{
	const struct jit_entry *found = NULL;

	for (const struct jit_entry *entry = entries; entry < entries + count; entry++) {
		if (address - entry->start < entry->size && (!found || entry->moment <= moment))
			found = entry;
	}
	return found;
}

TEST(a_match_is_the_latest_entry_in_time_or_else_the_first)
{
	for (uint32_t seed = 0; seed < 200; seed++) {
		struct random random = random_seeded(seed);
		scoped(jit_match_free) struct jit_match match = {0};
		struct jit_entry entries[20];

		for (size_t i = 0; i < 100; i++)
			vec_push(&match,
				 {random_below(&random, 64), .moment = random_below(&random, 50)});
		jit_match_start(&match);
		for (size_t i = 0; i < ARRAY_LEN(entries); i++) {
			entries[i] = (struct jit_entry){random_below(&random, 64),
							1 + random_below(&random, 12), "f",
							.moment = 2 * i};
			jit_match_take(&match, &entries[i]);
		}
		jit_match_finish(&match);
		vec_each(query, &match) {
			const struct jit_entry *right =
				search(entries, ARRAY_LEN(entries), query->address, query->moment);

			assert_int_equal(!query->entry.name, !right);
			assert_int_equal(query->entry.moment, right ? right->moment : 0);
			assert_int_equal(query->in_time, right && right->moment <= query->moment);
		}
	}
}

/* Appends to the map as if that many seconds ago, and looks. Gives its size. */
static uint64_t grow(struct jit_watch *watch, char *path, const char *lines, uint64_t ago)
{
	scoped(closep) int fd = open(path, O_WRONLY | O_CREAT | O_APPEND, 0600);
	const struct timespec then = clock_timespec(clock_ns(CLOCK_REALTIME) - ago * NS_PER_SECOND);

	assert_int_equal(write(fd, lines, strlen(lines)), strlen(lines));
	assert_int_equal(futimens(fd, (struct timespec[]){then, then}), 0);
	assert_true(jit_watch_look(watch, SOURCE(path, 0)));
	assert_false(jit_watch_look(watch, SOURCE(path, 0)));
	return (uint64_t)lseek(fd, 0, SEEK_END);
}

TEST(an_address_moves_on_only_with_a_line_of_its_own_and_from_its_time)
{
	scoped(tree_remove) char *tree = tree_new();
	scoped(freep) char *path = xasprintf("%s/map", tree);
	scoped(jit_watch_forget) struct jit_watch watch = {0};
	const uint64_t now = clock_ns(CLOCK_MONOTONIC);
	const uint64_t first = grow(&watch, path, "1000 10 old\n", 3);

	assert_int_equal(jit_watch_moment(&watch, 0x1008, now), first);
	grow(&watch, path, "2000 10 elsewhere\n3000 10 too\n1000 10 ha", 2);
	assert_int_equal(jit_watch_moment(&watch, 0x1008, now), first);

	const uint64_t second = grow(&watch, path, "lf written\n", 1);

	assert_int_equal(jit_watch_moment(&watch, 0x1008, now - 2 * NS_PER_SECOND), first);
	assert_int_equal(jit_watch_moment(&watch, 0x1008, now + NS_PER_SECOND * 60), second);
	grow(&watch, path, "2000 10 elsewhere\n", 0);
	assert_int_equal(jit_watch_moment(&watch, 0x1008, now), second);

	/* It is too large to go through. */
	const uint64_t third = grow(&watch, path, "0 ffffffffff all\n", 0);

	grow(&watch, path, "2000 10 elsewhere\n", 0);
	assert_int_equal(jit_watch_moment(&watch, 0x1008, now), third);
}

static void keep_entry(void *kept, const struct jit_entry *entry)
{
	*(struct jit_entry *)kept = *entry;
}

#define WORDS(fd, ...) \
	assert_true(write(fd, (uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__})) > 0)

TEST(a_dumps_lines_are_found_with_or_without_perfs_bias)
{
	for (uint64_t bias = 0; bias <= 0x40; bias += 0x40) {
		scoped(closep) int fd = memfd_create("dump", 0);
		scoped(jit_dump_free) struct jit_dump dump = {.fd = fd};
		static const struct {
			uint64_t distance, line;
			const char *file;
		} rows[] = {{4, 10, "a.js"},
			    {8, 11, "\xff"},
			    {12, 99, "inlined.js"},
			    {14, 98, "\xff"},
			    {16, 12, "a.js"}};
		struct jit_entry entry = {0};

		WORDS(fd, 0x14a695444, 40, 0, 0, 0);
		WORDS(fd, 2 | UINT64_C(144) << 32, 1, 0x1000, ARRAY_LEN(rows));
		for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
			WORDS(fd, 0x1000 + rows[i].distance + bias, rows[i].line);
			assert_true(write(fd, rows[i].file, strlen(rows[i].file) + 1) > 0);
		}
		lseek(fd, 184, SEEK_SET);
		WORDS(fd, UINT64_C(64) << 32, 2, 0, 0x1000, 0x1000, 32, 1, 'f');
		assert_true(jit_dump_start(&dump));
		jit_dump_read(&dump, keep_entry, &entry);
		assert_int_equal(jit_dump_line(&dump, &entry, 0), 10);
		assert_int_equal(jit_dump_line(&dump, &entry, 8), 11);
		assert_int_equal(jit_dump_line(&dump, &entry, 15), 11);
		assert_int_equal(jit_dump_line(&dump, &entry, 16), 12);
		assert_string_equal(dump.file, "a.js");
	}
}

TEST(lines_that_do_not_fit_their_record_or_their_code_are_dropped)
{
	static const struct {
		uint64_t count, distance, file, line;
	} cases[] = {
		{1, 32, 'a', 7},     /* the end of the code, and padding */
		{1, 33, 'a', 0},     /* past the code */
		{2, 4, 'a', 0},      /* too few entries */
		{1, 4, 'a' << 8, 0}, /* a NUL in the name, so that more than padding is left */
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		scoped(closep) int fd = memfd_create("dump", 0);
		scoped(jit_dump_free) struct jit_dump dump = {.fd = fd};
		const uint64_t size = cases[i].file > 0xff ? 64 : 56;
		struct jit_entry entry = {0};

		WORDS(fd, 0x14a695444, 40, 0, 0, 0);
		WORDS(fd, 2 | size << 32, 1, 0x1000, cases[i].count, 0x1000 + cases[i].distance, 7,
		      cases[i].file);
		lseek(fd, (off_t)(40 + size), SEEK_SET);
		WORDS(fd, UINT64_C(64) << 32, 2, 0, 0x1000, 0x1000, 32, 1, 'f');
		jit_dump_read(&dump, keep_entry, &entry);
		assert_int_equal(jit_dump_line(&dump, &entry, 8), cases[i].line);
		assert_int_equal(!dump.file, !cases[i].line);
	}
}

static uint64_t samples_in(const struct profile *profile, const char *name)
{
	uint64_t samples = 0;

	for (size_t i = 0; i < profile->samples.len; i++) {
		const uint32_t function =
			profile_function_at(profile, profile_sample(profile, i)->locations[0]);

		if (text_equal(profile_text(profile, profile_function(profile, function)->name),
			       name))
			samples += profile_values(profile, i)[0];
	}
	return samples;
}

/* It has room for 8,192 frames. */
static struct collector *collector_of_self(void)
{
	struct collector *collector =
		profiles_collector_with((struct collector_config){.most_bytes = 1 << 20});

	feed_map(collector, (uint32_t)getpid(),
		 &(struct sink_mapping){JIT_START, 0x1000, .path = "//anon"});
	return collector;
}

TEST(an_hour_of_a_dump_fits_and_keeps_its_shares)
{
	const uint32_t pid = (uint32_t)getpid();
	scoped(tree_remove) char *tree = tree_new();
	scoped(freep) char *path = xasprintf("%s/jit-%" PRIu32 ".dump", tree, pid);
	scoped(closep) int fd = open(path, O_WRONLY | O_CREAT, 0600);
	scoped(collector_freep) struct collector *collector = collector_of_self();

	feed_map(collector, pid, &(struct sink_mapping){0x1000, 0x1000, .path = path});
	for (uint64_t i = 0; i < 36000; i++)
		feed_sample(collector, &(struct sink_sample){pid, pid, 1 + i * 100 * NS_PER_MS,
							     .address = JIT_START + i % 7});
	WORDS(fd, 0x14a695444, 40, 0, 0, 0);
	WORDS(fd, UINT64_C(64) << 32, 0, 0, JIT_START, JIT_START, 32, 1, 'a');
	WORDS(fd, UINT64_C(64) << 32, 2700 * NS_PER_SECOND, 0, JIT_START, JIT_START, 32, 2, 'b');

	scoped(profile_freep) struct profile *profile = feed_snapshot(collector);

	assert_in_range(samples_in(profile, "a"), 27000, 27000 + 36000 / 50);
	assert_int_equal(samples_in(profile, "a") + samples_in(profile, "b"), 36000);
	assert_int_equal(profile->info.warnings.len, 0);
}

static void remove_file(char **path)
{
	unlink(*path);
	free(*path);
}

TEST(flat_samples_follow_a_map_until_there_is_no_room_and_again_after_a_clear)
{
	const uint32_t pid = (uint32_t)getpid();
	scoped(remove_file) char *path = xasprintf("/tmp/perf-%" PRIu32 ".map", pid);
	scoped(closep) int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW, 0600);
	scoped(collector_freep) struct collector *collector = collector_of_self();
	const uint64_t start_ns = clock_ns(CLOCK_MONOTONIC) + 3600 * NS_PER_SECOND;
	uint64_t addresses[64];

	for (size_t i = 0; i < ARRAY_LEN(addresses); i++)
		addresses[i] = JIT_START + 4 * i;
	for (uint64_t rounds = 400; rounds >= 4; rounds /= 100) {
		for (uint64_t i = 0; i < rounds; i++) {
			dprintf(fd, "%x 1000 %s\n", JIT_START, i % 4 ? "often" : "seldom");
			collector_begin_drain(collector, start_ns + (400 - rounds) + i);
			feed_flat(collector, pid, pid, addresses, ARRAY_LEN(addresses), 1);
		}

		scoped(profile_freep) struct profile *profile = feed_snapshot(collector);

		assert_int_equal(samples_in(profile, "seldom"), 64 * (rounds > 4 ? 16 : 1));
		assert_int_equal(samples_in(profile, "seldom") + samples_in(profile, "often"),
				 64 * rounds);
		assert_int_equal(profile->info.warnings.len, rounds > 4);
		collector_clear(collector, 0);
	}
}

RUN_TESTS(
	cmocka_unit_test(lines_are_read_as_perf_reads_them),
	cmocka_unit_test(only_a_plain_and_recent_map_is_trusted),
	cmocka_unit_test(a_map_is_refused_unless_it_is_the_processs_users),
	cmocka_unit_test(a_match_is_the_latest_entry_in_time_or_else_the_first),
	cmocka_unit_test(an_address_moves_on_only_with_a_line_of_its_own_and_from_its_time),
	cmocka_unit_test(an_hour_of_a_dump_fits_and_keeps_its_shares),
	cmocka_unit_test(flat_samples_follow_a_map_until_there_is_no_room_and_again_after_a_clear),
	cmocka_unit_test(lines_that_do_not_fit_their_record_or_their_code_are_dropped),
	cmocka_unit_test(a_dumps_lines_are_found_with_or_without_perfs_bias))
