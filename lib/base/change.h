/*
 * Whether a figure changed by more than its noise.
 *
 * A comparison has two sides, "before" and "after", each of one or more runs. The noise is how far
 * the runs of a side differ, and Student's t turns it into a margin around the change of the mean.
 * A change is beyond the noise if it is larger than that margin.
 */
#pragma once

#include "base/stats.h"

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

/*
 * The chance that a comparison of a program with itself marks anything. Its figures share this, so
 * that a table of a hundred rows raises no more false alarms than a table of one.
 */
#define CHANGE_FALSE_ALARMS 0.02

/* What a count can vary by unseen, since it is whole: 0, 0, 0 and 1, 1, 1 prove little. */
#define CHANGE_ROUNDING_VARIANCE 0.25

/* Past this, change_runs_needed() stops counting. */
#define CHANGE_MOST_RUNS 10000

struct change_side {
	uint64_t runs;
	double mean;
	double variance;       /* between the runs, if there are several */
	double least_variance; /* what a run is known to have, however well these runs agree */
};

struct change {
	double before, after; /* the means */
	double margin;        /* half the width of the interval around after - before */
	/* False with one run on each side. The margin is then only a lower bound. */
	bool noise_known;
	bool has_interval; /* the noise is known, or else the error of the measurement itself is */
	bool paired;
	double chance;
	double variance; /* of after - before, if each side had one run */
};

/* `chance` is this figure's share of CHANGE_FALSE_ALARMS. */
struct change change_judge(struct change_side before, struct change_side after, double chance);

/*
 * The same for runs that were made in pairs, one of each side. `differences` has the change within
 * each pair. What slows both runs of a pair, such as a busy spell of the machine, is then no noise.
 */
struct change change_judge_pairs(struct change_side before, struct change_side after,
				 const struct stats *differences, double chance);

/* How many runs a side would show a change of that amount as beyond the noise, 4 times in 5. */
double change_runs_needed(const struct change *change, double amount);

static inline double change_amount(const struct change *change)
{
	return change->after - change->before;
}

/* The interval's lower end. A figure that is not negative cannot lose more than all it had. */
static inline double change_low(const struct change *change)
{
	const double low = change_amount(change) - change->margin;

	return change->before < 0 || change->after < 0 ? low : fmax(low, 0 - change->before);
}

/* An amount as a percentage of "before". Any but 0 is infinite if that was 0. */
static inline double change_percent(const struct change *change, double amount)
{
	return amount == 0 ? 0 : 100 * amount / fabs(change->before);
}

bool change_exceeds_margin(const struct change *change);

static inline bool change_is_beyond_noise(const struct change *change)
{
	return change->noise_known && change_exceeds_margin(change);
}

/* Whether it grew by more than that percentage, whatever the noise. */
bool change_grew_above(const struct change *change, double percent);
