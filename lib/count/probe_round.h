/* The threads that one round follows with probes, as they and their programs come and go. */
#pragma once

#include "count/probe_thread.h"
#include "function/probe_keeper.h"

/* It must not move. */
struct probe_round {
	/* The caller gives these. */
	struct count_context *context;
	struct prober *prober;
	int waits; /* -1 at first; once open, an epoll descriptor that says when a step is due */

	struct region_plan regions;
	struct probe_plan plan;
	struct agent_observer observer;
	struct probe_keeper keeper;
	uint64_t cost[REGION_WORDS];
	struct {
		VEC(struct followed_thread *);
	} threads;              /* that have not ended, the newest last */
	uint64_t begun, missed; /* threads */
	uint64_t lost;          /* hits */
	const struct region *left_open;
};

/* Gives the target's threads their counters, stopped. The plans must have been made. */
struct error *probe_round_open(struct probe_round *round);
struct error *probe_round_start(struct probe_round *round);
/* Does whatever is due. */
void probe_round_step(struct probe_round *round);
/* For the processes in which a library can come without a notice. */
void probe_round_look_for_libraries(struct probe_round *round);
/* Gives the sink what the running threads have counted so far. */
void probe_round_observe(struct probe_round *round);
struct error *probe_round_stop(struct probe_round *round);
/* Gives the sink the rest. */
void probe_round_finish(struct probe_round *round);
void probe_round_close(struct probe_round *round);
