/* One cgroup's events, or those of none, opened wherever the target runs. Private to this folder.
 */
#pragma once

#include "count/count.h"

/* Each cgroup has a schedule of its own, as cgroups take turns on a CPU anyway. */
struct cgroup_counters {
	struct measurement *measurement;
	const char *cgroup; /* or NULL */
	int cgroup_fd;      /* or -1 */
	struct event_list events;
	size_t *counted; /* for each of those, its index among the measurement's */
	struct schedule schedule;

	/* The rest is of the round that is open. */
	size_t round;
	bool on_exec; /* the threads' counters start by themselves, at the next exec */
	struct {
		VEC(struct bank);
	} banks;
	struct event_home *homes; /* for each event of the schedule */
	struct topology topology;
	uint64_t started; /* 0 until the first counters_start() */
	bool counting;
	bool reopened; /* some descriptor or group is new; for the rotation to clear */
};

/* Fills in the measurement's events and what goes with them. */
struct error *count_resolve_events(struct measurement *measurement, struct catalog *catalog);
/* The cgroup that -G gives a typed event; "" is none. */
const char *count_cgroup_of(const struct count_request *request, size_t origin);

/* Runs the target once, with the counters of the run's next round. */
struct error *count_round(struct measurement *measurement, struct count_run *run);
/* Copies the target's warnings to the log. */
void count_log_target(struct measurement *measurement);

/* Whether an event is counted on whole CPUs, as some are even when the scope is a command. */
bool count_is_cpu_wide(enum target_scope scope, const struct event *event);

/* Makes one round's banks and sets. Close the counters whether or not these succeed. */
struct error *counters_lay_out(struct cgroup_counters *counters, size_t round);
/* Opens them, stopped. */
struct error *counters_open(struct cgroup_counters *counters);
bool counters_use_cpus(const struct cgroup_counters *counters);

/* `late` says that time has passed since the opening, so that CPUs may have come or gone. */
struct error *counters_start(struct cgroup_counters *counters, bool late);
/* Stop every cgroup's before any is read, so that they all stop at nearly the same time. */
struct error *counters_stop(struct cgroup_counters *counters);
struct error *counters_read(struct cgroup_counters *counters);

/* Closes what an offline CPU has killed, and opens on CPUs that have come online. */
struct error *counters_follow_cpus(struct cgroup_counters *counters);

/* What is common to the observations of one slice. */
struct slice_end {
	struct slice slice, interval; /* the second as far as it has come */
	uint32_t lap;
	bool ends_lap, ends_interval;
	bool all_disabled;   /* by --control, throughout the interval */
	uint64_t unfollowed; /* for how long the command has been without counters, or 0 */
	struct reading tools[TOOL_SYSTEM + 1]; /* the times that pmutool measures itself */
};

/*
 * Gives the sink the round's events, in each of their places, since they were last given. Events
 * that take no turns are given only at the end of an interval.
 */
struct error *counters_observe(struct cgroup_counters *counters, const struct slice_end *end);
void counters_close(struct cgroup_counters *counters);
