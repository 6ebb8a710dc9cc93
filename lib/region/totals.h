/* The tables of one run's threads, added up. */
#pragma once

#include "region/region.h"

/* One region in one thread, or in all. Its time and gaps are in nanoseconds. */
struct region_sum {
	const struct region *region; /* NULL for the whole of the threads, without their pauses */
	uint32_t tid;                /* 0 unless threads are kept apart */
	uint64_t calls;
	uint64_t inner_calls; /* of all the regions inside it */
	uint64_t *words;
	/* Of the whole: the threads that saved no final totals, and for how long they were seen. */
	uint64_t unfinished, unfinished_ns;
};

/* Set the first three members, and zero the rest. */
struct region_totals {
	struct region_tree *tree;
	const struct region_config *config;
	uint64_t ticks_per_second; /* of the tables' clock */

	struct {
		VEC(struct region_sum);
	} sums; /* a region's comes after its parent's */
	struct intern sum_numbers;

	uint64_t paused[REGION_WORDS]; /* what the threads counted while paused */
	/* The least that an empty region counted, and what it added to the region around it. */
	uint64_t inside_cost[REGION_WORDS], pair_cost[REGION_WORDS];
	bool has_cost;

	size_t threads, fell_back, damaged; /* tables */
	const struct region *left_open;     /* one that a thread never ended, or NULL */
	size_t left_open_count;
};

/* Reads the table at that place in a file. Those with the same `tid` are added together. */
void region_totals_add(struct region_totals *totals, int fd, uint64_t offset, uint32_t tid);
/* How much of a sum's word is estimated to be the work of the calls themselves. */
double region_totals_cost(const struct region_totals *totals, const struct region_sum *sum,
			  uint32_t word);
void region_totals_free(struct region_totals *totals);
