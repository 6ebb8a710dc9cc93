/*
 * Which waits of a wall-clock profile are only for work to come. pmutool-waits(7) gives the rules.
 * They are applied to all the time that one thread spent at one site (wait_points.h), in the
 * whole profile.
 */
#pragma once

#include "query/wait_points.h"

/* What is known of a blocked sample's thread at its site. */
struct idle_verdict {
	bool is_idle;
	/* It would be, but others waited for it. It then ranks below them. */
	bool is_cause;
	enum wait_ending ending; /* of the sample's own waits; an outside thread's is OUTSIDE */
};

/* A zeroed one has found nothing. */
struct idle {
	struct idle_verdict *of_samples; /* for each of the query's */
	uint64_t weight;
	size_t threads;
};

struct idle idle_find(const struct query *query, struct wait_points *points);
void idle_free(struct idle *idle);

/* A query without those samples. It borrows all else from the whole. */
struct idle_rest {
	struct query query;
	struct idle idle;
};

/* If `keep` is set, or the profile has no waits, it leaves nothing out. */
struct idle_rest idle_fold(const struct query *query, bool keep);
void idle_rest_free(struct idle_rest *rest);
