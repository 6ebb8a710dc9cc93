/*
 * Two queries, "before" and "after", each over runs of its own. Each file is one run. The total
 * and each row's self weight are judged against the differences between the runs (base/change.h).
 */
#pragma once

#include "base/change.h"
#include "query/breakdown.h"

/* Starts the warnings that say so. */
#define COMPARISON_UNLIKE "the sides were measured differently: "

enum {
	COMPARISON_MAX_RUNS = UINT16_MAX /* of one side */
};

/*
 * For query_new(). A program or library that was renamed between the sides goes by its new name on
 * both, and there is a warning for each way in which they were measured differently.
 */
void comparison_settle(struct query *query);

/* Whether its sides are made of runs. Those of a file that is itself a difference are not. */
static inline bool comparison_has_runs(const struct query *query)
{
	return query->runs;
}

static inline bool comparison_knows_noise(const struct query *query)
{
	return query->runs && query->runs + query->base->runs > 2;
}

/* These need runs. With one a side, the margin is what sampling alone gives. */
struct change comparison_of_total(const struct query *query,
				  const struct breakdown_summary *summary);
struct change comparison_of_row(const struct query *query, const struct breakdown_summary *summary,
				const struct breakdown_row *row);
