/* What one thread has counted so far, from its table. */
#pragma once

#include "agent/protocol.h"
#include "base/distribution.h"
#include "region/region.h"

/* One record's. Times and gaps are in nanoseconds. */
struct region_total {
	const struct region *region; /* NULL for the records that open a table */
	uint64_t calls;              /* that the program made */
	uint64_t pairs, inner_pairs; /* of a begin and an end: its own, and those inside it */
	uint64_t *ended;             /* the words of the calls that have ended */
	uint64_t *words;             /* the same with the open one, in a live table */
	uint64_t joined_ns;       /* its time as an OpenMP worker; UINT64_MAX during such a block */
	bool has_unlogged;        /* short calls, which may have met another thread's */
	bool froze;               /* see REGION_FROZE */
	bool overlaps, was_reset; /* see REGION_OVERLAPS and REGION_RESET */
	bool is_spare;            /* see REGION_SPARE */
	bool was_paused;
	bool is_out_of_step; /* its OpenMP workers were counted at other times than it was */
	uint64_t missed_ns, watched_ns, others_ns; /* as in struct region_record */

	int function; /* its number, or -1 for a marked region */
	bool has_leaves, has_strays;
	struct distribution durations; /* of a function's calls that have ended */

	/* While its call is open, and was not held: the readings at its begin and now. */
	struct region_range *open;
	struct region_record *record; /* a copy, if it was open when it was read */
};

/* A zeroed one is empty. */
struct thread_totals {
	VEC(struct region_total); /* for each record; the root's is the whole thread's */
	bool finished, fell_back, damaged;
	bool had_no_counters;           /* while it measured the cost of its calls */
	bool is_current;                /* its counters were read just now */
	const struct region *left_open; /* one that it never ended, or NULL */
	int denied;                     /* why its counters could not be read from outside, or 0 */
};

enum totals_kind {
	TOTALS_FINAL,
	TOTALS_SO_FAR,       /* with the calls that are still open */
	TOTALS_WHOLE_SO_FAR, /* only the life and the root */
};

/* `pid` is the thread's process. */
struct thread_totals thread_totals_read(const struct region_config *config,
					struct region_tree *tree, int fd, uint64_t offset,
					pid_t pid, enum totals_kind kind);
void thread_totals_free(struct thread_totals *totals);

/* The calls that have ended since `given`, which is then brought up to date. */
struct distribution region_durations_since(const struct distribution *now,
					   struct distribution *given);

/* The least that an empty region counted, and what it added to the region around it. */
struct region_costs {
	uint64_t inside[REGION_WORDS], pair[REGION_WORDS];
	bool known;
};

/* Keeps those of the thread whose calls were quickest. */
void region_costs_update(struct region_costs *costs, const struct thread_totals *totals,
			 uint32_t words);
/* How much of a total's time is estimated to be that of the calls themselves. */
double region_costs_time(const struct region_costs *costs, const struct region_total *total);
