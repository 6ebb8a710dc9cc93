/*
 * What a measurement gives out. An observation says that this event, in this place (a thread, a
 * CPU, an uncore domain or a region), counted so much in this slice of time.
 */
#pragma once

#include "base/distribution.h"
#include "perf/group.h"
#include "pmu/topology.h"
#include "region/region.h"
#include "schedule/schedule.h"

struct count_place {
	int cpu; /* a domain's first owner, or -1 for a thread */
	struct cpu_place ids;
	const struct target_thread *thread; /* or NULL */
	const struct region *region;        /* or NULL; it lasts as long as the measurement */
};

/* Times are in nanoseconds. */
struct reading {
	uint64_t raw;
	uint64_t enabled; /* the time that was to be counted */
	uint64_t running; /* the part of that for which the event was on a counter */
	uint64_t gap;     /* while the counter was dead or moving, so that `enabled` stood still */
};

/* Of something that was measured in full, for that long. */
static inline struct reading reading_exact(uint64_t value, uint64_t time)
{
	return (struct reading){value, time, time, 0};
}

/* Adds another copy of the same event in the same place, which ran at other times. */
void reading_add_copy(struct reading *reading, const struct reading *copy);

/* In nanoseconds from the start of its round. */
struct slice {
	uint64_t start, end;
	uint64_t disabled; /* the part of it for which --control had stopped the count */
};

enum quantity {
	QUANTITY_EVENT,
	/* The rest are a region's. Each round of a run measures them anew. */
	QUANTITY_CALLS,
	QUANTITY_TIME,        /* of its calls, in nanoseconds */
	QUANTITY_THREAD_TIME, /* the same with that of the OpenMP workers inside them */
	QUANTITY_ELAPSED,     /* the time in which any thread was inside */
	QUANTITY_OVERHEAD, /* the part of its threads' time that the calls themselves are thought to
			      be */
	QUANTITIES
};

/*
 * How a region's event is read, and what a begin and an end add to the count around them. If
 * functions are counted, it is what a call of one adds.
 */
struct call_cost {
	const char *method; /* "ebb", "rdpmc", "mrs" or "read"; NULL if it is not read */
	uint64_t count, ns;
	bool has_count;
	const char *way; /* into the functions: "agent" or "probe"; NULL if there are none */
};

/* What it points to lasts only for the call, except `trouble`. */
struct observation {
	uint64_t run; /* counting from 0 */
	struct slice slice;
	const struct count_place *place;
	size_t counted; /* for an event: an index into the plan's */
	struct reading reading;
	bool refused;        /* the kernel would not open it here */
	const char *trouble; /* why it was refused, has a gap or cannot run; or NULL */
	uint32_t lap;
	bool ends_lap;
	bool fixed_order; /* the kernel rotates it, so that its laps say nothing of its error */
	double blind; /* the most of its time that the PMU can have lost to our switching, 0 to 1 */

	/* The rest is only for regions. */
	enum quantity quantity;
	size_t round;
	uint64_t thread; /* numbers the one thread that it is of, from 1; or 0 */
	/* It repeats that thread's whole round, to show how threads differ, and adds nothing. */
	bool is_recap;
	const struct call_cost *cost; /* or NULL */
	/* With a function's QUANTITY_CALLS: how many nanoseconds they took. Otherwise NULL. */
	const struct distribution *durations;
};

/* Times are in seconds, and are the means of its rounds. */
struct count_run {
	double elapsed, user, system;
	size_t rounds;  /* that were counted to their end */
	bool never_ran; /* the last round's command could not be let go */
	bool spoilt;    /* a signal cut it short, so it should not join earlier runs in a mean */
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
