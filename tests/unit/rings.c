#include "tests/support/unit.h"

#include "tests/support/profiles.h"
#include "tests/support/samples.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/stat.h>

enum {
	CODE = 0x10000,
	FLAT_ENTRIES = (1 << AGENT_RING_SHIFT) / 8,
};

static struct collector *collector;
static struct agent_samples samples;

static void open_rings(struct rings *rings, struct agent_config config)
{
	config.period = 10;
	assert_ok(rings_open(rings, &config));
	collector = samples_collector(1U + config.groups->at->reads, 0);
	agent_samples_open(&samples, rings, collector_sink(collector), true);
	samples_join(rings, PID);
}

static struct profile *finish(struct rings *rings)
{
	assert_ok(rings_drain(rings));
	agent_samples_flush(&samples);

	struct profile *profile = feed_snapshot(collector);

	collector_freep(&collector);
	agent_samples_close(&samples);
	return profile;
}

static void map(struct rings *rings, uint64_t start, const char *path)
{
	char padded[32] = "";
	const struct agent_mapping mapping = {
		{RECORD_MAPPING, sizeof(mapping) + sizeof(padded)}, .start = start, .size = 0x1000};

	snprintf(padded, sizeof(padded), "/nowhere/%s", path);
	samples_append(rings, 0, &mapping, sizeof(mapping));
	samples_append(rings, 0, padded, sizeof(padded));
}

static void flat(struct rings *rings, size_t count)
{
	scoped(freep) uint64_t *addresses = xcalloc(count, sizeof(*addresses));

	for (size_t i = 0; i < count; i++)
		addresses[i] = CODE + i % 16 * 4;
	samples_append(rings, 1, addresses, count * sizeof(*addresses));
}

static void sample(struct rings *rings, struct agent_sample fixed, const uint64_t *words,
		   size_t count)
{
	fixed.record = (struct agent_record){RECORD_SAMPLE, (uint32_t)(sizeof(fixed) + 8 * count)};
	fixed.address = CODE;
	fixed.weight = 10;
	samples_append(rings, 1, &fixed, sizeof(fixed));
	samples_append(rings, 1, words, 8 * count);
}

TEST(memory_is_private_and_cannot_shrink)
{
	scoped(rings_close) struct rings rings = {0};
	struct stat file;

	assert_ok(rings_open(&rings, &(struct agent_config){0}));
	assert_int_equal(fstat(rings.fd, &file), 0);
	assert_int_equal(file.st_mode & 0777, 0600);
	assert_int_equal(file.st_nlink, 0);
	assert_int_equal(ftruncate(rings.fd, 0), -1);
	assert_int_equal(errno, EPERM);
}

TEST(a_flat_ring_wraps_without_loss)
{
	scoped(rings_close) struct rings rings = {0};

	open_rings(&rings, (struct agent_config){.flat = true});
	map(&rings, CODE, "a");
	for (int round = 0; round < 5; round++) {
		flat(&rings, FLAT_ENTRIES - 101);
		assert_ok(rings_drain(&rings));
	}

	scoped(profile_freep) struct profile *profile = finish(&rings);

	assert_int_equal(samples_in(profile, "a", COLUMN_SAMPLES), 5 * (FLAT_ENTRIES - 101));
	assert_int_equal(rings.losses.samples, 0);
}

TEST(every_overwritten_sample_is_counted)
{
	scoped(rings_close) struct rings rings = {0};

	open_rings(&rings, (struct agent_config){.flat = true});
	flat(&rings, 3 * FLAT_ENTRIES + 7);

	scoped(profile_freep) struct profile *profile = finish(&rings);
	const uint64_t kept = samples_in(profile, NULL, COLUMN_SAMPLES);

	assert_in_range(kept, FLAT_ENTRIES - 2, FLAT_ENTRIES);
	assert_int_equal(kept + rings.losses.samples, 3 * FLAT_ENTRIES + 7);
}

