#include "tests/support/unit.h"

#include "format/folded.h"
#include "query/comparison.h"
#include "result/saved.h"
#include "tests/support/random.h"

enum {
	TRIALS = 100,
	RUNS = 5,
	FUNCTIONS = 200,
	SAMPLES = 4000,
	EVENTS = 8,
};

/* How much a run's speed varies, and each figure besides. */
static const double RUN_NOISE = 0.015, OWN_NOISE = 0.01;

static void assert_near(double got, double expected)
{
	if (!(fabs(got - expected) <= 1e-3 * fabs(expected)))
		fail_msg("expected %g, got %g", expected, got);
}

/* The quantiles are from a table of Student's t. */
TEST(equal_sides_get_students_interval)
{
	const struct change change = change_judge((struct change_side){5, 100, 4, 0},
						  (struct change_side){5, 104, 6, 0}, 0.05);

	assert_near(change.margin, 2.306 * sqrt(2));
	assert_true(change_is_beyond_noise(&change));
}

TEST(unequal_sides_get_welchs_interval)
{
	/* Each mean has a variance of 1, which gives 4 / (1/3 + 1/9) = 9 degrees of freedom. */
	const struct change change = change_judge((struct change_side){4, 100, 4, 0},
						  (struct change_side){10, 103, 10, 0}, 0.05);

	assert_near(change.margin, 2.262 * sqrt(2));
	assert_false(change_is_beyond_noise(&change));
}

TEST(a_single_run_varies_as_the_other_side_does)
{
	const struct change change = change_judge((struct change_side){5, 100, 5, 0},
						  (struct change_side){1, 110, 0, 0}, 0.05);

	assert_near(change.margin, 2.776 * sqrt(1 + 5));
}

TEST(one_run_a_side_is_never_beyond_the_noise)
{
	const struct change change = change_judge((struct change_side){1, 100, 0, 2},
						  (struct change_side){1, 200, 0, 2}, 0.05);

	assert_near(change.margin, 1.960 * 2);
	assert_false(change_is_beyond_noise(&change));
	assert_true(change_exceeds_margin(&change));
}

TEST(pairs_are_judged_by_their_differences)
{
	struct stats differences = {0};

	for (int i = 2; i <= 6; i++)
		stats_add(&differences, i);

	const struct change change =
		change_judge_pairs((struct change_side){5, 100, 900, 0},
				   (struct change_side){5, 104, 900, 0}, &differences, 0.05);

	assert_near(change.margin, 2.776 * sqrt(2.5 / 5));
}

/* Tables of sample sizes give 17 and 64 a side, for a change of one deviation and of half of one.
 */
TEST(the_runs_needed_are_those_of_a_t_test)
{
	const struct change change = change_judge((struct change_side){3, 100, 4, 0},
						  (struct change_side){3, 101, 4, 0}, 0.05);

	assert_near(change_runs_needed(&change, 2), 17);
	assert_near(change_runs_needed(&change, 1), 64);
	assert_true(change_runs_needed(&change, 0) > CHANGE_MOST_RUNS);
}

TEST(growth_of_just_the_limit_is_not_above_it)
{
	assert_false(change_grew_above(&(struct change){.before = 0.7, .after = 0.77}, 10));
	assert_true(change_grew_above(&(struct change){.before = 0.7, .after = 0.7701}, 10));
	assert_true(change_grew_above(&(struct change){.before = 0, .after = 1}, 1000));
	assert_false(change_grew_above(&(struct change){.before = -10, .after = -20}, 0));
}

static double vary(struct random *random, double value, double noise)
{
	const double radius = sqrt(-2 * log(1 - erand48(random->state)));

	return value * (1 + noise * radius * cos(2 * M_PI * erand48(random->state)));
}

/* Function N has a share of 1/N, and each sample falls in one by chance. */
static char *folded_run(struct random *random, double growth)
{
	const double samples = vary(random, SAMPLES * growth, RUN_NOISE);
	scoped(strings_free) struct strings lines = {0};
	unsigned int counts[FUNCTIONS] = {0};

	for (int i = 0; i < (int)samples; i++)
		counts[(size_t)pow(FUNCTIONS, erand48(random->state))]++;
	for (size_t i = 1; i < FUNCTIONS; i++)
		strings_add(&lines, "main;f%zu %u", i, counts[i]);
	return strings_join(&lines, "\n");
}

