/* Asks the running kernel whether events can count together, on one CPU of one PMU. */
#pragma once

#include "perf/group.h"

enum probe_verdict {
	PROBE_RUNS,
	PROBE_REFUSED, /* at open */
	PROBE_STARVED, /* opened, and was never given its counters */
};

/* A zeroed one has ended. */
struct probe {
	const struct pmu *pmu;
	struct perf_site site;
	struct perf_site own; /* this thread */
	bool user_only;       /* for want of privilege */
	bool on_its_cpu;      /* whether this thread runs where the PMU can count it */
	bool moved;
	struct cpuset affinity; /* from before it was moved */
	struct perf_group anchor;

	bool has_opened;
	struct error *refusal; /* the latest */
	struct error *failure; /* once set, every verdict is a refusal and means nothing */
};

/*
 * `cpus` limits the choice of CPU, and may be NULL. Where privilege is lacking, the probe narrows
 * itself to this task, and then to user space.
 */
void probe_begin(struct probe *probe, const struct pmu *pmu, bool per_task,
		 const struct cpuset *cpus);
void probe_end(struct probe *probe);

/* Opens the events as one group, in order, lets it run for a moment and closes it. */
enum probe_verdict probe_try(struct probe *probe, const struct event *const *events, size_t count);

/* Whether the verdicts so far say nothing of the PMU; if so, `failure` says why. */
bool probe_is_blind(struct probe *probe);
