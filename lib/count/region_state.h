/* What regions.c, which runs the agent, shares with region_observe.c. */
#pragma once

#include "count/counters.h"
#include "count/region_plan.h"
#include "count/regions.h"
#include "launch/launcher.h"
#include "region/totals.h"

struct count_regions {
	struct ring_consumer consumer;
	struct measurement *measurement;
	const struct cgroup_counters *counters; /* a command has only one set */
	char *program;
	struct region_tree tree;
	struct intern counted_numbers;
	struct {
		VEC(struct counted_region *);
	} counted;
	struct region_cost *costs; /* for each event */

	/* Of the round that is open. */
	size_t round;
	struct region_plan plan;
	struct launcher launcher;
	struct region_totals totals;
	uint64_t next_drain;
	uint64_t missed; /* threads and programs that had no agent */
	struct intern tids;
	struct {
		VEC(struct target_thread);
	} threads; /* in the order of `tids` */
};

/* Adds it if it is not there. */
struct target_thread *count_regions_thread(struct count_regions *regions, uint32_t tid);
