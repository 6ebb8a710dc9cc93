/*
 * A profile that holds two sides, "before" and "after", in which each file is one run. The total
 * and each row's self weight are judged against the differences between the runs (base/change.h).
 */
#pragma once

#include "base/change.h"
#include "profile/breakdown.h"

enum {
	COMPARISON_MAX_RUNS = UINT16_MAX /* of one side */
};

/*
 * Call it once both sides are read. A program or library that was renamed between them gets its new
 * name on both, and the profile gets a warning for each way in which they were measured
 * differently.
 */
void comparison_settle(struct profile *profile);

/* Whether its sides are made of runs. Those of a file that is itself a difference are not. */
static inline bool comparison_has_runs(const struct profile *profile)
{
	return profile->runs[0] && profile->runs[1];
}

static inline bool comparison_knows_noise(const struct profile *profile)
{
	return comparison_has_runs(profile) && profile->runs[0] + profile->runs[1] > 2;
}

/* These need runs. With one a side, the margin is what sampling alone gives. */
struct change comparison_of_total(const struct profile *profile,
				  const struct breakdown_summary *summary);
struct change comparison_of_row(const struct profile *profile,
				const struct breakdown_summary *summary,
				const struct breakdown_row *row);
