/*
 * Which of the threads that the kernel's records speak of are alive. The records tell only of
 * changes, so what a running process had before we came is read from /proc. Both go to the sink.
 *
 * /proc is read only once the records are flowing. It may then show a change whose record has yet
 * to be read, and that record merely repeats it; the other order would miss changes in between.
 */
#pragma once

#include "base/intern.h"
#include "process/sink.h"
#include "symbol/procfs.h"

struct tracker_config {
	bool attached;        /* there are processes older than the run, and /proc shows them */
	bool all_sampled;     /* whole CPUs are sampled, and so every thread that is met */
	bool inherit;         /* a sampled thread's children are sampled */
	bool wall;            /* the sink wants to know where threads already wait */
	bool with_kernel;     /* and the kernel's part of their stacks */
	uint32_t stack_bytes; /* to copy from such a thread */
	bool in_namespace;    /* ours is not the first PID namespace */
};

/* The running totals of counters at their latest samples. A zeroed one is empty. */
struct counter_totals {
	VEC(uint64_t);
	struct intern counters;
	struct indexes starts; /* of each counter's totals */
};

/* The `width` totals of a counter, which start at 0. They last until the next call. */
uint64_t *counter_totals_find(struct counter_totals *totals, uint64_t counter, size_t width);
void counter_totals_free(struct counter_totals *totals);

struct tracked_thread {
	uint32_t pid, tid;
	bool alive;
	uint8_t ended;     /* as idmap_is_over() counts it; 0 while it lives */
	bool sampled;      /* unlike the other threads of a process in which -t chose some */
	bool maps_unknown; /* its process's mappings could not be read */
	struct counter_totals totals; /* of the counters that it inherited */
};

struct tracker;

struct tracker *tracker_new(struct sink *sink, const struct tracker_config *config);
void tracker_free(struct tracker *tracker);

/* Tells it of a command that has yet to exec. The kernel writes no record of its fork. */
void tracker_begin(struct tracker *tracker, uint32_t pid);

/* Reads a running process's mappings and threads from /proc. */
void tracker_read(struct tracker *tracker, uint32_t pid, uint64_t time_ns);
/* Marks a running thread as sampled, and tells the sink where it waits, if that is wanted. */
void tracker_watch(struct tracker *tracker, uint32_t pid, uint32_t tid, uint64_t time_ns);

/* Call it before a thread's record is used. The result lasts until the next call. */
struct tracked_thread *tracker_meet(struct tracker *tracker, uint32_t pid, uint32_t tid,
				    uint64_t time_ns);

/* The same for one that woke another. It may be outside the target, and then sends no records. */
void tracker_meet_waker(struct tracker *tracker, uint32_t pid, uint32_t tid, uint64_t time_ns);

/* Whether the thread is alive and sampled. */
bool tracker_samples(const struct tracker *tracker, uint32_t tid);
/* With `wall`, the threads that have become so since the last call. The caller frees the list. */
struct procfs_ids tracker_take_newcomers(struct tracker *tracker);

/* As in the kernel's records of forks and exits. */
struct task_record {
	uint32_t pid, parent, tid, parent_tid;
	uint64_t time_ns;
};

void tracker_fork(struct tracker *tracker, const struct task_record *record);
void tracker_exec(struct tracker *tracker, uint32_t pid, uint64_t time_ns);
/* Whether that was the last thread of its process. */
bool tracker_exit(struct tracker *tracker, const struct task_record *record);

/* Ends the threads that /proc no longer shows. One that ended without events left no record. */
void tracker_end_vanished(struct tracker *tracker, uint64_t time_ns);

/* The processes that have not been seen to end, or only those of them that were seen to start. */
struct procfs_ids tracker_survivors(const struct tracker *tracker, bool only_new);
