/* One round of a schedule, opened wherever the target runs. */
#pragma once

#include "base/intern.h"
#include "count/perf.h"
#include "count/schedule.h"
#include "count/tally.h"
#include "count/tasks.h"
#include "pmu/topology.h"

/* Text that outlives the counters, each piece once. */
struct count_log {
	struct intern warnings, reasons;
};

__attribute__((format(printf, 2, 3))) void count_log_warn(struct count_log *log, const char *format,
							  ...);
const char *count_log_reason(struct count_log *log, const char *text);
void count_log_free(struct count_log *log);

struct count_target {
	enum schedule_scope scope;
	const struct cpuset *cpus; /* or NULL for all */
	const struct thread *threads;
	size_t thread_count;
	int cgroup; /* a descriptor, or -1 */
	bool inherit;
	bool on_exec;      /* the threads' counters start by themselves, at the next exec */
	bool needs_places; /* whether count_place.ids is wanted */
	/* If set, it is told of each attempt; `result` is a descriptor or a negated errno. */
	void (*on_open)(const struct event *event, const union event_attr *attr,
			struct perf_site site, int leader, int result);
};

struct count_place {
	int cpu; /* a domain's first owner, or -1 for a thread */
	struct cpu_place ids;
	const struct thread *thread; /* or NULL */
};

/* The caller fills in the first five members, and zeroes the rest. */
struct counters {
	const struct event_list *list;
	const struct schedule *schedule;
	size_t round;
	struct count_target target;
	struct count_log *log;

	struct {
		VEC(struct bank);
	} banks;
	struct group_home *homes; /* for each group of the schedule */
	struct topology topology;
	uint64_t started; /* 0 until counters_start() */
};

/* Whether an event is counted on whole CPUs, as some are even when the scope is a command. */
bool count_is_cpu_wide(enum schedule_scope scope, const struct event *event);

/* Opens them stopped. Close them whether or not this succeeds. */
struct error *counters_open(struct counters *counters);
bool counters_use_cpus(const struct counters *counters);

/* `late` says that time has passed since the opening, so that CPUs may have come or gone. */
struct error *counters_start(struct counters *counters, bool late);
struct error *counters_stop(struct counters *counters);

/* Closes what an offline CPU has killed, and opens on CPUs that have come online. */
struct error *counters_follow_cpus(struct counters *counters);

typedef void count_sink(void *arg, size_t event, const struct count_place *place,
			const struct tally *tally);

/*
 * Gives each of the round's events, in each of its places, since the last call. A time that the
 * tool measures belongs to the whole run, so it is given in the first place alone.
 */
struct error *counters_collect(struct counters *counters, count_sink *sink, void *arg);
void counters_close(struct counters *counters);
