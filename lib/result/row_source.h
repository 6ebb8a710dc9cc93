/* What one aggregate's rows are made from. Private to this folder. */
#pragma once

#include "result/rows.h"

struct row_source {
	const struct results *results;
	const struct aggregate *aggregate;
	enum span span;
	double seconds;
	struct row_region region;
	double *values; /* each line's count before any .scale, or NaN where it has none */
};

/* The time that a rate is over in one of the runs. */
double row_source_seconds(const struct row_source *source, size_t run);
/* Of a line's value, after its .scale. */
struct margin row_source_margin(const struct row_source *source, size_t line);
struct bounds row_bounds(const struct row *row, const struct margin *margin);
void rows_add_metrics(const struct row_source *source, struct rows *rows);
