/* Why events do not fit together. */
#pragma once

#include "plan/problem.h"

struct conflict {
	struct indexes events; /* in order; without any one of them, the rest fit */
	char *resource;
};

struct conflicts {
	VEC(struct conflict);
	bool all_pairs; /* whether every pair that conflicts is among them */
};

void conflict_free(struct conflict *conflict);
void conflicts_free(struct conflicts *conflicts);

/* Narrows a lineup that is not allowed down to the heart of the trouble. */
struct conflict explain_lineup(struct problem *problem, struct lineup *lineup);

/*
 * Every conflicting pair, if the events are few enough; and whatever else keeps each bucket's units
 * from moving to the bucket before.
 */
void explain_buckets(struct problem *problem, const struct buckets *buckets,
		     struct conflicts *conflicts);
