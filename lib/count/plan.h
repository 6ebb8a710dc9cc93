/* A request's events, with a schedule for each cgroup. It does not change once it is made. */
#pragma once

#include "count/events.h"
#include "schedule/schedule.h"

/* An event as it is counted: in one cgroup, or in none. */
struct counted {
	const struct event *event;
	const char *cgroup; /* or NULL; one cgroup always has the same pointer */
	bool widened;       /* counted system-wide, though the target is a command */
};

/* One cgroup's events, or those of none. Cgroups take turns on a CPU anyway. */
struct cgroup_plan {
	const char *cgroup; /* or NULL */
	int cgroup_fd;      /* or -1 */
	struct event_list events;
	size_t *counted; /* for each of those, its index among the whole plan's */
	struct schedule schedule;
};

/* A zeroed one is empty. */
struct count_plan {
	struct count_events events;
	struct {
		VEC(struct counted);
	} counted; /* in the order to show them */
	struct {
		VEC(struct cgroup_plan);
	} cgroups;
	size_t rounds;
};

/* Its `events` must have been resolved. Free it whether or not this succeeds. */
struct error *count_plan_make(struct count_plan *plan, const struct target *target,
			      struct count_log *log);
void count_plan_free(struct count_plan *plan);
