/*
 * A model describes one kind of PMU: which counters and shared registers each event needs. With it
 * the planner can name the resource that two events fight over, and plan for a machine that is not
 * here. Models are data and a few callbacks, and all are compiled on every host. A PMU that has
 * none is planned by asking the kernel instead.
 */
#pragma once

#include "plan/rules.h"
#include "pmu/event.h"

/* The event that a dependant counts beside, and that a plan adds if it must. */
struct companion {
	uint64_t (*config)(const struct event *dependant);
	const char *name;   /* in sysfs, or NULL */
	const char *reason; /* why it is needed */
	bool counts_only;   /* its dependants have no counter of their own, and cannot interrupt */
};

struct model {
	struct pmu_spec spec;
	/* Whether a machine's PMU is this one. If NULL, it is if it has the name and formats. */
	bool (*matches)(const struct model *model, const struct pmu *pmu);
	const struct rules *rules;
	const char *const *lanes; /* the rows of a plan's grid; NULL-ended */
	bool counts_only;         /* CPU-wide, with no sampling and no filter by privilege */
	const void *data;

	/* ERROR_UNSUPPORTED for a sound event that it cannot count. Other errors are refusals. */
	struct error *(*demand)(const struct model *model, const struct event *event, bool per_task,
				struct demand *demand);
	/* The rest may be NULL. The lane is then the counter. */
	size_t (*lane)(const struct event *event);
	const struct companion *companion;
	/* The raw code of one of a demand's encodings. Needed if that sets `automatic`. */
	uint64_t (*recode)(const struct model *model, const struct event *event, bool per_task,
			   size_t encoding);
	/* The counters that this machine lacks, or keeps for itself. It may set a note on them. */
	uint32_t (*unavailable)(const struct model *model, const struct pmu *pmu,
				const char **note);
	/* A warning for the caller to free, or NULL. */
	char *(*caution)(const struct event *event);
};

/* NULL-ended. */
extern const struct pmu_spec *const model_specs[];

/* The first model that the PMU matches, or NULL. It may load the PMU. */
const struct model *model_find(const struct pmu *pmu);

/* A model that has only rules which trial runs could not find, to go with them; or NULL. */
const struct model *model_find_partial(const struct pmu *pmu);

/* Whether the PMU has the model's first two formats. */
bool model_has_formats(const struct model *model, const struct pmu *pmu);

/* What the event takes of its PMU, or why the PMU would refuse it. */
struct error *model_demand(const struct model *model, const struct event *event, bool per_task,
			   struct demand *demand);

/* What the event needs in its group, or NULL. */
const struct companion *model_companion_of(const struct event *event);

/* An error if the event's PMU is known not to sample. */
struct error *model_check_sampling(const struct event *event);

/*
 * Raw POWER codes, each with a PMC of its own in bits 16-19, for events that are to form one EBB
 * group in this order. The first gets one of PMC1-4, where the agent is fastest, unless the others
 * need them all. The EBB bit is left to the caller.
 */
struct error *model_assign_pmcs(const struct event *events, size_t count, uint64_t *codes);

/* An L2 event's place in the grid; false for any other PMU, for cycles and for a bad config. */
bool model_grid_cell(const struct pmu *pmu, uint64_t config, unsigned int *column,
		     unsigned int *code);
