/*
 * From a measurement's observations to figures.
 *
 * Observations are added up in a grid. Its lines are the events as they are shown, so that several
 * instances of a PMU may share one. Its aggregates are the sets of places that are shown together:
 * all of them, or each CPU, core or thread. An event is scaled in each place by itself, over the
 * whole span that a figure covers, and the places are then added into a tally (tally.h). rows.h
 * finishes the tallies, with the metrics, for printing. A region is an aggregate too, whose calls
 * and times are added up in cells like those of its events.
 */
#pragma once

#include "base/stats.h"
#include "count/plan.h"
#include "metric/figure.h"
#include "result/tally.h"

enum aggregation {
	AGGREGATE_ALL,
	AGGREGATE_CPU,
	AGGREGATE_THREAD,
	AGGREGATE_CORE,
	AGGREGATE_CLUSTER,
	AGGREGATE_DIE,
	AGGREGATE_SOCKET,
	AGGREGATE_NODE,
};

/* perf's word for it, such as "core"; NULL for AGGREGATE_ALL. */
const char *aggregation_name(enum aggregation aggregation);

/* Whether an aggregate is made of several CPUs, whose number perf then shows. */
static inline bool aggregation_joins_cpus(enum aggregation aggregation)
{
	return aggregation >= AGGREGATE_CORE;
}

struct line {
	const char *name;
	const struct event *event; /* the first of those that are added up in it */
	const char *cgroup;        /* NULL for none; lines of one cgroup share the pointer */
	bool hidden;               /* it only feeds a metric */
	bool widened;              /* counted system-wide, though the target is a command */
	struct call_cost cost;     /* of reading it in a region */
};

/* The stretch of time that a figure covers. */
enum span {
	SPAN_INTERVAL, /* the latest interval */
	SPAN_RUN,      /* the current run, up to that interval's end */
	SPAN_MEAN,     /* the mean of the runs */
	SPANS
};

/* One line in one aggregate. */
struct cell {
	struct tally spans[SPANS];
	struct {
		VEC(double);
	} runs;      /* its value in each run, or NaN */
	double peak; /* the most that SPAN_RUN's value has been; a new estimate may be less */
};

/* How a cell's value differs between the threads that make it up. A zeroed one has none. */
struct thread_spread {
	double threads, least, mean, most;
};

struct aggregate_key {
	int ids[4];
};

/* How long a function's calls took. SPAN_MEAN has those of all the runs. */
struct call_durations {
	struct distribution spans[SPANS];
	struct distribution open; /* of the interval that has not ended */
};

struct aggregate {
	struct aggregate_key key;
	char *name;         /* as perf has it: "CPU0", "S0-D0-C1"; NULL for AGGREGATE_ALL */
	struct cell *cells; /* one for each line, and in a region one more for each quantity */
	const struct region *region;      /* NULL for the whole run */
	char *path;                       /* the region's */
	struct cell_threads *threads;     /* beside a region's cells */
	struct call_durations *durations; /* NULL unless the region is a function */
};

struct results_shape {
	enum aggregation aggregation;
	bool no_merge; /* the PMUs that one typed name stands for have a line each */
	bool no_scale; /* values are what was counted, and nothing is estimated */
};

struct run_times {
	VEC(struct count_run);
	struct stats elapsed, user, system; /* over those, in seconds */
};

/* A zeroed one is empty. Its members are only for reading. */
struct results {
	const struct count_plan *plan;
	enum aggregation aggregation;
	bool no_scale;
	struct {
		VEC(struct line);
	} lines;
	struct {
		VEC(struct aggregate);
	} aggregates;
	struct run_times runs;

	struct figures *figures;
	struct indexes line_of; /* for each of the plan's counted events */
	struct intern aggregate_numbers, series_numbers;
	struct {
		VEC(struct series);
	} series;
	size_t next_series; /* a guess at the next observation's */
};

void results_init(struct results *results, const struct count_plan *plan,
		  struct results_shape shape);
void results_observe(struct results *results, const struct observation *observation);
/* Brings SPAN_INTERVAL and SPAN_RUN up to date. */
void results_end_interval(struct results *results);
/* Brings SPAN_MEAN up to date, unless the run is spoilt. */
void results_end_run(struct results *results, const struct count_run *run);
/* The index among a region's cells. */
static inline size_t results_cell_of(const struct results *results, enum quantity quantity)
{
	return results->lines.len + quantity - QUANTITY_CALLS;
}

struct thread_spread results_spread(const struct aggregate *aggregate, size_t cell, enum span span);
void results_free(struct results *results);
