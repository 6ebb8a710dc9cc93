/* The usual figure beside a count: a rate, a clock speed, or a ratio to another event. */
#pragma once

#include "count/sheet.h"

struct derived {
	double value;
	char unit[48]; /* empty if there is no figure; spelled as perf spells it */
	int decimals;
	const char *percent_of; /* for a percentage, a shorter way to say the unit; or NULL */
};

/*
 * `values` has each line's count before any .scale, or NaN where it has none. `seconds` is wall
 * time, and `enabled_ns` the line's own time, summed over its CPUs or threads.
 */
struct derived derived_figure(const struct sheet *sheet, size_t line, const double *values,
			      double seconds, double enabled_ns);