/* With no growth, whether anything is marked; otherwise whether the total is. */
static bool profiles_are_flagged(struct random *random, double growth)
{
	scoped(profile_freep) struct profile *profile = profile_new();

	for (int run = 0; run < 2 * RUNS; run++) {
		scoped(freep) char *text = folded_run(random, run < RUNS ? 1 : growth);

		if (run)
			profile_next_run(profile);
		assert_ok(folded_parse(text, profile));
	}

	scoped(query_freep) struct query *query = NULL;

	assert_ok(query_new(profile, &(struct query_request){.runs_before = RUNS}, &query));

	scoped(breakdown_free) struct breakdown rows = breakdown_make(query, BY_FUNCTION, false);
	const struct breakdown_summary summary = breakdown_summarize(query);
	struct change change = comparison_of_total(query, &summary);

	for (size_t i = 0; growth == 1 && i < rows.len && !change_is_beyond_noise(&change); i++)
		change = comparison_of_row(query, &summary, &rows.at[i]);
	return change_is_beyond_noise(&change);
}

/* Only the first event grows. The last is a rare one, such as a migration. */
static char *counts_run(struct random *random, double growth)
{
	const double speed = vary(random, 1e9, RUN_NOISE);
	scoped(strings_free) struct strings lines = {0};

	for (int i = 0; i < EVENTS; i++)
		strings_add(&lines, "{\"event\":\"e%d\",\"counter-value\":\"%.0f\"}", i,
			    i == EVENTS - 1 ? (double)random_below(random, 3)
					    : vary(random, i ? speed : speed * growth, OWN_NOISE));
	return strings_join(&lines, "\n");
}

static bool counts_are_flagged(struct random *random, double growth)
{
	scoped(saved_free) struct saved saved = {0};
	bool flagged = false;

	for (int run = 0; run < 2 * RUNS; run++) {
		scoped(freep) char *text = counts_run(random, run < RUNS ? 1 : growth);

		assert_ok(saved_read(&saved, run < RUNS ? SAVED_BEFORE : SAVED_AFTER, "run", text));
	}
	saved_settle(&saved);
	assert_int_equal(saved_judged(&saved), EVENTS);
	vec_each(row, &saved)
		flagged |= (growth == 1 || row == saved.at) && change_is_beyond_noise(&row->change);
	return flagged;
}

static unsigned int count_flagged(bool (*flagged)(struct random *, double), double growth)
{
	unsigned int count = 0;

	for (uint32_t seed = 0; seed < TRIALS; seed++) {
		struct random random = random_seeded(seed);

		count += flagged(&random, growth);
	}
	print_message("# %u of %d flagged\n", count, TRIALS);
	return count;
}

TEST(at_most_5_of_100_profiles_differ_from_themselves)
{
	assert_in_range(count_flagged(profiles_are_flagged, 1), 0, 5);
}

TEST(at_least_95_of_100_slower_profiles_are_flagged)
{
	assert_in_range(count_flagged(profiles_are_flagged, 1.1), 95, TRIALS);
}

TEST(at_most_5_of_100_counts_differ_from_themselves)
{
	assert_in_range(count_flagged(counts_are_flagged, 1), 0, 5);
}

TEST(at_least_95_of_100_higher_counts_are_flagged)
{
	assert_in_range(count_flagged(counts_are_flagged, 1.1), 95, TRIALS);
}

RUN_TESTS(cmocka_unit_test(equal_sides_get_students_interval),
	  cmocka_unit_test(unequal_sides_get_welchs_interval),
	  cmocka_unit_test(a_single_run_varies_as_the_other_side_does),
	  cmocka_unit_test(one_run_a_side_is_never_beyond_the_noise),
	  cmocka_unit_test(pairs_are_judged_by_their_differences),
	  cmocka_unit_test(the_runs_needed_are_those_of_a_t_test),
	  cmocka_unit_test(growth_of_just_the_limit_is_not_above_it),
	  cmocka_unit_test(at_most_5_of_100_profiles_differ_from_themselves),
	  cmocka_unit_test(at_least_95_of_100_slower_profiles_are_flagged),
	  cmocka_unit_test(at_most_5_of_100_counts_differ_from_themselves),
	  cmocka_unit_test(at_least_95_of_100_higher_counts_are_flagged))
