/* Many values, kept as how many fell near each of a few. Two can be added, unlike their medians. */
#pragma once

#include "base/vec.h"

#include <stdint.h>

struct distribution_bucket {
	uint64_t value, count;
};

/* A zeroed one is empty. */
struct distribution {
	VEC(struct distribution_bucket); /* by rising value */
	uint64_t least, most;
	bool has_ends;
};

/* What is shown of one. */
enum landmark {
	LANDMARK_MIN,
	LANDMARK_MEDIAN,
	LANDMARK_P99,
	LANDMARK_MAX,
	LANDMARKS
};

/* "min", "median", "p99" or "max"; and the key for it in JSON, such as "ns-min". */
const char *landmark_name(enum landmark landmark);
const char *landmark_key(enum landmark landmark);

/* Widens `least` and `most` to take in the value. */
void distribution_reach(struct distribution *distribution, uint64_t value);
void distribution_merge(struct distribution *distribution, const struct distribution *other);
/* The middle two are the values of buckets, kept between the ends. NaN if it has no bucket. */
double distribution_landmark(const struct distribution *distribution, enum landmark landmark);
void distribution_free(struct distribution *distribution);
