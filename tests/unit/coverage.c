#include "tests/support/unit.h"

#include "sample/coverage.h"

static struct profile *settled(struct coverage *coverage, uint64_t kept, uint64_t lost)
{
	struct profile *profile = profile_new();

	profile_add_column(profile, COLUMN_SAMPLES, "count");
	profile->totals[0] = kept;
	profile->info.lost = lost;
	coverage_settle(coverage, profile);
	coverage_free(coverage);
	return profile;
}

/* `warning` is NULL if there must be none. */
static void expect(struct coverage coverage, uint64_t lost, uint64_t covered, const char *warning)
{
	scoped(profile_freep) struct profile *profile = settled(&coverage, 100, lost);

	assert_int_equal(profile->info.cpu.covered_ns, covered);
	assert_int_equal(profile->info.warnings.len, warning != NULL);
	if (warning)
		assert_string_equal(profile->info.warnings.at[0].text, warning);
}

TEST(a_tenth_may_be_missing_in_silence)
{
	expect((struct coverage){1000, .sampled_ns = 900}, 0, 900, NULL);
	expect((struct coverage){1000, .sampled_ns = 890}, 0, 890,
	       "11% of the CPU time was not sampled: 11% for a reason that pmutool does not know");
}

TEST(gaps_are_named_from_the_largest_down)
{
	struct coverage coverage = {800, 200, .user_only = true, "be root", .sampled_ns = 190};

	coverage_gap(&coverage, 500, "while paused");
	coverage_gap(&coverage, 10, "in a trifle");
	coverage_suspect(&coverage, "in %s", "tar");
	expect(coverage, 0, 190,
	       "81% of the CPU time was not sampled: 50% while paused; 20% in the kernel (be "
	       "root); "
	       "10% probably in tar");
}

TEST(gaps_never_add_up_to_more_than_is_missing)
{
	struct coverage coverage = {1000, .sampled_ns = 600};

	coverage_gap(&coverage, 600, "here");
	coverage_gap(&coverage, 200, "there");
	expect(coverage, 0, 600, "40% of the CPU time was not sampled: 30% here; 10% there");
	expect((struct coverage){1000, .sampled_ns = 5000}, 0, 1000, NULL);
}

TEST(lost_samples_take_their_share)
{
	expect((struct coverage){1000, .sampled_ns = 1000}, 300, 250,
	       "75% of the CPU time was not sampled: 75% in samples that were lost");
}

TEST(with_no_measure_only_the_gaps_are_missing)
{
	expect((struct coverage){600, 400, .user_only = true, .sampled_ns = COVERAGE_UNMEASURED}, 0,
	       600, "40% of the CPU time was not sampled: 40% in the kernel");
}

TEST(slack_excuses_no_suspect)
{
	struct coverage coverage = {1000, .sampled_ns = 700, .slack_ns = 300};

	expect(coverage, 0, 1000, NULL);
	coverage_suspect(&coverage, "in tar");
	expect(coverage, 0, 700, "30% of the CPU time was not sampled: 30% probably in tar");
}

TEST(an_unknown_time_gives_no_share)
{
	scoped(profile_freep) struct profile *profile =
		settled(&(struct coverage){.sampled_ns = 50}, 1, 0);

	assert_false(profile_has_cpu(&profile->info));
	assert_int_equal(profile->info.warnings.len, 0);
}

#define GONE "cannot open /bin/tool%c%d: it is gone"

TEST(like_warnings_are_folded_and_hide_no_other)
{
	scoped(profile_freep) struct profile *profile = profile_new();
	struct warnings *warnings = &profile->info.warnings;

	for (int i = 0; i < 1500; i++)
		profile_warn(profile, GONE, 'a' + i % 26, i);
	warnings_copy(warnings, "",
		      &(struct warning){(char[]){"cannot open /bin/other: it is gone"}, 34,
					warning_kind(GONE), 9});
	profile_warn(profile, GONE, 'a', 0);
	profile_warn(profile, "the real one");
	assert_int_equal(warnings->len, 4);
	assert_string_equal(warnings->at[1].text, "cannot open /bin/toolb1: it is gone");
	assert_string_equal(warnings->at[2].text,
			    "cannot open /bin/toolc2: it is gone (and 1507 more like it)");
	assert_string_equal(warnings->at[3].text, "the real one");
}

RUN_TESTS(cmocka_unit_test(a_tenth_may_be_missing_in_silence),
	  cmocka_unit_test(gaps_are_named_from_the_largest_down),
	  cmocka_unit_test(gaps_never_add_up_to_more_than_is_missing),
	  cmocka_unit_test(lost_samples_take_their_share),
	  cmocka_unit_test(with_no_measure_only_the_gaps_are_missing),
	  cmocka_unit_test(slack_excuses_no_suspect),
	  cmocka_unit_test(an_unknown_time_gives_no_share),
	  cmocka_unit_test(like_warnings_are_folded_and_hide_no_other))
