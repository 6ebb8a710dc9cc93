/* From the sampler's plan to what the agent needs for EBB. */
#pragma once

#include "launch/ebb_group.h"
#include "sample/backend.h"

/* The PMU holds one EBB group at a time: all that is always on, and one turn's events. */
struct ebb_setup {
	struct agent_config config;
	const struct plan_member *members[AGENT_GROUPS][AGENT_COUNTERS];
};

/*
 * Schedules the sampler's resolved plan. `clock_hz` is the CPU's, or 0 if that is not known. The
 * setup must be zeroed.
 */
struct error *ebb_configure(struct sampler *sampler, uint64_t clock_hz, struct ebb_setup *setup);

/* Opens each group on ourselves. What counts there but brings no branch is moved to windows. */
struct error *ebb_try_setup(struct sample_plan *plan, struct ebb_setup *setup);

/* Whether it counts the CPU's clock while the thread runs. */
bool ebb_counts_cycles(const struct agent_counter *counter);
