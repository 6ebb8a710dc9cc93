#include "sample/lockstep.h"

#include "base/clock.h"
#include "base/vec.h"

#include <math.h>

enum {
	CANDIDATES = 96,
	MOST_POINTS = 6,  /* samples that see more points of a cycle than this see it fairly */
	MOST_CYCLES = 12, /* in one period; shorter ones are blurred by the timer's jitter */
};

/* How fast the samples drift through that cycle: 0 if they never do, and more is better. */
static double drift(double period, double cycle)
{
	double least = 1;

	if (cycle > MOST_POINTS * 1.5 * period || cycle * MOST_CYCLES < period)
		return least;
	for (int points = 1; points <= MOST_POINTS; points++) {
		const double cycles = points * period / cycle;

		if (cycles >= 0.5)
			least = fmin(least, points * points * fabs(cycles - round(cycles)));
	}
	return least;
}

/* Programs tick in round numbers of milliseconds or of hertz, or at the rate that was asked for. */
static double least_drift(double period, double asked)
{
	static const double round_numbers[] = {1, 1.25,     1.5, 10.0 / 6, 2, 2.5,
					       3, 10.0 / 3, 4,   5,        6, 8};
	double least = drift(period, asked);

	for (uint64_t decade = 1000; decade <= NS_PER_SECOND; decade *= 10)
		for (size_t i = 0; i < ARRAY_LEN(round_numbers); i++)
			least = fmin(least, drift(period, (double)decade * round_numbers[i]));
	return least;
}

/* The best of the values from `first` on, each `step` further, which are periods or rates. */
static uint64_t best_of(uint64_t first, int64_t step, int64_t count, bool are_rates)
{
	const double asked = are_rates ? NS_PER_SECOND / (double)first : (double)first;
	uint64_t best = first;
	double most = -1;

	for (int64_t i = 0; i <= count; i++) {
		const uint64_t value = first + (uint64_t)(i * step);
		const double score = least_drift(
			are_rates ? NS_PER_SECOND / (double)value : (double)value, asked);

		if (score > most) {
			most = score;
			best = value;
		}
	}
	return best;
}

uint64_t lockstep_avoid(uint64_t period)
{
	return best_of(period, (int64_t)(period / 100 * 3 / CANDIDATES), CANDIDATES, false);
}

uint64_t lockstep_avoid_frequency(uint64_t frequency)
{
	const int64_t room = (int64_t)(frequency * 3 / 100) ?: frequency > 1;
	const int64_t step = room / CANDIDATES + 1;

	return best_of(frequency, -step, room / step, true);
}
