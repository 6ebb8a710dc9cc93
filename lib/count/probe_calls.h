/*
 * One thread's calls, from its hits of the probes. They go into the table that the agent would have
 * written (agent/region_protocol.h), by the same rules (agent/function_protocol.h).
 */
#pragma once

#include "count/agent_observe.h"
#include "function/probe_sets.h"

/* How a thread's samples make up a record's words. */
struct probe_layout {
	const struct region_config *config;
	/*
	 * The group that is never off its PMU, and so sees every hit. It is one past the plan's
	 * groups if those are all the core's.
	 */
	uint32_t steady;
	bool counts_faults[REGION_WORDS];
	struct agent_observer *observer; /* NULL if no span is wanted */
	struct region_tree *tree;
};

/* The latest that is known of a thread's counters. */
struct probe_reading {
	uint64_t words[REGION_WORDS]; /* each group has its WORD_RUNNING and its values */
	uint64_t cpu_ns;
	uint64_t fresh;   /* a bit for each group that was read at this moment */
	uint64_t rotated; /* and for each that has ever been off its PMU */
};

struct probe_calls {
	const struct probe_layout *layout;
	struct region_table table;
	char *memory;       /* the table's */
	struct intern keys; /* of its records, from REGION_FIRST on */
	struct {
		VEC(struct open_call);
	} stack;
	struct {
		VEC(struct counted_call);
	} counted;       /* those on the stack that are no reentries */
	uint64_t *least; /* if the caller sets it, the least of each word in any call */
};

/* Gives 0 or an errno. Close it in either case. */
int probe_calls_open(struct probe_calls *calls, const struct probe_layout *layout);
void probe_calls_close(struct probe_calls *calls);

/* For each reading, before the hit that it is of. */
void probe_calls_note(struct probe_calls *calls, const struct probe_reading *now);
void probe_calls_hit(struct probe_calls *calls, const struct uprobe *probe, const uint64_t *regs,
		     const struct probe_reading *now);
/* The thread is about to take a page fault that is the probes' own. */
void probe_calls_excuse_fault(struct probe_calls *calls);
/* Ends the open calls with their counts; or if `now` is NULL, as strays. */
void probe_calls_end_all(struct probe_calls *calls, const struct probe_reading *now);

struct probe_totals_request {
	const struct probe_reading *now;
	uint64_t born;        /* as a WORD_TIME */
	const uint64_t *cost; /* the words of one call */
	bool adds_open, is_final;
};

struct thread_totals probe_calls_totals(struct probe_calls *calls,
					struct probe_totals_request request);
/* The innermost open call's region, or NULL. */
const struct region *probe_calls_innermost(struct probe_calls *calls);
