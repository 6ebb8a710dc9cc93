/*
 * From the threads' totals to observations. Each thread's own counts are given as they grow, and
 * the sink adds them up. What the threads share is given once for each region (region/combined.h).
 */
#pragma once

#include "count/region_plan.h"
#include "count/source.h"
#include "region/totals.h"

/* A zeroed one has not been seen. */
struct observed_thread {
	struct target_thread id;
	uint64_t number;
	struct thread_totals now;
	uint64_t seen_at; /* when its counters were last read from outside, in the round's time */
	bool saw_end;     /* that was as the round stopped */
	struct {
		VEC(struct thread_record);
	} given; /* for each of its records, what the sink has had */
};

/* Of one round. */
struct agent_observer {
	/* The caller gives these. */
	struct count_context *context;
	const struct region_plan *plan;
	struct region_tree *tree;

	uint64_t threads, unfinished, workers; /* the last are OpenMP's */
	uint64_t ebb_cpu_ns;                   /* that the threads have accounted for */
	uint64_t unseen_cpu_ns;                /* of threads that the agent did not see start */
	struct region_costs costs;
	struct {
		VEC(struct observed_region);
	} regions;              /* by their numbers */
	struct intern called;   /* the numbers of functions */
	uint64_t *uncore_given; /* the words of each of the plan's uncore groups */
};

/* False if it makes no sense. */
bool agent_observe_span(struct agent_observer *observer, const struct region *region,
			const struct agent_span *span);
/* After each drain of the spans. */
void agent_observe_settle(struct agent_observer *observer);
/* Gives the sink what the thread's `now` has gained. */
void agent_observe_thread(struct agent_observer *observer, struct observed_thread *thread,
			  bool is_final);
/* After the last thread. `missed` threads and programs had no agent. */
void agent_observe_finish(struct agent_observer *observer, uint64_t missed);
/* At the end of each interval, after the threads. */
struct error *agent_observe_shared(struct agent_observer *observer, struct slice slice);

void observed_thread_free(struct observed_thread *thread);
void agent_observer_free(struct agent_observer *observer);
