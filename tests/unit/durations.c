/* From a function's record to its calls and their times. */
#include "region/totals.h"

#include "tests/support/unit.h"

#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

static const struct region_config config = {.words = 1, .has_functions = 1};

static struct region_durations *durations_of(union region_record_copy *copy)
{
	return (void *)(copy->bytes + region_durations_offset(config.words));
}

/* Of a table with that one function. Its region does not last. */
static struct thread_totals read_record(union region_record_copy *copy)
{
	scoped(closep) int fd = memfd_create("table", MFD_CLOEXEC);
	const struct strings functions = {(char *[]){(char[]){"f"}}, .len = 1};
	scoped(region_tree_free) struct region_tree tree = {.functions = &functions};
	const union region_record_copy opening = {.record.name = "-"};

	strcpy(copy->record.name, REGION_FUNCTION_MARK "aaa");
	copy->record.parent = REGION_ROOT;
	for (uint32_t i = 0; i <= REGION_FIRST; i++)
		assert_true(pwrite(fd, i < REGION_FIRST ? &opening : copy,
				   region_record_size(&config),
				   (off_t)region_record_offset(&config, i)) > 0);
	return thread_totals_read(&config, &tree, fd, 0, getpid(), TOTALS_FINAL);
}

static void assert_landmark(const struct distribution *times, enum landmark landmark, uint64_t time,
			    double fraction)
{
	const double ns = (double)region_nanoseconds(time);

	if (!(fabs(distribution_landmark(times, landmark) - ns) <= fraction * ns))
		fail_msg("%s is %.0f, not %.0f", landmark_name(landmark),
			 distribution_landmark(times, landmark), ns);
}

TEST(the_ends_are_exact_and_the_rest_within_half_a_bucket)
{
	for (uint64_t step = 1; step < 1000000000; step = step * 3 + 1) {
		union region_record_copy copy = {.record.calls = 1000};

		for (uint64_t i = 1; i <= 1000; i++)
			region_durations_add(durations_of(&copy), i * step);

		scoped(thread_totals_free) struct thread_totals totals = read_record(&copy);
		const struct distribution *times = &totals.at[REGION_FIRST].durations;

		assert_landmark(times, LANDMARK_MIN, step, 0);
		assert_landmark(times, LANDMARK_MEDIAN, 500 * step, 1.0 / 31);
		assert_landmark(times, LANDMARK_P99, 990 * step, 1.0 / 31);
		assert_landmark(times, LANDMARK_MAX, 1000 * step, 0);
	}
}

TEST(an_interval_has_only_its_own_calls)
{
	static const uint64_t times[][2] = {{1001, 900001}, {5000, 7000}, {999, 2000}};
	scoped(distribution_free) struct distribution given = {0}, all = {0};
	union region_record_copy copy = {0};

	for (size_t i = 0; i < ARRAY_LEN(times); i++) {
		copy.record.calls += 2;
		region_durations_add(durations_of(&copy), times[i][0]);
		region_durations_add(durations_of(&copy), times[i][1]);

		scoped(thread_totals_free) struct thread_totals totals = read_record(&copy);
		scoped(distribution_free) struct distribution more =
			region_durations_since(&totals.at[REGION_FIRST].durations, &given);

		assert_landmark(&more, LANDMARK_MIN, times[i][0], 1.0 / 31);
		assert_landmark(&more, LANDMARK_MAX, times[i][1], 1.0 / 31);
		distribution_merge(&all, &more);
	}
	assert_landmark(&all, LANDMARK_MIN, 999, 0);
	assert_landmark(&all, LANDMARK_MEDIAN, 2000, 1.0 / 31);
	assert_landmark(&all, LANDMARK_MAX, 900001, 0);
}

TEST(reentries_and_strays_are_calls_with_no_time)
{
	union region_record_copy copy = {.record = {.reentries = 3, .strays = 2}};
	scoped(thread_totals_free) struct thread_totals totals = read_record(&copy);
	const struct region_total *total = &totals.at[REGION_FIRST];

	assert_int_equal(total->calls, 5);
	assert_true(total->has_strays);
	assert_null(totals.left_open);
	assert_true(isnan(distribution_landmark(&total->durations, LANDMARK_MIN)));
}

RUN_TESTS(cmocka_unit_test(the_ends_are_exact_and_the_rest_within_half_a_bucket),
	  cmocka_unit_test(an_interval_has_only_its_own_calls),
	  cmocka_unit_test(reentries_and_strays_are_calls_with_no_time))
