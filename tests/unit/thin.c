/* Profiles that are too large to hold or to save. */
#include "tests/support/profiles.h"
#include "tests/support/random.h"
#include "tests/support/unit.h"

#include <math.h>

enum {
	FUNCTIONS = 8,
	DEPTH = 12,
	SAMPLES = 20000
};

/* Nearly every stack is distinct, and a function's number tells how seldom it is in one. */
static struct profile *random_profile(void)
{
	struct profile *profile = profile_new();
	struct random random = random_seeded(1);
	uint32_t locations[FUNCTIONS], stack[DEPTH];

	profile_add_column(profile, COLUMN_SAMPLES, "count");
	for (size_t i = 0; i < FUNCTIONS; i++) {
		const struct profile_function function = {
			.name = profile_add_text(profile, &"abcdefgh"[i], 1)};

		locations[i] = profile_add_location(
			profile, 0, 0,
			&(struct profile_line){profile_add_function(profile, function), 0}, 1);
	}
	for (uint64_t i = 0; i < SAMPLES; i++) {
		const struct profile_label pid = {profile_add_string(profile, LABEL_PID), 0,
						  1 + i % 4};
		const uint64_t weight = 1 + i % 3;

		for (size_t depth = 0; depth < DEPTH; depth++)
			stack[depth] = locations[random_below(
				&random, 1 + random_below(&random, FUNCTIONS))];
		profile_add_keyed(
			profile,
			(struct profile_sample){.labels = profile_add_labels(profile, &pid, 1)},
			stack, DEPTH, &weight);
		profile_add_time(profile, i * 1000, &weight);
	}
	return profile;
}

static void assert_same_rows(const struct profile *whole, const struct profile *thin,
			     enum breakdown_by by)
{
	scoped(breakdown_free) struct breakdown expected = profiles_rows(whole, by);
	scoped(breakdown_free) struct breakdown actual = profiles_rows(thin, by);

	assert_int_equal(actual.len, expected.len);
	for (size_t i = 0; i < actual.len; i++) {
		assert_int_equal(actual.at[i].now.self.weight, expected.at[i].now.self.weight);
		assert_true(fabs((double)actual.at[i].now.total.weight -
				 (double)expected.at[i].now.total.weight) <
			    0.02 * (double)whole->totals[0]);
	}
}

TEST(thinner_stacks_keep_self_and_processes_exact_and_totals_near)
{
	scoped(profile_freep) struct profile *whole = random_profile();
	scoped(profile_freep) struct profile *thin = random_profile();

	while (thin->samples.stacks.keys.len > SAMPLES / 4)
		assert_true(profile_thin_stacks(thin));
	assert_true(thin->frames <= whole->frames / 3 &&
		    profile_bytes(thin) < profile_bytes(whole) / 2);
	assert_same_rows(whole, thin, BY_FUNCTION);
	assert_same_rows(whole, thin, BY_PROCESS);
	assert_true(profiles_have_timeline(thin));
	assert_non_null(strstr(thin->info.warnings.at[0].text, "estimates"));
}

TEST(thinning_ends_when_it_can_gain_no_more)
{
	scoped(profile_freep) struct profile *whole = random_profile();
	scoped(profile_freep) struct profile *thin = random_profile();

	assert_true(profile_drop_labels(thin));
	assert_false(profile_drop_labels(thin));
	assert_same_rows(whole, thin, BY_FUNCTION);
	while (profile_thin_stacks(thin))
		;
	assert_in_range(thin->samples.len, FUNCTIONS, 2 * FUNCTIONS);
}

RUN_TESTS(cmocka_unit_test(thinner_stacks_keep_self_and_processes_exact_and_totals_near),
	  cmocka_unit_test(thinning_ends_when_it_can_gain_no_more))
