/*
 * Decides when each turn counts. The kernel would take the turns in one order at a fixed pace,
 * which periodic work can keep step with. Here time is cut into laps of random length, and in each
 * lap every bank gives its turns equal parts, in a random order. Where that would cost too much
 * (pace.h), the kernel gets the turns after all. Private to this folder.
 */
#pragma once

#include "count/counters.h"
#include "count/standby.h"
#include "schedule/pace.h"

/* A zeroed one is stopped. Times are CLOCK_MONOTONIC's, in nanoseconds. */
struct rotation {
	const struct count_context *context;
	const struct cgroups_counters *cgroups;

	size_t turns; /* the most that we switch in a bank, or 0 if none is switched */
	struct pace pace;
	bool for_kernel, by_kernel; /* the kernel is to have the turns; and it has them */
	unsigned int slow_laps;     /* in a row, that cost too much */
	struct pace_dice dice;
	uint64_t began, length, progress; /* the rotation's start; of the lap; at the deadline */
	uint64_t deadline;                /* when rotation_step() is due, or 0 for never */
	uint64_t left;                    /* of the turn that a pause cut short */
	uint64_t spent;                   /* our own time in this lap */
	uint64_t unattended;              /* the time for which the kernel had to take over */
	struct standby standby;
};

/* Gives the banks their first turns, once they are laid out and before they are opened. */
void rotation_choose(struct rotation *rotation, struct cgroup_counters *counters);
/* Call these just before and just after the counters start. */
void rotation_prepare(struct rotation *rotation);
void rotation_start(struct rotation *rotation);
/* Does what is due, and may be called at any time. */
struct error *rotation_step(struct rotation *rotation);
/* Call it before the counters stop. */
void rotation_stop(struct rotation *rotation);
