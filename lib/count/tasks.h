/* Processes, threads and cgroups that exist already. These are always the running kernel's. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

#include <sys/types.h>

struct thread {
	pid_t tid;
	char name[16];
};

/* A zeroed one is empty. */
struct tasks {
	struct {
		VEC(struct thread);
	} threads; /* each once */
	struct {
		VEC(struct task_watch);
	} watches;
};

/* Adds one thread, or every thread of its process. */
struct error *tasks_add(struct tasks *tasks, pid_t id, bool whole_process);
/* Whether any of what was added still runs. */
bool tasks_alive(struct tasks *tasks);
void tasks_free(struct tasks *tasks);

/* Opens a cgroup's folder, named from the top of the hierarchy or by its full path. */
struct error *cgroup_open(const char *name, int *fd);
