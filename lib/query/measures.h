/* How the columns of one side of a query were measured, with the names turned into numbers. */
#pragma once

#include "profile/profile.h"

struct query;

/* One for each column. For a profile that does not say, it is inferred from the columns. */
struct column_measure {
	bool is_event; /* and not bookkeeping; otherwise the rest is unset */
	bool has_data; /* some of its samples say which data they touched */
	enum event_method method;
	const char *reason;                     /* for METHOD_NONE */
	int count, basis, whole;                /* columns, or -1 */
	double covered, sampled, spread, share; /* as in profile/events.h */
	double factor;          /* turns a value into one run's amount, for a formula */
	double all, per_sample; /* its total before any filter, and a sample's mean weight */
};

struct column_measures {
	struct column_measure *at;
	int lead;       /* the first event's column, or -1 */
	int clock;      /* that of cycles or of a clock, by which time is shared out; or -1 */
	double seconds; /* the CPU time that 1 in that column stands for, or NaN */
};

/* Call it before any filter. The caller frees `at`. */
struct column_measures measures_make(const struct query *side);

bool column_is_event(const struct profile *profile, size_t column);

/* The first event whose samples say which data they touched, unless `preferred` is one; or -1. */
int measures_data_event(const struct profile *profile, size_t preferred);

/* The event that a formula means by that name, or -1. `rival` is set if another fits as well. */
int measures_find(const struct profile *profile, const char *name, bool *rival);

/* Whether its values were scaled up from a part of the time. */
static inline bool column_is_estimated(const struct column_measure *event)
{
	return event->method == METHOD_WINDOWS ||
	       (event->method != METHOD_NONE && event->share < 1);
}
