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
	/* It would be idle, but other threads waited for it. Its row then ranks below theirs. */
	bool is_cause;
	enum wait_ending ending; /* of the sample's own waits; an outside thread's is OUTSIDE */
	uint32_t thread;         /* as points_thread() gives it */
};

/* One for each sample of the profile, whatever the query has chosen. The query keeps them. */
const struct idle_verdict *idle_judge(const struct query *query);

/* How much of a query is idle. */
struct idle {
	uint64_t weight;
	size_t threads;
};

struct idle idle_sum(const struct query *query);

/* A query without those samples. It borrows all else from the whole. */
struct idle_rest {
	struct query query;
	struct idle idle;
};

/* If `keep` is set, or the profile has no waits, it leaves nothing out. */
struct idle_rest idle_fold(const struct query *query, bool keep);
void idle_rest_free(struct idle_rest *rest);
