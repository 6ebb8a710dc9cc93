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

/* The heart of the trouble in units that do not fit beside the pinned events. */
struct conflict explain_refusal(struct problem *problem, const struct indexes *units);

/*
 * Every conflicting pair, if the events are few enough; and for each unit that no such pair keeps
 * out of the bucket before its own, a set that does.
 */
void explain_buckets(struct problem *problem, const struct buckets *buckets,
		     struct conflicts *conflicts);