TEST(stamped_samples_have_their_cpu_and_are_lost_whole)
{
	scoped(rings_close) struct rings rings = {0};
	const size_t count = FLAT_ENTRIES / 2 + 100;

	open_rings(&rings, (struct agent_config){.flat = FLAT_STAMPED});
	map(&rings, CODE, "a");
	for (uint64_t i = 0; i < count; i++)
		samples_append(
			&rings, 1,
			(uint64_t[]){CODE, (i % 2 ? 7 : 0) * (UINT64_C(1) << AGENT_STAMP_CPU)},
			2 * sizeof(uint64_t));

	scoped(profile_freep) struct profile *profile = finish(&rings);
	scoped(freep) char *json = profiles_json_by(profile, BY_CPU);

	assert_in_range(rings.losses.samples, 100, 102);
	assert_int_equal(samples_in(profile, "a", COLUMN_SAMPLES) + rings.losses.samples, count);
	assert_non_null(strstr(json, "\"cpu\":0,\"self\":16383,"));
	assert_non_null(strstr(json, "\"cpu\":7,\"self\":16383,"));
}

TEST(a_barrier_divides_two_libraries_at_one_address)
{
	scoped(rings_close) struct rings rings = {0};

	open_rings(&rings, (struct agent_config){.flat = true});
	map(&rings, CODE, "old");
	flat(&rings, 30);

	const struct agent_slot *thread = &rings.header->slots[1];
	const struct agent_barrier barrier = {
		{RECORD_BARRIER, sizeof(barrier)}, 1, thread->serial, thread->head};

	samples_append(&rings, 0, &barrier, sizeof(barrier));
	map(&rings, CODE, "new");
	flat(&rings, 12);

	scoped(profile_freep) struct profile *profile = finish(&rings);

	assert_int_equal(samples_in(profile, "old", COLUMN_SAMPLES), 30);
	assert_int_equal(samples_in(profile, "new", COLUMN_SAMPLES), 12);
}

TEST(slots_are_freed_only_after_their_last_samples)
{
	scoped(rings_close) struct rings rings = {0};

	open_rings(&rings, (struct agent_config){.flat = true});
	map(&rings, CODE, "a");
	assert_ok(rings_drain(&rings));
	assert_int_equal(rings_survivors(&rings), 1);
	flat(&rings, 9);
	rings.header->slots[0].threads = 2;
	rings.header->slots[1].life.__data.__lock = FUTEX_OWNER_DIED;
	assert_ok(rings_drain(&rings));
	assert_int_equal(rings.header->slots[1].state, SLOT_FREE);
	/* Its second thread is still being started. */
	assert_int_equal(rings.header->slots[0].state, SLOT_PROCESS);
	rings.header->slots[0].threads = 1;

	scoped(profile_freep) struct profile *profile = finish(&rings);

	assert_int_equal(rings.header->slots[0].state, SLOT_FREE);
	assert_int_equal(samples_in(profile, "a", COLUMN_SAMPLES), 9);
}

TEST(marks_counters_branches_and_chains_reach_the_profile)
{
	scoped(rings_close) struct rings rings = {0};
	const uint64_t valid[] = {5, 0x600000, 2 * CODE, 0xda7a0, CODE + 8 + 3, CODE + 16};
	const uint64_t invalid[] = {7, 0, 2 * CODE, 0xda7a0, CODE + 4, CODE + 8};

	open_rings(&rings, (struct agent_config){.groups[0].at[0].reads = 1});
	map(&rings, CODE, "interrupted");
	map(&rings, 2 * CODE, "marked");
	sample(&rings, (struct agent_sample){.others = 1, .marks = 3, .branches = 2}, valid, 6);
	sample(&rings, (struct agent_sample){.others = 1, .marks = 3, .chain = 2}, invalid, 6);
	rings.header->slots[1].lost = 4;

	scoped(profile_freep) struct profile *profile = finish(&rings);

	assert_int_equal(samples_in(profile, "marked", "second"), 5);
	assert_int_equal(samples_in(profile, "interrupted", "second"), 7);
	assert_int_equal(samples_in(profile, NULL, COLUMN_BRANCHES), 1);
	assert_int_equal(samples_in(profile, NULL, COLUMN_MISPREDICTED), 1);
	assert_int_equal(samples.marks_seen, 1);
	assert_int_equal(rings.losses.samples, 4);
	assert_int_equal(rings.losses.malformed, 0);
}

