/*
 * What a run samples, and when. The events and metrics are resolved and scheduled as for counting.
 * Then each distinct event gets a column of the profile, and takes its own samples, so that it is
 * charged to the code that caused it. profile/events.h says what the lead and the turns are for.
 */
#pragma once

#include "metric/metric.h"
#include "target/target.h"

enum {
	PLAN_MAX_COLUMNS = 80,
	PLAN_MAX_TURNS = 64,
};

#define PLAN_NO_COLUMN SIZE_MAX

struct sample_plan_request {
	struct catalog *catalog;
	const struct target *target;
	const struct strings *events; /* as typed */
	const struct metric_choice *metrics;
	const char *lead; /* in place of those, or NULL */
	bool with_kernel; /* for events that name no mode */
	bool read_all;    /* as if the events were one {group}:S */
};

/* A distinct event. The first is the lead. */
struct plan_column {
	char *name;
	const struct event *event; /* on a hybrid machine, the first of its instances */
	struct indexes instances;  /* in the plan's list */
	bool typed;                /* and not only a metric's */
	bool read;                 /* at each sample of the column `reader` */
	size_t reader;
	bool as_lead;    /* a back end has found that the lead's samples serve it too */
	bool in_windows; /* a back end has found that it cannot interrupt */
	char *reason;    /* why it is in no group, or NULL */
};

/* The samples of one column in one turn. Its index is the `event` that they have in the sink. */
struct plan_source {
	size_t column;
	size_t group; /* the first that feeds it */
};

struct plan_member {
	struct event event; /* it borrows its strings */
	size_t column;      /* PLAN_NO_COLUMN for a companion, which only has to be there */
	/*
	 * None if it takes no samples. It has a second on a hybrid machine, where it may be both
	 * cpu_core/cycles/ and a part of cycles.
	 */
	struct indexes sources;
};

/* One kernel group. In a turn, the first member is the lead. */
struct plan_group {
	VEC(struct plan_member);
	const struct pmu *pmu; /* decides the CPUs */
	bool reads;            /* only the first member samples, and the others are read then */
	bool pinned, exclusive;
	uint32_t turn; /* from 1, or 0 if it is always on */
	uint32_t lap;  /* the first of the turns that share its PMU, which are numbered in a row */
};

/* A zeroed one is empty. */
struct sample_plan {
	struct {
		VEC(struct plan_column);
	} columns;
	struct {
		VEC(struct plan_group);
	} groups; /* the first has the lead as its first member, and that feeds source 0 */
	struct {
		VEC(struct plan_source);
	} sources;
	uint32_t turns;

	struct catalog *catalog;
	const struct target *target;
	struct metric_target machine; /* what the metrics were compiled for */
	struct metrics metrics;
	struct indexes
		origin_columns;  /* for the metrics' operands; PLAN_NO_COLUMN for a tool event */
	struct event_list list;  /* what those origins stand for */
	struct event_list added; /* what the planner brought */
	struct strings warnings;
};

/* Finds the columns. Free the plan whether or not this succeeds. */
struct error *sample_plan_resolve(const struct sample_plan_request *request,
				  struct sample_plan *plan);
/* Makes the groups, without any column that has been given a reason. */
struct error *sample_plan_schedule(struct sample_plan *plan);
void sample_plan_free(struct sample_plan *plan);

/* The column's event on that kind of core, or NULL. */
const struct event *sample_plan_instance(const struct sample_plan *plan, size_t column,
					 const struct pmu *core);
