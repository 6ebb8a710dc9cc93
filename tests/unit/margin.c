/* The 95% intervals, on made-up laps whose truth is known. */
#include "result/margin.h"

#include "tests/support/random.h"
#include "tests/support/unit.h"

enum {
	TURN_NS = 1000000,
	TRIALS = 1000,
};

struct trial {
	double truth, estimate;
	struct margin margin;
};

/* Each lap has two turns, of which the event gets one. A turn has a burst one time in `rarity`. */
static struct trial make_trial(struct random *random, uint32_t laps, size_t rarity)
{
	struct lap_pair pair = {0};
	struct lap_sums sums = {0};
	struct reading total = {0};
	struct trial trial = {0};

	for (uint32_t lap = 0; lap < laps; lap++) {
		const uint64_t seen = random_below(random, rarity) ? 0 : 1000;
		const uint64_t missed = random_below(random, rarity) ? 0 : 1000;
		const struct observation observation = {
			.reading = {seen, 2 * TURN_NS, TURN_NS, 0}, .lap = lap, .ends_lap = true};

		laps_observe(&pair, &observation, &sums, 1);
		total.raw += seen;
		total.enabled += 2 * TURN_NS;
		total.running += TURN_NS;
		trial.truth += (double)(seen + missed);
	}
	trial.estimate = 2 * (double)total.raw;
	trial.margin = margin_of(&sums, total);
	return trial;
}

TEST(most_intervals_hold_the_truth)
{
	struct random random = random_seeded(1);

	for (uint32_t laps = 50; laps <= 800; laps *= 4) {
		size_t held = 0;

		for (size_t i = 0; i < TRIALS; i++) {
			const struct trial trial = make_trial(&random, laps, 3);
			const struct bounds bounds = margin_bounds(&trial.margin, trial.estimate);

			held += bounds.low <= trial.truth && trial.truth <= bounds.high;
		}
		assert_in_range(held, TRIALS * 92 / 100, TRIALS * 98 / 100);
	}
}

TEST(a_steady_rate_leaves_no_doubt)
{
	struct random random = random_seeded(2);
	const struct trial trial = make_trial(&random, 100, 1);
	const struct bounds bounds = margin_bounds(&trial.margin, trial.estimate);

	assert_float_equal(bounds.low, trial.truth, 1e-3);
	assert_float_equal(bounds.high, trial.truth, 1e-3);
}

TEST(errors_of_the_same_laps_add_up_or_cancel)
{
	struct random random = random_seeded(3);
	const struct trial trial = make_trial(&random, 100, 3);
	struct margin sum = trial.margin, difference = trial.margin;

	margin_add(&sum, &trial.margin, 1);
	margin_add(&difference, &trial.margin, -1);
	assert_true(margin_bounds(&trial.margin, 0).high > 1000);
	assert_float_equal(margin_bounds(&sum, 0).high, (2 * margin_bounds(&trial.margin, 0).high),
			   1);
	assert_float_equal(margin_bounds(&difference, 0).high, 0, 1e-3);
}

RUN_TESTS(cmocka_unit_test(most_intervals_hold_the_truth),
	  cmocka_unit_test(a_steady_rate_leaves_no_doubt),
	  cmocka_unit_test(errors_of_the_same_laps_add_up_or_cancel))
