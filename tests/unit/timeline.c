/* Keeping when samples were taken, in bounded memory and through a file. */
#include "tests/support/unit.h"

#include "base/clock.h"
#include "format/pprof_fields.h"
#include "tests/support/profiles.h"

#define TIMELINE(name) scoped(timeline_free) struct timeline name = {.width = 2}

static uint64_t sum_between(const struct timeline *timeline, size_t column, uint64_t from_ns,
			    uint64_t to_ns)
{
	uint64_t sum = 0;

	for (size_t track = 0; track < timeline->len; track++) {
		timeline_each(entry, timeline, track) {
			const uint64_t start = entry->slice * timeline->slice_ns;

			sum += start >= from_ns && start < to_ns ? entry->values[column] : 0;
		}
	}
	return sum;
}

TEST(entries_stay_in_order_of_time)
{
	TIMELINE(timeline);

	timeline_add(&timeline, 3, 7 * NS_PER_MS, 0, (uint64_t[]){1, 10});
	timeline_add(&timeline, 3, 2 * NS_PER_MS, 0, (uint64_t[]){1, 20});
	timeline_add(&timeline, 3, 8 * NS_PER_MS - 1, 0, (uint64_t[]){1, 30});
	assert_int_equal(timeline_count(&timeline, 3), 2);
	assert_memory_equal(timeline.at[3].at, ((uint64_t[]){2, 1, 20, 7, 2, 40}),
			    6 * sizeof(uint64_t));
}

TEST(a_long_run_gets_wider_slices_that_keep_round_times_apart)
{
	TIMELINE(timeline);

	for (uint64_t ms = 0; ms < 3600 * 1000; ms += 20)
		timeline_add(&timeline, 0, ms * NS_PER_MS, 0, (uint64_t[]){1, 5});
	assert_int_equal(timeline.slice_ns, 500 * NS_PER_MS);
	assert_int_equal(timeline_count(&timeline, 0), 7200);
	assert_int_equal(sum_between(&timeline, 0, 7 * NS_PER_SECOND, 10 * NS_PER_SECOND), 150);
}

TEST(many_stacks_stay_within_the_limit_and_lose_nothing)
{
	TIMELINE(timeline);
	const uint64_t count = 1500000;
	size_t bytes = 0;

	for (uint64_t i = 0; i < count; i++)
		timeline_add(&timeline, i % 1009, i * 5000, 0, (uint64_t[]){1, 3});
	vec_each(track, &timeline)
		bytes += track->cap * sizeof(*track->at);
	assert_true(timeline.slice_ns > 10 * NS_PER_MS);
	assert_true(bytes <= 2 * TIMELINE_MAX_BYTES);
	assert_int_equal(sum_between(&timeline, 1, 0, UINT64_MAX), 3 * count);
	assert_int_equal(sum_between(&timeline, 0, NS_PER_SECOND, 2 * NS_PER_SECOND), 200000);
}

TEST(a_wait_is_spread_over_its_slices)
{
	TIMELINE(timeline);

	timeline_add(&timeline, 0, NS_PER_MS / 2, 2 * NS_PER_MS, (uint64_t[]){1, 400});
	assert_memory_equal(timeline.at[0].at, ((uint64_t[]){0, 0, 100, 1, 0, 200, 2, 1, 100}),
			    9 * sizeof(uint64_t));
	timeline_add(&timeline, 1, UINT64_MAX / 16, UINT64_MAX, (uint64_t[]){1, INT64_MAX});
	assert_true(sum_between(&timeline, 1, 0, UINT64_MAX) == UINT64_C(400) + INT64_MAX);
}

static struct profile *collect(uint64_t last_ns)
{
	const uint64_t start = clock_ns(CLOCK_MONOTONIC);
	scoped(collector_freep) struct collector *collector =
		profiles_collector_with((struct collector_config){.keep_times = true});

	for (uint32_t i = 0; i <= 100; i++)
		feed_sample(collector, &(struct sink_sample){.pid = PID,
							     .tid = PID + i % 2,
							     .time_ns = start + last_ns / 100 * i,
							     .address = JIT_START + i % 3,
							     .weight = 100,
							     .others = (uint64_t[]){i}});
	return feed_snapshot(collector);
}

static void save_and_read(const struct profile *profile, struct profile *copy)
{
	scoped(freep) char *bytes = NULL;
	size_t size = 0;
	FILE *out = mem_check(open_memstream(&bytes, &size));

	profiles_save(profile, out);
	assert_int_equal(fclose(out), 0);
	assert_ok(pprof_parse(bytes, size, "file", copy));
}

TEST(a_timeline_survives_its_file)
{
	scoped(profile_freep) struct profile *profile = collect(90 * NS_PER_SECOND);
	scoped(profile_freep) struct profile *copy = profile_new();

	save_and_read(profile, copy);
	assert_true(profiles_have_timeline(copy));
	assert_int_equal(copy->samples.timeline.slice_ns, 10 * NS_PER_MS);
	assert_int_equal(copy->samples.timeline.len, 6);
	for (size_t i = 0; i < copy->samples.timeline.len; i++) {
		assert_int_equal(copy->samples.timeline.at[i].len,
				 profile->samples.timeline.at[i].len);
		assert_memory_equal(copy->samples.timeline.at[i].at,
				    profile->samples.timeline.at[i].at,
				    copy->samples.timeline.at[i].len * sizeof(uint64_t));
	}
}

TEST(merged_timelines_take_the_wider_slices_and_need_every_file_to_have_one)
{
	scoped(profile_freep) struct profile *brief = collect(NS_PER_SECOND);
	scoped(profile_freep) struct profile *lengthy = collect(90 * NS_PER_SECOND);
	scoped(profile_freep) struct profile *merged = profile_new();

	save_and_read(brief, merged);
	save_and_read(lengthy, merged);
	assert_true(profiles_have_timeline(merged));
	assert_int_equal(merged->samples.timeline.slice_ns, 10 * NS_PER_MS);
	timeline_free(&brief->samples.timeline);
	save_and_read(brief, merged);
	assert_false(profiles_have_timeline(merged));
}

static bool reads(const uint8_t *bytes, size_t size)
{
	scoped(profile_freep) struct profile *profile = profile_new();

	profile_add_column(profile, COLUMN_SAMPLES, "count");
	return pprof_read_track((struct pb_span){bytes, bytes + size, false}, (uint64_t[]){5},
				profile);
}

TEST(a_damaged_track_is_refused)
{
	assert_true(reads((uint8_t[]){1, 0, 2, 9, 3}, 5));
	assert_false(reads((uint8_t[]){1, 0, 2, 9, 4}, 5));    /* more than the sample has */
	assert_false(reads((uint8_t[]){1, 0, 2, 9}, 4));       /* no value */
	assert_false(reads((uint8_t[]){0, 0, 2}, 3));          /* slices with no length */
	assert_false(reads((uint8_t[]){1, 0xff, 0x7f, 2}, 4)); /* too many slices */
}

RUN_TESTS(cmocka_unit_test(entries_stay_in_order_of_time),
	  cmocka_unit_test(a_long_run_gets_wider_slices_that_keep_round_times_apart),
	  cmocka_unit_test(many_stacks_stay_within_the_limit_and_lose_nothing),
	  cmocka_unit_test(a_wait_is_spread_over_its_slices),
	  cmocka_unit_test(a_timeline_survives_its_file),
	  cmocka_unit_test(merged_timelines_take_the_wider_slices_and_need_every_file_to_have_one),
	  cmocka_unit_test(a_damaged_track_is_refused))
