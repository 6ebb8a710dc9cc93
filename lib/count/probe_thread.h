/*
 * One thread's counters under probes. Each group holds the plan's events and a clock, and then a
 * member for each set of probes. At a hit, that member writes the group's reading to the thread's
 * ring. Nothing is inherited, since before Linux 6.12 such a member cannot be.
 */
#pragma once

#include "count/probe_calls.h"

/* What the threads of a round share. */
struct probe_plan {
	struct probe_layout layout;
	const struct probe_list *probes;
	uint32_t core_groups;
};

void probe_plan_make(struct probe_plan *plan, const struct region_plan *regions);

/* The time, as a reading has it. */
uint64_t probe_clock(void);

struct probed_thread {
	const struct probe_plan *plan;
	pid_t tid;
	char name[16]; /* the latest that it has given itself, or "" */
	struct perf_groups groups;
	struct {
		VEC(struct probed_member {
			uint64_t id;
			uint32_t group;
		});
	} members; /* that write samples */
	size_t sets;
	struct probe_calls calls;
	struct probe_reading now;
	uint64_t born, died; /* by probe_clock(); the second is 0 if it is not known */

	/* The hit whose samples, one from each group, are still coming. */
	uint32_t hit; /* its probe's number, from 1; or 0 */
	uint64_t regs[PROBE_REGS];

	uint64_t hits; /* that the members which it has now are known to have had */
	uint64_t lost;
};

enum probe_start {
	PROBE_START_NOW,
	PROBE_START_AT_EXEC,
	PROBE_START_LATER,
};

/* These give 0 or an errno. Close it in either case. `others` is how many threads are open. */
int probed_thread_open(struct probed_thread *thread, const struct probe_plan *plan, pid_t tid,
		       enum probe_start start, size_t others);
int probed_thread_add_set(struct probed_thread *thread, uint64_t id);
void probed_thread_close(struct probed_thread *thread);

/* It can be read when the ring is filling, and hangs up when the thread has ended. */
int probed_thread_descriptor(const struct probed_thread *thread);
void probed_thread_drain(struct probed_thread *thread);
/*
 * Drains the ring, and gives the counters' present reading. False if some hits before that have not
 * been seen, so that the open calls may have ended.
 */
bool probed_thread_read(struct probed_thread *thread, struct probe_reading *reading);
/* The same for a thread that can hit no probe now. It updates `now` and `lost`. */
void probed_thread_settle(struct probed_thread *thread);
/* At an exec, which ends its open calls. */
void probed_thread_drop_sets(struct probed_thread *thread);

/* Fills in the words of what one call costs, as functions of our own show. */
struct error *probe_calibrate(const struct probe_plan *plan, struct prober *prober, uint64_t *cost);
