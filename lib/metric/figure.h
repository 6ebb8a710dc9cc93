/*
 * The usual figure beside a count, which nobody has to ask for: a ratio to another event, a clock
 * speed or a rate. Unlike a metric, it adds no event, and makes do with those that are counted.
 */
#pragma once

#include "metric/formula.h"
#include "pmu/event.h"

/* An event as it is shown. */
struct figure_line {
	const struct event *event; /* or NULL to leave the line out */
	const char *cgroup;        /* compared as a pointer */
	bool whole_cpus;           /* it counts whatever runs, though the target is a command */
};

struct figure {
	double value;
	char unit[48]; /* empty if there is no figure; spelled as perf spells it */
	int decimals;
	const char *percent_of; /* for a percentage, a shorter way to say the unit; or NULL */
};

struct figures;

/* Finds which figures each line can have. It borrows the events. */
struct figures *figures_new(const struct figure_line *lines, size_t count);
void figures_free(struct figures *figures);

/*
 * `values` has each line's count before any .scale, or NaN where it has none. `seconds` is wall
 * time, and `enabled_ns` the line's own time, summed over its CPUs or threads.
 */
struct figure figures_evaluate(const struct figures *figures, size_t line, const double *values,
			       double seconds, double enabled_ns);
