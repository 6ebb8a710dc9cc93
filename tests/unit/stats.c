#include "base/stats.h"

#include "base/mem.h"
#include "tests/support/unit.h"

#include <math.h>

static void assert_close(double actual, double expected, double fraction)
{
	if (!(fabs(actual - expected) <= fraction * fabs(expected)))
		fail_msg("%.12g is not %.12g", actual, expected);
}

TEST(large_values_keep_their_small_spread)
{
	struct stats stats = {0};

	for (int i = 1; i <= 5; i++)
		stats_add(&stats, 1e15 + i);
	assert_close(stats.mean, 1e15 + 3, 0);
	assert_close(stats_variance(&stats), 2.5, 1e-9);
	assert_close(stats_error(&stats), sqrt(0.5), 1e-9);
	assert_close(stats.most - stats.least, 4, 0);
}

TEST(merging_equals_adding_each_value)
{
	struct stats all = {0}, parts[3] = {0}, merged = {0};

	for (int i = 0; i < 20; i++) {
		stats_add(&all, i * i);
		stats_add(&parts[i < 7 ? 0 : 2], i * i);
	}
	for (size_t i = 0; i < ARRAY_LEN(parts); i++)
		stats_merge(&merged, &parts[i]);
	assert_int_equal(merged.count, 20);
	assert_close(merged.mean, all.mean, 1e-12);
	assert_close(merged.squares, all.squares, 1e-12);
	assert_close(merged.most, 361, 0);
}

TEST(quantiles_are_those_of_the_printed_tables)
{
	static const double table[][3] = {
		{0.05, 1, 12.7062},        {0.05, 2, 4.30265},    {0.05, 5, 2.57058},
		{0.05, 30, 2.04227},       {0.05, 1000, 1.96234}, {0.05, INFINITY, 1.95996},
		{0.01, 10, 3.16927},       {0.001, 4, 8.61030},   {0.5, 3, 0.764892},
		{1e-6, INFINITY, 4.89164},
	};

	for (size_t i = 0; i < ARRAY_LEN(table); i++)
		assert_close(student_quantile(table[i][0], table[i][1]), table[i][2], 1e-5);
}

TEST(tails_agree_with_the_closed_forms)
{
	for (int i = -10; i < 20; i++) {
		const double t = exp2(i);

		assert_close(student_tails(t, 1), 2 * atan(1 / t) / M_PI, 1e-9);
		assert_close(student_quantile(student_tails(-t, 1.5), 1.5), t, 1e-6);
		if (t < 8)
			assert_close(student_tails(t, INFINITY), erfc(t / M_SQRT2), 1e-4);
	}
	assert_close(student_tails(0, 3), 1, 0);
	assert_close(student_tails(INFINITY, 3), 0, 0);
}

RUN_TESTS(cmocka_unit_test(large_values_keep_their_small_spread),
	  cmocka_unit_test(merging_equals_adding_each_value),
	  cmocka_unit_test(quantiles_are_those_of_the_printed_tables),
	  cmocka_unit_test(tails_agree_with_the_closed_forms))
