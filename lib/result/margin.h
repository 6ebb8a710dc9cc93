/*
 * How far an estimated count may be from the truth. pmutool-stat(1) gives the method.
 *
 * An event's rate differs from one lap of the rotation to the next, and that shows how much it may
 * have differed in the turns that it missed. A lap's difference is a deviation. Deviations are kept
 * in a few bins, chosen by the lap's number, in place of a sum of squares. Those of other CPUs and
 * other events in the same lap thus meet in the same bin, and add up or cancel as their errors do.
 */
#pragma once

#include "count/observation.h"

enum {
	MARGIN_BINS = 32,
	MARGIN_LEAST_LAPS = 8, /* for an interval to be given */
};

/* Each is a change to the value that the truth might need. A zeroed one is of an exact count. */
struct margin {
	float deviations[MARGIN_BINS];
	float unevenness; /* if each lap were scaled by itself, and not the whole span at once */
	float blindness;  /* if nothing was counted while the turns were being switched */
	uint32_t laps;    /* that it rests on, in the place that had most */
	bool fixed_order; /* then the work may keep step with the turns, and no interval holds */
};

/* What one event did in one place, in the laps of some span. A zeroed one has none. */
struct lap_sums {
	float deviations[MARGIN_BINS]; /* not yet scaled */
	uint32_t laps;
	uint64_t mark; /* of the latest observation */
	double raw, enabled, running;
	double scaled;   /* the sum of the laps' own estimates */
	double compared; /* the running time of those that had a lap before them */
	double blind;
};

/* The lap that is under way, and the one before it. */
struct lap_pair {
	struct reading open, last;
};

/* Adds an observation, and so perhaps a lap, to each of `count` spans. */
void laps_observe(struct lap_pair *pair, const struct observation *observation,
		  struct lap_sums *spans, size_t count);
/* Of the estimate from a reading that covers the same span. */
struct margin margin_of(const struct lap_sums *sums, struct reading reading);
/* Adds another place's, times a factor. */
void margin_add(struct margin *margin, const struct margin *other, double factor);

/* A margin as a list of changes, to carry it through a formula: the bins, and then the rest. */
enum {
	MARGIN_CHANGES = MARGIN_BINS + 2
};
float *margin_change(struct margin *margin, size_t index);

struct bounds {
	double low, high;
};

/* The 95% interval around a value. */
struct bounds margin_bounds(const struct margin *margin, double value);
