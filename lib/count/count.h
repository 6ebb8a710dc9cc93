/*
 * The counting engine: a request goes in, and observations come out.
 *
 * A request says what to count (events and metrics), where (a target) and when (its timing). A
 * measurement makes a schedule for the events and then makes one or more runs. A run is one round
 * of the command, or with --exact one round for each bucket. Events that do not fit together take
 * turns, and a lap gives each turn once (rotation.h). The end of a lap or of an interval of -I also
 * ends a slice of time, and there the counters are read. Each reading is handed to a sink as an
 * observation: this event, in this place (a thread, a CPU or an uncore domain), counted so much in
 * this slice. lib/result turns observations into figures.
 */
#pragma once

#include "base/intern.h"
#include "count/control.h"
#include "metric/metric.h"
#include "perf/group.h"
#include "pmu/catalog.h"
#include "pmu/topology.h"
#include "schedule/schedule.h"
#include "target/target.h"

struct count_timing {
	bool exact;      /* a round for each bucket, in place of a rotation */
	uint64_t repeat; /* runs; 0 is until a signal */
	uint64_t interval_ns, interval_count, delay_ns, timeout_ns; /* each 0 for none */
	const char *before, *after; /* shell commands around each round, or NULL */
	bool sync;
	struct control_request control;
	bool start_disabled; /* until a command from `control` */
};

/* For the tracepoints of one of the typed lists. */
struct count_filter {
	size_t argument;
	const char *text;
};

struct count_request {
	struct strings events; /* as typed */
	struct {
		VEC(struct count_filter);
	} filters;
	struct metric_choice metrics;
	unsigned int detail; /* how many sets of cache events to add */
	bool regions;        /* each region of the command is a place too (regions.h) */
	bool per_thread;     /* and with that, each of its threads is one */
	bool no_events, group, all_user, all_kernel;
	const char *vmlinux; /* or NULL */

	struct target_request target;
	unsigned int cgroup_lists; /* how many -G options named them */
	bool each_cgroup; /* every event is counted in each cgroup, not in the one at its position
			   */
	bool needs_topology; /* whether count_place.ids is wanted */

	struct count_timing timing;
};

/* An event as it is counted: in one cgroup, or in none. */
struct counted {
	const struct event *event;
	const char *cgroup; /* or NULL; one cgroup always has the same pointer */
	bool widened;       /* counted system-wide, though the target is a command */
};

struct count_place {
	int cpu; /* a domain's first owner, or -1 for a thread */
	struct cpu_place ids;
	const struct target_thread *thread;  /* or NULL */
	const struct counted_region *region; /* or NULL; it lasts as long as the measurement */
};

/* Times are in nanoseconds. */
struct reading {
	uint64_t raw;
	uint64_t enabled; /* the time that was to be counted */
	uint64_t running; /* the part of that for which the event was on a counter */
	uint64_t gap;     /* while the counter was dead or moving, so that `enabled` stood still */
};

/* Adds another copy of the same event in the same place, which ran at other times. */
void reading_add_copy(struct reading *reading, const struct reading *copy);

/* In nanoseconds from the start of its round. */
struct slice {
	uint64_t start, end;
	uint64_t disabled; /* the part of it for which --control had stopped the count */
};

/* What it points to lasts only for the call, except `trouble`. */
struct observation {
	uint64_t run; /* counting from 0 */
	struct slice slice;
	const struct count_place *place;
	size_t counted; /* an index into the measurement's */
	struct reading reading;
	bool refused;        /* the kernel would not open it here */
	const char *trouble; /* why it was refused, has a gap or cannot run; or NULL */
	uint32_t lap;
	bool ends_lap;
	double blind; /* the most of its time that the PMU can have lost to our switching, 0 to 1 */
};

/* Times are in seconds, and are the means of its rounds. */
struct count_run {
	double elapsed, user, system;
	size_t rounds; /* that were counted to their end */
	bool spoilt;   /* a signal cut it short, so it should not join earlier runs in a mean */
};

/* `begin` and the last three may be NULL. */
struct count_sink {
	void *arg;
	/* Just before each round, once nothing can refuse it. */
	struct error *(*begin)(void *arg);
	void (*observe)(void *arg, const struct observation *observation);
	/* After the observations of each interval, of which a round has at least one. */
	struct error *(*end_interval)(void *arg, struct slice interval);
	void (*end_run)(void *arg, const struct count_run *run);

	/* Once the round's command, if it has one, has started. */
	struct error *(*started)(void *arg);
	void (*planned)(const char *cgroup, const struct schedule *schedule);
	/* After each attempt to add a member to the group; `errnum` is 0 if it worked. */
	void (*opened)(const struct event *event, const union event_attr *attr,
		       struct perf_site site, const struct perf_group *group, int errnum);
};

/* Text that lasts as long as the measurement, each piece once. */
struct count_log {
	struct intern warnings, reasons;
};

__attribute__((format(printf, 2, 3))) void count_log_warn(struct count_log *log, const char *format,
							  ...);
const char *count_log_reason(struct count_log *log, const char *text);

/* A zeroed one is empty. It must not move, and its members are only for reading, but for `log`. */
struct measurement {
	const struct count_request *request;
	const struct count_sink *sink;
	struct target target;
	struct count_log log;

	struct event_list events;
	struct metrics metrics;
	bool narrowed; /* a lack of privilege made events user-only */
	struct {
		VEC(struct counted);
	} counted; /* in the order to show them */
	struct {
		VEC(struct cgroup_counters);
	} cgroups;
	size_t rounds;
	struct control control;
	struct count_regions *regions; /* NULL unless the command needs the agent */

	uint64_t runs;
	const char *failure; /* why the first of them that failed did, or NULL */
	int status;          /* to exit with */
	bool cannot_run;     /* the command could not be executed, and `status` says so */
};

/*
 * Resolves the events, opens the target and makes the schedules. The arguments must outlive the
 * measurement. Free it whether or not this succeeds.
 */
struct error *measurement_plan(struct measurement *measurement, const struct count_request *request,
			       struct catalog *catalog, const struct count_sink *sink);
/* Makes the runs. Those that ended before a failure have reached the sink. */
struct error *measurement_run(struct measurement *measurement);
void measurement_free(struct measurement *measurement);
