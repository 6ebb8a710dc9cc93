/*
 * The processes and threads that the kernel's records speak of. The records tell only of changes,
 * so what a process had before we came is read from /proc, and both go to the sink.
 *
 * /proc is read only once the records are flowing. It may then show a change whose record has yet
 * to be read, and that record merely repeats it; the other order would miss changes in between.
 */
#pragma once

#include "base/intern.h"
#include "profile/sink.h"

struct roster_thread {
	uint32_t pid;
	uint32_t births; /* how many threads we have seen to be given this id */
	bool alive, ended;
	bool sampled; /* unlike the other threads of a process in which -t chose some */
};

struct roster_process {
	bool known;    /* the sink has what there is to have of its mappings */
	bool stranger; /* and that is nothing */
	bool young;    /* we saw it start */
	size_t threads;
};

/* Set the first group of fields in a zeroed one. */
struct roster {
	struct sink *sink;
	bool attached;        /* there are processes older than the run */
	bool all_sampled;     /* whole CPUs are sampled, and so every thread that is met */
	bool inherit;         /* a sampled thread's children are sampled */
	bool wall;            /* the sink wants the threads' states */
	uint32_t stack_bytes; /* to copy from a thread that is already blocked */

	uint64_t ended_threads;
	struct intern pids, tids;
	struct {
		VEC(struct roster_process);
	} processes;
	struct {
		VEC(struct roster_thread);
	} threads;
};

/* Tells it of a command that has yet to exec. The kernel writes no record of its fork. */
void roster_begin(struct roster *roster, uint32_t pid);

/* Reads a running process's mappings and threads from /proc. */
void roster_read(struct roster *roster, uint32_t pid, uint64_t time_ns);
/* Marks a running thread as sampled, and tells the sink where it waits, if that is wanted. */
void roster_watch(struct roster *roster, uint32_t pid, uint32_t tid, uint64_t time_ns);

/* Call it before a thread's record is used. The result lasts until the next call. */
const struct roster_thread *roster_meet(struct roster *roster, uint32_t pid, uint32_t tid,
					uint64_t time_ns);

/* Whether its mappings could not be read. */
bool roster_is_stranger(struct roster *roster, uint32_t pid);

/* As in the kernel's records of forks and exits. */
struct roster_change {
	uint32_t pid, parent, tid, parent_tid;
	uint64_t time_ns;
};

void roster_fork(struct roster *roster, const struct roster_change *change);
void roster_exec(struct roster *roster, uint32_t pid, uint64_t time_ns);
/* Whether that was the last thread of its process. */
bool roster_exit(struct roster *roster, const struct roster_change *change);

/* How many processes have not been seen to end. */
size_t roster_survivors(const struct roster *roster);

static inline uint32_t roster_pid(const struct roster *roster, const struct roster_process *process)
{
	return *(const uint32_t *)roster->pids.keys.at[process - roster->processes.at].bytes;
}

void roster_free(struct roster *roster);
