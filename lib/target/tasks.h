/* Processes, threads and cgroups that exist already. These are always the running kernel's. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

#include <sys/types.h>

struct target_thread {
	pid_t pid; /* what it was asked for by: its process, or with -t the thread itself */
	pid_t tid;
	char name[16];
};

struct target_threads {
	VEC(struct target_thread); /* each once */
};

struct task_watches {
	VEC(struct task_watch);
};

/* Adds one thread, or every thread of its process, and a watch for its end. */
struct error *tasks_add(struct target_threads *threads, struct task_watches *watches, pid_t id,
			bool whole_process);
/* Whether any of the watched tasks still runs. */
bool tasks_alive(struct task_watches *watches);
void task_watches_free(struct task_watches *watches);

/* Whether a process's first thread is known not to have begun to exit. */
bool task_is_short_of_exit(pid_t pid);
/* Whether it is known to be neither stopped nor ended. */
bool task_is_going_on(pid_t pid);

struct pids {
	VEC(pid_t);
};

/* Its children, theirs and so on; none on a kernel without CONFIG_PROC_CHILDREN. */
struct pids tasks_descendants(pid_t pid);

/* Opens a cgroup's folder, named from the top of the hierarchy or by its full path. */
struct error *cgroup_open(const char *name, int *fd);
