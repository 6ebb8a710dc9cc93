/* A local search that fits units into fewer buckets. Private to this folder. */
#pragma once

#include "plan/problem.h"

/* The units from `first` up to `end` may be in at most `limit` buckets between them. */
struct unit_family {
	size_t first, end, limit;
};

struct unit_families {
	VEC(struct unit_family);
};

/*
 * Rearranges the buckets so that there are at most `count` and each family keeps its limit. If the
 * problem's questions pass the deadline first, it gives false and leaves them as they were.
 */
bool shrink(struct problem *problem, const struct unit_families *families, size_t count,
	    size_t deadline, struct buckets *buckets);
