/* From a record's words to an observation of each of the round's events. */
#pragma once

#include "count/region_plan.h"
#include "count/source.h"
#include "region/totals.h"

/* The kinds of event, as bits. */
enum {
	EVENTS_OF_THREAD = 1,
	EVENTS_OF_UNCORE = 2,
	EVENTS_OF_CLOCK = 4, /* duration_time and its like */
	EVENTS_ALL = 7,
};

/* A group that ran for less than the time by one part in this many had stopped. */
enum {
	STOPPED_PART = 100
};

struct agent_words {
	const struct count_context *context;
	const struct region_plan *plan;
	const uint64_t *words;
	unsigned int kinds;
	struct reading elapsed;
	const struct region_costs *costs; /* or NULL */
	const bool *groups;               /* which of the plan's have words; NULL for all */
	uint64_t unseen_ns;               /* the time of threads whose counts are missing */
	uint64_t unseen_cpu_ns;           /* the same as CPU time, at the most */
	bool froze;                       /* see REGION_FROZE */
};

/*
 * Each observation is a copy of `seen`, whose `trouble` may say why some time is unseen. A place
 * with no region gets only the agent's share.
 */
void agent_words_observe(const struct agent_words *words, struct observation seen);
/* Adds them to the context's `paused`. */
void agent_words_pause(const struct agent_words *words);
