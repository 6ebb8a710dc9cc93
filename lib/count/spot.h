/* The counters of one PMU in one place: a CPU, a domain or a thread. Private to counters.h. */
#pragma once

#include "count/counters.h"

struct counter {
	int fd; /* or -1 */
	bool leads, refused;
	const char *trouble;  /* why it is refused or dead */
	struct reading last;  /* as the kernel last gave it */
	struct reading fresh; /* since the last counters_collect() */
	uint64_t since;       /* when it was last looked at */
};

struct spot {
	struct count_place place;
	int cpu;              /* where it is open now, or -1 to follow a thread */
	struct cpuset *cpus;  /* those that an uncore domain stands for, or NULL */
	bool live;            /* false while its CPUs are offline */
	bool repeats_package; /* an earlier spot has its package's .per-pkg events */
	uint64_t died;
	struct counter *counters; /* each group's members in turn, then the bank's clock */
};

/* The groups that are opened in the same places. */
struct bank {
	const struct pmu *pmu;
	bool cpu_wide;
	/*
	 * A task on one kind of a hybrid machine's CPUs. Its events' enabled time includes time on
	 * the other kinds, so each spot has a software clock that runs only while the task is
	 * there.
	 */
	bool has_clock;
	bool has_per_pkg;
	struct indexes groups;
	size_t width; /* counters in each spot */
	struct {
		VEC(struct spot);
	} spots;
};

/* An event that the kernel does not support is marked, and is not an error. */
struct error *spot_open(const struct counters *counters, const struct bank *bank,
			struct spot *spot);
/* Sends PERF_EVENT_IOC_ENABLE or PERF_EVENT_IOC_DISABLE to each group. */
struct error *spot_switch(const struct bank *bank, struct spot *spot, unsigned long request);

/*
 * Brings `fresh` up to date. With a `disturbance`, wall time that the kernel did not count as
 * enabled becomes a gap, with that as its reason.
 */
struct error *spot_read(const struct bank *bank, struct spot *spot, const char *disturbance);

/* Whether its times have stopped for good, as after a CPU has been offline, and since when. */
bool spot_is_frozen(const struct bank *bank, const struct spot *spot, uint64_t *when);
void spot_close(const struct bank *bank, struct spot *spot);

/* Gives the bank a spot, not yet open, for each place that the target asks for. */
struct error *bank_lay_out(struct counters *counters, struct bank *bank);
/* Follows CPUs that have come or gone since. */
struct error *bank_follow(struct counters *counters, struct bank *bank);
/* Notes a gap that lasted from the spot's death until now. */
void bank_note_gap(const struct counters *counters, const struct bank *bank,
		   const struct spot *spot);
