#include "sample/lockstep.h"

#include "base/clock.h"
#include "base/vec.h"

#include <math.h>

#define MOST_CHANGE 0.05
/* A program's clock and the sampler's may differ by a percent or two, as on a busy host. */
#define GOOD_DRIFT 0.05

enum {
	STEPS = 50,       /* on each side */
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

/* The nearest value that drifts well, or failing that the best. It is a period or a rate. */
static uint64_t choose(uint64_t asked, bool is_rate)
{
	const double asked_period = is_rate ? NS_PER_SECOND / (double)asked : (double)asked;
	uint64_t best = asked;
	double most = -1;

	for (int i = 0; i <= 2 * STEPS && most < GOOD_DRIFT; i++) {
		const int steps = i % 2 ? (i + 1) / 2 : -i / 2;
		const double value =
			(double)asked + trunc((double)asked * MOST_CHANGE * steps / STEPS);
		const double score =
			least_drift(is_rate ? NS_PER_SECOND / value : value, asked_period);

		if (score > most) {
			most = score;
			best = (uint64_t)value;
		}
	}
	return best;
}

uint64_t lockstep_avoid(uint64_t period)
{
	return choose(period, false);
}

uint64_t lockstep_avoid_frequency(uint64_t frequency)
{
	return choose(frequency, true);
}
