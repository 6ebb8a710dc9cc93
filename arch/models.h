/* The PMUs that pmutool has a description of. */
#pragma once

#include "plan/rules.h"
#include "pmu/event.h"

struct model {
	struct pmu_spec spec; /* a PMU is this one if it has its name and first two formats */
	const struct rules *rules;
	const char *const *lanes; /* the rows of a plan's grid; NULL-ended */
	bool counts_only;         /* CPU-wide, with no sampling and no filter by privilege */
	const void *data;

	/* ERROR_UNSUPPORTED for a sound event that it cannot count. Other errors are refusals. */
	struct error *(*demand)(const struct model *model, const struct event *event, bool per_task,
				struct demand *demand);
	/* The rest may be NULL. The lane is then the counter. */
	size_t (*lane)(const struct event *event);
	/* The config of the event to add for a dependant. */
	uint64_t (*companion)(const struct event *event);
	/* A warning for the caller to free, or NULL. */
	char *(*caution)(const struct event *event);
};

/* NULL-ended. */
extern const struct pmu_spec *const model_specs[];

/* The PMU's description, or NULL. Loads the PMU if its name is one that a model has. */
const struct model *model_find(const struct pmu *pmu);

/* What the event takes of its PMU, or why the PMU would refuse it, after "NAME: ". */
struct error *model_demand(const struct model *model, const struct event *event, bool per_task,
			   struct demand *demand);

/* An error if the event's PMU is known not to sample. */
struct error *model_check_sampling(const struct event *event);

/*
 * Raw POWER codes, each with a PMC of its own in bits 16-19, for events that are to form one EBB
 * group in this order. The first gets one of PMC1-4. The EBB bit is left to the caller.
 */
struct error *model_assign_pmcs(const struct event *events, size_t count, uint64_t *codes);

/* An L2 event's place in the grid; false for any other PMU, for cycles and for a bad config. */
bool model_grid_cell(const struct pmu *pmu, uint64_t config, unsigned int *column,
		     unsigned int *code);
