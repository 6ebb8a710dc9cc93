#include "result/tally.h"

#include "base/stats.h"
#include "tests/support/unit.h"

static struct tally counted(uint64_t raw, uint64_t enabled, uint64_t running)
{
	return tally_of((struct reading){raw, enabled, running, 0}, false);
}

static void assert_tally(struct tally tally, enum count_status status, double value, double share)
{
	assert_string_equal(count_status_name(tally_status(&tally)), count_status_name(status));
	assert_float_equal(tally.value, value, 1e-6);
	assert_float_equal(tally_share(&tally), share, 1e-6);
	assert_int_equal(tally_reason(&tally) != NULL, status >= COUNT_PARTIAL);
}

TEST(scaling)
{
	assert_tally(counted(0, 100, 100), COUNT_EXACT, 0, 1);
	assert_tally(counted(30, 100, 25), COUNT_ESTIMATED, 120, 0.25);
	assert_tally(tally_of((struct reading){30, 100, 25, 0}, true), COUNT_ESTIMATED, 30, 0.25);
	assert_true(counted(UINT64_C(1) << 52, UINT64_C(1) << 50, UINT64_C(1) << 49).value ==
		    0x1p53);
}

TEST(what_never_ran_is_not_zero)
{
	const struct tally starved = counted(0, 100, 0);

	assert_tally(starved, COUNT_NOT_COUNTED, 0, 0);
	assert_non_null(strstr(tally_reason(&starved), "--exact"));
	assert_tally(counted(0, 0, 0), COUNT_NOT_COUNTED, 0, 0);
	assert_tally(counted(7, 0, 0), COUNT_EXACT, 7, 1);
}

TEST(copies_are_pooled_before_scaling)
{
	struct reading reading = {10, 100, 10, 0};

	/* Scaled apart, they would be 100 and 200. */
	reading_add_copy(&reading, &(struct reading){80, 100, 40, 0});
	assert_tally(tally_of(reading, false), COUNT_ESTIMATED, 180, 0.5);

	reading = (struct reading){50, 100, 100, 0};
	reading_add_copy(&reading, &(struct reading){50, 100, 100, 0});
	assert_tally(tally_of(reading, false), COUNT_EXACT, 50, 1);
	assert_int_equal(tally_of(reading, false).sum.raw, 50);
}

TEST(domains_are_scaled_before_adding)
{
	struct tally sum = counted(10, 100, 10);
	const struct tally other = counted(900, 100, 90);

	tally_add(&sum, &other);
	assert_tally(sum, COUNT_ESTIMATED, 1100, 0.5);
}

TEST(what_is_missing_makes_it_partial)
{
	const struct tally refused = {.places = 1, .refused = 1, .trouble = "no"};
	const struct tally starved = counted(0, 100, 0);
	struct tally sum = counted(10, 100, 100);

	assert_tally(tally_of((struct reading){10, 100, 100, 300}, false), COUNT_PARTIAL, 10, 0.25);
	assert_tally(refused, COUNT_NOT_SUPPORTED, 0, 0);
	tally_add(&sum, &refused);
	assert_tally(sum, COUNT_PARTIAL, 10, 0.5);
	sum = counted(10, 100, 100);
	tally_add(&sum, &starved);
	assert_tally(sum, COUNT_PARTIAL, 10, 0.5);
	sum = refused;
	tally_extend(&sum, &refused);
	assert_tally(sum, COUNT_NOT_SUPPORTED, 0, 0);
	assert_int_equal(sum.places, 1);
}

TEST(spread_is_the_standard_error)
{
	struct stats spread = {0};

	stats_add(&spread, 90);
	assert_true(stats_error_percent(&spread) == 0);
	stats_add(&spread, 110);
	assert_float_equal(spread.mean, 100, 1e-6);
	assert_float_equal(stats_error_percent(&spread), 10, 1e-6);
}

RUN_TESTS(cmocka_unit_test(scaling), cmocka_unit_test(what_never_ran_is_not_zero),
	  cmocka_unit_test(copies_are_pooled_before_scaling),
	  cmocka_unit_test(domains_are_scaled_before_adding),
	  cmocka_unit_test(what_is_missing_makes_it_partial),
	  cmocka_unit_test(spread_is_the_standard_error))
