/* Processes, threads and cgroups that exist already. These are always the running kernel's. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

#include <stdint.h>
#include <sys/types.h>

struct task_id {
	pid_t id;
	bool whole_process;
};

struct task_ids {
	VEC(struct task_id);
};

struct target_thread {
	pid_t pid; /* what it was asked for by: its process, or with -t the thread itself */
	pid_t tid;
	char name[16];
};

struct target_threads {
	VEC(struct target_thread); /* each once */
};

static inline void target_threads_free(struct target_threads *threads)
{
	vec_free(threads);
}

struct task_time {
	uint64_t user_ns, system_ns;
};

struct task_state {
	char name[sizeof(((struct target_thread *)0)->name)];
	bool ended, stopped;
	bool exiting;     /* or ended */
	bool runnable;    /* it runs, or is ready to */
	bool busy;        /* runnable, or in an uninterruptible sleep */
	bool has_run;     /* it is known to have been on a CPU */
	bool only_forked; /* it has run no other program since its fork */
	pid_t parent;
	uint64_t threads;  /* of its process */
	uint64_t start_ns; /* since the boot */
	uint32_t cpu;      /* on which it runs, waits for its turn, or last ran */
	struct task_time own_time;
	struct task_time reaped_time; /* of the children that a process has waited for */
};

/*
 * `id` is the thread or its process. With a `tid` of 0, the times are those of the whole process.
 * Gives 0, ESRCH if it is gone, or another errno.
 */
int task_read(pid_t id, pid_t tid, struct task_state *state);
/* A blocked thread's user registers. It is not disturbed, but we need the right to trace it. */
bool task_read_blocked(pid_t tid, uint64_t *sp, uint64_t *pc);
/* The id of the thread's process, or its own if that cannot be read. */
pid_t task_process(pid_t tid);

/* Whether we are in another PID namespace than the first, and so cannot see every task. */
bool tasks_are_in_namespace(void);

/* Whether a process's first thread is known not to have begun to exit. */
bool task_is_short_of_exit(pid_t pid);
/* Whether it is known to be neither stopped nor ended. */
bool task_is_going_on(pid_t pid);

struct process_link {
	pid_t parent, pid;
	uint64_t start_ns;
};

/* Every running process, in order of parent. Not every kernel lists a process's children. */
struct process_tree {
	VEC(struct process_link);
};

struct process_tree process_tree_read(void);
void process_tree_free(struct process_tree *tree);

#define process_tree_each_child(child, tree, id) \
	for (const struct process_link *child = process_tree_next(tree, NULL, id); child; \
	     (child) = process_tree_next(tree, child, id))
const struct process_link *process_tree_next(const struct process_tree *tree,
					     const struct process_link *previous, pid_t parent);

struct pids {
	VEC(pid_t);
};

/* Its children, theirs and so on. */
struct pids tasks_descendants(pid_t pid);
/* Sends a signal to a process and to all of those. */
void tasks_signal_family(pid_t pid, int number);

/* Opens a cgroup's folder, named from the top of the hierarchy or by its full path. */
struct error *cgroup_open(const char *name, int *fd);
