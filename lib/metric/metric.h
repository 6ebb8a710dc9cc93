/*
 * A metric is a figure computed from events by a formula. Its definition comes from the user
 * (--metric), from the vendor's tables, or from the few groups that pmutool brings. This folder
 * turns a request for events and metrics into one list of events to count, in which each metric's
 * events form a group, so that the planner counts them at the same moments. A metric finds its
 * values by origin: the number shared by the events that one name stands for, such as the same
 * event on each of several PMUs.
 */
#pragma once

#include "metric/definition.h"
#include "metric/formula.h"
#include "pmu/event.h"

enum {
	METRICS_TYPED_MAX = 256,
	METRICS_MAX_NESTING = 32, /* of metrics that name other metrics */
};

/* Which metrics a user asks for. A zeroed one asks for none. */
struct metric_choice {
	struct strings formulas;    /* NAME=EXPR */
	struct strings names;       /* of metrics and groups, with commas between them */
	unsigned int topdown_level; /* the top-down tree to this depth, or 0 */
};

/* What will be counted, as far as that changes a formula or rules one out. */
struct metric_target {
	bool whole_cpus;           /* and not tasks */
	const struct cpuset *cpus; /* those CPUs, or NULL for all */
	bool core_only;            /* it follows tasks or cgroups, as no uncore PMU can */
	bool sampled;              /* each event must interrupt, and is charged to one thread */
	/* Why the PMU would refuse an event, or NULL. Without this, the planner finds that out. */
	struct error *(*refusal)(const struct event *event);
};

struct metric {
	const struct metric_definition *definition;
	/* One of several alike: "chip=0", or a hybrid machine's "cpu_core". Otherwise NULL. */
	char *instance;
	size_t number;    /* of that chip or core */
	char *label;      /* the name, with any instance */
	const char *unit; /* "" for none */
	double scale;

	/* Its operands are the origins that the metric depends on. There is always at least one. */
	struct formula formula;
	struct formula threshold;
	char *reason;           /* why this machine cannot measure it, or NULL */
	const char *assumption; /* what stands in for a figure that is not measured, or NULL */
	bool loose; /* its table would rather save counters than keep its events together */

	bool in_tree; /* it is part of the top-down tree that was asked for */
};

/* A zeroed one is empty. */
struct metrics {
	VEC(struct metric);
	/*
	 * The list's origins below `typed` are the user's events. From there to `shown` come the
	 * metrics' events, once each. The rest are copies that only feed one metric.
	 */
	size_t typed, shown;
	struct strings warnings;
	struct metric_library library;
};

/*
 * Fills the empty list with `events`, as events_parse() does, and then with those of the metrics.
 * A named metric that this machine cannot measure gets a reason; a fault in anything that the user
 * typed is an error. Free both results whether or not this succeeds.
 */
struct error *metrics_resolve(struct catalog *catalog, const struct strings *events,
			      const struct metric_choice *choice,
			      const struct metric_target *target, struct event_list *list,
			      struct metrics *metrics);
/*
 * Every named metric. Each comes once, even if it is for each chip. Unless `list` is NULL, it gets
 * the first event of each operand, whose number in a formula is then its index there.
 */
struct error *metrics_describe(struct catalog *catalog, const struct metric_target *target,
			       struct event_list *list, struct metrics *metrics);
void metrics_free(struct metrics *metrics);

static inline bool metric_choice_empty(const struct metric_choice *choice)
{
	return !choice->formulas.len && !choice->names.len && !choice->topdown_level;
}

void metric_choice_free(struct metric_choice *choice);

/*
 * The metric in its unit, or NaN for no number. values[origin] is the sum of that origin's events,
 * each in its own unit, or NaN; only those of formula.operands are read. `seconds` is the time that
 * they cover. It keeps no state.
 */
double metric_evaluate(const struct metric *metric, const double *values, double seconds);

/*
 * Whether the vendor's threshold for attention is passed: 1, 0, or NaN if there is none or it
 * depends on events that are not counted. It may read the value of any origin.
 */
double metric_threshold(const struct metric *metric, const double *values, double seconds);
