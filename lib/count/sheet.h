/* Tallies added up by line (an event as it is shown) and by area (a CPU, a core, a thread...). */
#pragma once

#include "count/counters.h"
#include "count/expr.h"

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

/* Whether an area is made of several CPUs, whose number perf then shows. */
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
};

struct metric {
	char *name;
	struct expr expr;
	size_t first_origin; /* that of the event for expr.names.at[0]; the rest follow */
};

struct metrics {
	VEC(struct metric);
};

/* The stretch of time that a figure covers. */
enum span {
	SPAN_INTERVAL, /* since sheet_end_interval() */
	SPAN_RUN,      /* the intervals since sheet_end_run() */
	SPAN_MEAN,     /* the mean of the runs */
	SPANS
};

struct cell {
	struct tally spans[SPANS];
	struct spread spread;
};

struct area_key {
	int ids[4];
};

struct area {
	struct area_key key;
	char *name;         /* as perf has it: "CPU0", "S0-D0-C1"; NULL for AGGREGATE_ALL */
	struct cell *cells; /* one for each line */
};

/* The caller sets the aggregation and adds every line before the first tally. */
struct sheet {
	enum aggregation aggregation;
	struct {
		VEC(struct line);
	} lines;
	struct {
		VEC(struct area);
	} areas;
	struct intern area_numbers;
	uint64_t runs;
};

/* The interval's tally, to add to. */
struct tally *sheet_tally(struct sheet *sheet, size_t line, const struct count_place *place);
void sheet_end_interval(struct sheet *sheet);
/* A run that is not kept leaves the mean alone. */
void sheet_end_run(struct sheet *sheet, bool keep);
void sheet_free(struct sheet *sheet);
