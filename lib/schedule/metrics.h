/* What a schedule makes of the metrics whose events it holds. */
#pragma once

#include "metric/metric.h"
#include "schedule/schedule.h"

struct metric_plan {
	struct indexes events; /* its own, in the schedule's list */
	size_t pieces;         /* the most on any one PMU: 1 if its events count together */
	double share;          /* that of its least served event */
	const char *reason;    /* why it will not count, or NULL; borrowed */
};

struct metric_plans {
	VEC(struct metric_plan); /* one for each metric */
};

struct metric_plans metric_plans_make(const struct metrics *metrics,
				      const struct schedule *schedule);
void metric_plans_free(struct metric_plans *plans);

/* Adds a warning that names the metrics that were cut, if any were. */
void metric_plans_warn(const struct metrics *metrics, const struct metric_plans *plans,
		       struct strings *warnings);
