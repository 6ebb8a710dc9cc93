/*
 * The metrics that a query shows: those that the profile was recorded for, and any that the reader
 * adds. None of this looks at the machine or its tables.
 */
#pragma once

#include "profile/profile.h"

struct query;
struct query_request;

struct query_metric {
	const struct profile_metric *stored; /* in the query's info */
	struct formula formula, threshold;   /* their operands are columns */
	struct formula base;                 /* likewise; see cause.h */
	char *reason;                        /* why no row has a figure, or NULL */
	bool read;                           /* some event of it was read at another's samples */
	bool unasked;                        /* it is the ipc that cycles and instructions bring */
	bool added;                          /* the reader asked for it */
};

/* Those that the reader asked for come first. */
struct query_metrics {
	VEC(struct query_metric);
};

/*
 * For query_new(). The request's event is shown too, if it is a metric. The metrics that this adds
 * go in the query's info, and so are saved with it.
 */
struct error *query_metrics_choose(struct query *query, const struct query_request *request);
void query_metrics_free(struct query_metrics *metrics);

/* By its name in any letter case, with or without an instance; or NULL. */
const struct query_metric *query_metrics_find(const struct query_metrics *metrics,
					      const char *name);
