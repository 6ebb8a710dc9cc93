/* All the threads of one region together, in one round. */
#pragma once

#include "region/overlap.h"
#include "region/totals.h"

/* A zeroed one is empty. */
struct region_combined {
	uint64_t threads;
	uint64_t callers, calls_ns; /* the threads that began it themselves, and their time */
	uint64_t *sums, *ended;     /* of the threads' words, as in struct region_total */
	struct region_overlap overlap;
	bool has_unlogged, was_reset;
	bool workers_ran_alone; /* they may have, since their first thread paused or was cut off */
	double watched_ns, others_ns, stale_ns;
};

/* What one thread's total has gained. */
struct combined_gain {
	const uint64_t *words, *ended;
	uint64_t calls_ns;
	bool is_new, is_new_caller;
};

void region_combined_add(struct region_combined *combined, const struct region_config *config,
			 const struct region_total *total, struct combined_gain gain);
/* Once for each thread, when it has ended. */
void region_combined_add_watch(struct region_combined *combined, const struct region_total *total);

/* A shared word's count while any thread was inside: what the logs prove, and the best estimate. */
struct shared_count {
	uint64_t certain, all;
};

/* `first` is the first word of its group, or WORD_TIME. The overlap must be settled. */
struct shared_count region_combined_count(const struct region_combined *combined, uint32_t first,
					  uint32_t word);
/* Whether threads that were not inside used the CPU meanwhile, besides so many OpenMP workers. */
bool region_combined_left_out_threads(const struct region_combined *combined, uint64_t workers);
void region_combined_free(struct region_combined *combined);
