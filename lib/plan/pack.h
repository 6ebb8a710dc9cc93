/* Units into the fewest buckets, and those into a rotation. */
#pragma once

#include "plan/problem.h"

/* Work is counted in questions, not time, so that the same list always gets the same plan. */
struct effort {
	size_t per_unit; /* for first fit, which past that looks only at the newest buckets */
	size_t search;   /* for each later stage, beyond which it keeps what it has */
};

/*
 * Every unit must fit by itself, unless it is divisible. It seeks the fewest buckets, and in those
 * the fewest pieces. A divided unit becomes its own first piece, and the others are added to the
 * problem. Gives a proved lower bound, which equals the
 * number of buckets if the plan is proved optimal.
 */
size_t pack(struct problem *problem, struct effort effort, struct buckets *buckets);

/* The same for units that are all to stay whole, in no particular order. */
size_t pack_units(struct problem *problem, struct effort effort, struct buckets *buckets);

/*
 * The buckets for a kernel to rotate, with units repeated wherever there is room. Of the rotations
 * that it tries, it gives the one whose smallest share is largest, then the next smallest, and so
 * on. No unit gets less than one turn in `packed->len`.
 */
void rotate(struct problem *problem, const struct buckets *packed, struct buckets *turns);
