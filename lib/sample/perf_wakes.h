/*
 * Who wakes the target's threads, for --wall. The tracepoint sched:sched_waking fires in the waker,
 * which may be any thread on the machine or an interrupt. So it is opened on every CPU, with a
 * filter in the kernel that passes only the target's thread ids. Nothing else is sampled.
 *
 * A filter cannot be changed, so new threads need new events, and those come a moment late. To
 * bridge that, the tracepoint is also opened on the target's own threads, and new ones inherit it.
 * A waking between two of the target's threads is then sampled twice. To limit that cost, these
 * events skip the threads that were there when we attached, and are stopped after many wakings with
 * no new thread.
 */
#pragma once

#include "perf/group.h"
#include "symbol/procfs.h"

struct sampler;

/* The events for some of the threads. */
struct wakes_batch {
	struct procfs_ids tids;                /* in order */
	struct perf_groups wakers, interrupts; /* one for each CPU */
};

/* A zeroed one finds no waker. */
struct perf_wakes {
	VEC(struct wakes_batch);
	uint64_t id;       /* of the tracepoint, or 0 if it cannot be used */
	size_t tid_offset; /* of the woken thread's id in its record */
	/*
	 * In a PID namespace that id is not ours, so there is no filter and there are no batches.
	 * This is then sched:sched_switch, whose samples have both ids of a thread. Otherwise 0.
	 */
	uint64_t switch_id;
	bool by_id;                 /* there are to be batches */
	bool own_are_off;           /* the events on the target itself */
	char *own_filter;           /* for those, or NULL */
	struct error *lack;         /* why some wakers or all are unknown, or NULL */
	uint64_t due_ns;            /* when events may next be opened */
	uint64_t born_ns, swept_ns; /* when threads were last added, and ended ones taken out */
};

/* Finds out what the kernel allows. */
void perf_wakes_choose(struct sampler *sampler);

/* Adds the threads that the tracker has met since the last call. Gives whether there were any. */
bool perf_wakes_step(struct sampler *sampler);

/* For when the events' attributes have changed, or a CPU has come back. */
void perf_wakes_reopen(const struct sampler *sampler);

void perf_wakes_close(struct perf_wakes *wakes);
void perf_wakes_free(struct perf_wakes *wakes);
