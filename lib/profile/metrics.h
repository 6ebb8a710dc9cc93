/*
 * The metrics that a profile holds. Each is compiled over the names of the profile's events, with
 * the machine's constants folded in, so that it can be computed anywhere. Beside those that were
 * asked for, a profile may hold the rest of its machine's, for `report -M`. A constant is held as a
 * metric whose name starts with #.
 */
#pragma once

#include "metric/metric.h"

enum {
	PROFILE_MAX_METRICS = 2048,
	PROFILE_MAX_NODES = 2000, /* of one formula */
};

/* It owns the strings, and each but the name may be NULL. */
struct profile_metric {
	union {
		struct {
			char *name; /* with any instance, as in tma_retiring[cpu_core] */
			char *unit, *groups, *brief, *assumption;
			char *precise; /* the event that the vendor would sample for it */
			char *pmu;     /* tells the trees of a hybrid machine apart */
			char *parent;  /* in the top-down tree; with no instance */
			char *reason;  /* why it has no formula */
			char *missing; /* or else an event of its that was not sampled */
		};
		char *texts[10];
	};
	double scale;
	struct strings events; /* what the operands of these two stand for */
	struct formula formula, threshold;

	bool is_node; /* of the top-down tree, at `level` */
	unsigned int level;
	bool shown;   /* it was asked for */
	bool in_tree; /* as a part of that tree */
};

struct profile_metrics {
	VEC(struct profile_metric);
};

/* One with all that a definition says of it, and no formula yet. */
struct profile_metric profile_metric_of(const struct metric_definition *definition,
					const char *name);

/* Sets its formula or its threshold. names[N] is the event of the Nth operand, or NULL for none. */
void profile_metric_bind(struct profile_metric *metric, struct formula *which,
			 const struct formula *formula, const char *const *names);

/* Whether it has that name, in any letter case and with or without its instance. */
bool profile_metric_is(const struct profile_metric *metric, const char *name);
/* Whether it is a percentage of all cycles or slots. */
bool metric_is_share(const struct profile_metric *metric);
void profile_metric_free(struct profile_metric *metric);

/* By its exact name; or NULL. */
struct profile_metric *profile_metrics_find(const struct profile_metrics *metrics,
					    const char *name);
/* Takes the metric, in place of any that has its name. */
struct profile_metric *profile_metrics_put(struct profile_metrics *metrics,
					   struct profile_metric metric);
/* Adds those of another run. One that the two define differently is left with only a reason. */
void profile_metrics_add(struct profile_metrics *metrics, const struct profile_metrics *more);
void profile_metrics_free(struct profile_metrics *metrics);

/* Whether the one is a part of the other in the top-down tree. */
bool profile_metric_is_part(const struct profile_metric *part, const struct profile_metric *whole);
