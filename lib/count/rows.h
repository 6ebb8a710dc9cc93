/* A sheet's figures, finished and in order, for any output format to spell. */
#pragma once

#include "count/derived.h"

/* It borrows from the sheet and the metrics. */
struct row {
	const struct area *area;
	size_t rank;               /* its order within the area */
	const struct event *event; /* NULL for a metric */
	const char *name, *unit;   /* the unit is "" if there is none */
	const char *cgroup;        /* or NULL */
	bool widened;

	enum count_status status; /* a metric has that of its least certain event */
	const char *reason;       /* as from tally_reason() */
	double value;             /* in its unit; 0 unless count_has_value() */
	int decimals;
	struct reading sum;
	double share;
	double spread; /* the standard error of the mean, in percent */
	uint32_t places;
	struct derived derived;
};

struct rows {
	VEC(struct row);
};

/* `seconds` is the span's length on the wall clock. */
struct rows rows_make(const struct sheet *sheet, const struct metrics *metrics, enum span span,
		      double seconds);
void rows_free(struct rows *rows);