TEST(repeats_keep_their_cpu_their_counts_and_their_library)
{
	scoped(rings_close) struct rings rings = {0};

	open_rings(&rings, (struct agent_config){.groups[0].at[0].reads = 1});
	map(&rings, CODE, "a");
	for (uint64_t i = 0; i < 30; i++) {
		if (i == 21)
			map(&rings, CODE, "b");
		sample(&rings,
		       (struct agent_sample){.stamp = (uint64_t)(i % 3 == 0) << AGENT_STAMP_CPU,
					     .others = 1},
		       &i, 1);
		assert_ok(rings_drain(&rings));
	}

	scoped(profile_freep) struct profile *profile = finish(&rings);
	scoped(freep) char *json = profiles_json_by(profile, BY_CPU);

	assert_int_equal(samples_in(profile, "a", COLUMN_SAMPLES), 21);
	assert_int_equal(samples_in(profile, "a", "second"), 20 * 21 / 2);
	assert_int_equal(samples_in(profile, "b", COLUMN_SAMPLES), 9);
	assert_non_null(strstr(json, "\"cpu\":0,\"self\":20,"));
	assert_non_null(strstr(json, "\"cpu\":1,\"self\":10,"));
}

TEST(a_chain_may_be_longer_than_the_usual_copy_and_wrap_round_the_ring)
{
	enum {
		FRAMES = 30000
	};
	scoped(rings_close) struct rings rings = {0};
	scoped(freep) uint64_t *chain = xcalloc(FRAMES, sizeof(*chain));

	open_rings(&rings, (struct agent_config){0});
	for (int round = 0; round < 3; round++) {
		sample(&rings, (struct agent_sample){.chain = FRAMES}, chain, FRAMES);
		sample(&rings, (struct agent_sample){0}, NULL, 0);
		assert_ok(rings_drain(&rings));
	}

	scoped(profile_freep) struct profile *profile = finish(&rings);

	assert_int_equal(samples_in(profile, NULL, COLUMN_SAMPLES), 6);
	assert_int_equal(rings.losses.malformed, 0);
}

TEST(nonsense_is_counted_and_skipped)
{
	scoped(rings_close) struct rings rings = {0};
	const struct agent_barrier wild = {{RECORD_BARRIER, sizeof(wild)}, UINT64_MAX, 0, 0};
	const struct agent_record empty = {RECORD_MAPPING, sizeof(empty)};
	const uint64_t word = 0;

	open_rings(&rings, (struct agent_config){0});
	samples_append(&rings, 0, &wild, sizeof(wild));
	samples_append(&rings, 0, &empty, sizeof(empty));
	sample(&rings, (struct agent_sample){.stack = 60000}, &word, 1);
	sample(&rings, (struct agent_sample){.regs = 1}, &word, 1);
	sample(&rings, (struct agent_sample){0}, NULL, 0);
	samples_append(&rings, 1, &word, sizeof(word));
	assert_ok(rings_drain(&rings));
	rings.header->slots[1].head += UINT64_C(1) << 60;

	scoped(profile_freep) struct profile *profile = finish(&rings);

	assert_int_equal(samples_in(profile, NULL, COLUMN_SAMPLES), 1);
	assert_int_equal(rings.losses.malformed, 6);
}

RUN_TESTS(cmocka_unit_test(memory_is_private_and_cannot_shrink),
	  cmocka_unit_test(a_flat_ring_wraps_without_loss),
	  cmocka_unit_test(every_overwritten_sample_is_counted),
	  cmocka_unit_test(stamped_samples_have_their_cpu_and_are_lost_whole),
	  cmocka_unit_test(a_barrier_divides_two_libraries_at_one_address),
	  cmocka_unit_test(slots_are_freed_only_after_their_last_samples),
	  cmocka_unit_test(marks_counters_branches_and_chains_reach_the_profile),
	  cmocka_unit_test(repeats_keep_their_cpu_their_counts_and_their_library),
	  cmocka_unit_test(a_chain_may_be_longer_than_the_usual_copy_and_wrap_round_the_ring),
	  cmocka_unit_test(nonsense_is_counted_and_skipped))
