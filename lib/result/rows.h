/* The results' figures, finished and in order, for any output format to spell. */
#pragma once

#include "result/results.h"

enum {
	TOO_SHORT_PERCENT = 10
};

/* What a begin and an end cost, with all the events. */
struct calls_cost {
	const char *methods[3]; /* each that is used, as in struct call_cost; the rest are NULL */
	const char *way;        /* how a function is entered, as in struct call_cost; or NULL */
	uint64_t ns, instructions;
	bool has_instructions, has_hardware;
};

/* What all the rows of a region have in common. Times are in seconds. */
struct row_region {
	const char *path; /* NULL for the whole run */
	double calls;
	double seconds; /* summed over its calls */
	double elapsed; /* for which any thread was inside; its rates are over this */
	double seconds_spread, elapsed_spread; /* as a row's */
	struct thread_spread threads;          /* of each one's time inside */
	const struct distribution *durations;  /* of a function's calls, in nanoseconds; or NULL */
	struct calls_cost cost;
	double logged_share; /* of the elapsed time; the rest is estimated */
	bool is_estimated;   /* the elapsed time is */
	bool is_short;       /* the calls themselves are over TOO_SHORT_PERCENT of that */
};

/* It borrows from the results. */
struct row {
	const struct aggregate *aggregate;
	size_t rank;                 /* its order within the aggregate */
	const struct event *event;   /* NULL for a metric */
	const struct metric *metric; /* NULL for an event, and for a figure on its own */
	const char *name, *unit;     /* the unit is "" if there is none */
	const char *cgroup;          /* or NULL */
	bool widened;

	enum count_status status; /* a metric has that of its least certain event */
	const char *reason;       /* as from tally_reason() */
	double value;             /* in its unit; 0 unless count_has_value() */
	struct bounds bounds;     /* an estimate's 95% interval; both NaN if there is none */
	bool fixed_order;         /* it has none since the kernel rotated its events */
	double peak;              /* an event's: as in struct cell */
	int decimals;
	struct reading sum;
	double share;
	double spread; /* the standard error of the mean, in percent */
	uint64_t runs; /* that the mean is of */
	uint32_t places;
	struct figure figure;
	double threshold; /* a metric's: as from metric_threshold() */
	bool has_parts;   /* a top-down metric's: a deeper level would break it down */

	struct row_region region;
	struct thread_spread threads; /* an event's, in a region; in its unit */
	struct call_cost cost;        /* likewise */
};

struct rows {
	VEC(struct row);
};

/* `seconds` is the span's length on the wall clock. */
struct rows rows_make(const struct results *results, enum span span, double seconds);
/* Takes out the rows of events from that origin on. With `figures`, their figures get rows. */
void rows_drop_events(struct rows *rows, size_t first_origin, bool figures);
/* How far an estimate's interval reaches from it, in percent; NaN if there is none. */
double row_error_percent(const struct row *row);
int rows_compare_aggregates(const struct row *a, const struct row *b);
void rows_free(struct rows *rows);
