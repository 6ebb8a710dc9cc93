/*
 * A counter source is one way to count a plan's events: the kernel's groups, which we open from
 * outside the target, or the agent, which counts inside it. A round calls each of its sources at
 * the same points, and each gives the sink its own observations.
 *
 * Events that do not fit together take turns, and a lap gives each turn once (rotation.h). The end
 * of a lap or of an interval of -I also ends a slice of time, and there the counters are read.
 */
#pragma once

#include "count/observation.h"
#include "count/plan.h"
#include "function/names.h"

/* The groups whose whole run is the sum of what the agent counts in each thread. */
enum agent_share {
	AGENT_SHARE_NONE,
	AGENT_SHARE_HARDWARE, /* a counter of ours would compete with the threads' for the PMU */
	AGENT_SHARE_ALL,
};

/* What the sources of one measurement share. */
struct count_context {
	const struct count_request *request;
	const struct count_plan *plan;
	struct target *target;
	const struct count_sink *sink;
	struct count_log *log;
	struct function_names *functions; /* that are to be counted, or NULL */
	enum function_way function_way;   /* the one that was chosen */
	enum agent_share agent_share;
	/* For each of the plan's counted: what paused threads counted, yet to be taken off. */
	uint64_t *paused;

	/* The round sets these. */
	uint64_t run;
	size_t round;
	uint64_t started; /* on CLOCK_MONOTONIC, or 0 */
	struct error *(*end_lap)(void *arg);
	void *arg;

	/* A source may set these as it prepares and opens. */
	char *const *environment; /* the command's */
	bool follows_cpus, has_laps;
	int wake; /* a descriptor: SOURCE_STEP comes whenever it can be read */
};

static inline bool count_is_left_to_agent(const struct count_context *context,
					  const struct schedule_group *group)
{
	return context->agent_share == AGENT_SHARE_ALL ||
	       (context->agent_share == AGENT_SHARE_HARDWARE && pmu_is_hardware(group->pmu));
}

/* What is common to the observations of one slice. */
struct slice_end {
	struct slice slice, interval; /* the second as far as it has come */
	uint32_t lap;
	bool ends_lap, ends_interval, ends_round;
	uint64_t counted;    /* the round's time so far, less that for which it was disabled */
	bool all_disabled;   /* by --control, throughout the interval */
	uint64_t unfollowed; /* for how long the command has been without counters, or 0 */
	struct reading tools[TOOL_SYSTEM + 1]; /* the times that pmutool measures itself */
};

/* The points of a round, in their order. */
enum source_point {
	SOURCE_PREPARE,      /* before the command is forked */
	SOURCE_OPEN,         /* before its exec */
	SOURCE_START,        /* again after each stop that --control asked for */
	SOURCE_STEP,         /* at the source's deadline, and perhaps at other times */
	SOURCE_CPUS_CHANGED, /* a CPU may have come or gone */
	SOURCE_STOP,
	SOURCE_FINISH, /* the command has ended, and the last slice follows */
	SOURCE_POINTS
};

/* The first member of each source's own state. */
struct counter_source {
	const struct source_calls *calls;
	struct count_context *context;
	uint64_t deadline; /* on CLOCK_MONOTONIC, or 0 for none */
};

struct source_calls {
	struct error *(*at[SOURCE_POINTS])(struct counter_source *source); /* each may be NULL */
	/* Gives the sink what has been counted since the last call. */
	struct error *(*observe)(struct counter_source *source, const struct slice_end *end);
	/* Ends a round, however far it came. */
	void (*close)(struct counter_source *source);
	void (*free)(struct counter_source *source);
};

struct counter_sources {
	VEC(struct counter_source *);
};
