/*
 * Switches the groups of a plan whose events do not fit together. As in counting, a lap gives each
 * turn of a PMU an equal part, and its order and length are random, so that no program can keep
 * step. A late switch costs nothing but evenness: each turn's samples of the lead say how much it
 * saw.
 */
#pragma once

#include "perf/group.h"
#include "sample/plan.h"
#include "schedule/pace.h"

/* One of the plan's groups, open on one thread or cgroup and one CPU. */
struct opened_group {
	struct perf_group fds;
	const struct plan_group *planned; /* or NULL for one that brings news, switches or wakes */
	int role;                         /* without that, its enum perf_role */
	size_t ring;                      /* which of the back end's it writes to */
	bool is_witness; /* it is always on, and the groups after it are at the same place */
};

struct opened_groups {
	VEC(struct opened_group);
};

struct perf_lap {
	uint32_t first;       /* turn */
	struct indexes order; /* from that one */
	size_t position;
	uint64_t turn_ns, deadline;
	struct pace pace;
};

/* A zeroed one has no turns. */
struct perf_turns {
	VEC(struct perf_lap);
	struct pace_dice dice;
	uint64_t began;
	uint64_t deadline; /* when perf_turns_step() is due, or 0 if at once or never */
};

void perf_turns_init(struct perf_turns *turns, const struct sample_plan *plan);
void perf_turns_free(struct perf_turns *turns);

/* Whether that group is to be enabled now. */
bool perf_turns_wants(const struct perf_turns *turns, const struct plan_group *group);

/* Does what is due. The first call starts the first turn's time. */
struct error *perf_turns_step(struct perf_turns *turns, const struct opened_groups *groups);
