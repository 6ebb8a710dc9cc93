/* One cgroup's banks, from their opening to their close. Private to this folder. */
#pragma once

#include "count/bank.h"

struct cgroups_counters {
	VEC(struct cgroup_counters);
};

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

/*
 * Gives the sink the round's events, in each of their places, since they were last given. Events
 * that take no turns are given only at the end of an interval.
 */
struct error *counters_observe(struct cgroup_counters *counters, const struct slice_end *end);
void counters_close(struct cgroup_counters *counters);
