/* All the threads of one region together, in one round. */
#pragma once

#include "region/overlap.h"
#include "region/totals.h"

/* A zeroed one is empty. */
struct region_crowd {
	uint64_t threads;
	uint64_t callers, calls_ns; /* those that are more than OpenMP's workers, and their time */
	uint64_t *sums, *ended;     /* of the threads' words, as in struct region_total */
	struct region_overlap overlap;
	bool has_unlogged, was_reset;
	bool workers_ran_alone; /* perhaps: their first thread paused, or was cut off */
	double watched_ns, others_ns, stale_ns;
};

/* What one thread's total has gained. */
struct crowd_news {
	const uint64_t *words, *ended;
	uint64_t calls_ns;
	bool is_new, is_new_caller;
};

void region_crowd_add(struct region_crowd *crowd, const struct region_config *config,
		      const struct region_total *total, struct crowd_news news);
/* Once for each thread, when it has ended. */
void region_crowd_add_watch(struct region_crowd *crowd, const struct region_total *total);

/* What the threads saw of a shared word between them: for certain, and in all. */
struct crowd_count {
	uint64_t certain, all;
};

/* `first` is the first word of its group, or WORD_TIME. The overlap must be settled. */
struct crowd_count region_crowd_count(const struct region_crowd *crowd, uint32_t first,
				      uint32_t word);
/* Whether threads that were not inside used the CPU meanwhile, besides so many OpenMP workers. */
bool region_crowd_had_strangers(const struct region_crowd *crowd, uint64_t workers);
void region_crowd_free(struct region_crowd *crowd);
