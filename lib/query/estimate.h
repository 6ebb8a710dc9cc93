/*
 * What some of a profile's samples say of an event or a metric, and how sure that is.
 * pmutool-metrics(7) gives the method.
 */
#pragma once

#include "query/query.h"

enum {
	ESTIMATE_LEAST_SAMPLES = 10
};

/* Some samples of one side of a query, added up. */
struct sample_sums {
	const struct query *side;
	const uint64_t *values; /* one for each column */
	bool fine;              /* they are of a part of a function, such as a line */
	bool of_data;           /* they touched one variable or mapping */
};

struct estimate {
	double value;     /* NaN if there is no figure */
	double low, high; /* the 95% interval; NaN if none can be given */
	double rough;     /* the value, even if the samples are too few for a figure */
};

struct estimate estimate_metric(const struct query_metric *metric, struct sample_sums sums);

/* An event's value in its column's unit, or NaN if it was not measured there. */
double estimate_count(size_t column, struct sample_sums sums);

/* The same with its interval. */
struct estimate estimate_event(size_t column, struct sample_sums sums);

/* Their percentage of the query's own event. After a filter, that is of what is left. */
struct estimate estimate_share(struct sample_sums sums);

/* The wider side of the interval, or NaN. */
double estimate_margin(struct estimate estimate);

/* How much of the metric those samples cause, as cause.h defines it; or NaN. */
double estimate_cause(const struct query_metric *metric, struct sample_sums sums);

/* Whether the vendor's threshold for attention is passed. */
bool estimate_is_high(const struct query_metric *metric, struct sample_sums sums);

/* Whether two intervals have no value in common. False if either is missing. */
static inline bool estimates_differ(struct estimate a, struct estimate b)
{
	return a.low > b.high || b.low > a.high;
}

static inline struct sample_sums sums_of_all(const struct query *side)
{
	return (struct sample_sums){side, .values = side->totals};
}
