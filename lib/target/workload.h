/* A child process that pmutool starts, and holds before its exec. Private to target.h. */
#pragma once

#include "base/error.h"

#include <stdint.h>
#include <sys/types.h>

/* A zeroed one has no command. It must not move once forked. */
struct workload {
	pid_t pid;
	bool running;                /* forked and not yet reaped */
	int status;                  /* once it has ended: its own, 128+N, 126 or 127 */
	int signal;                  /* the one that ended it, or 0 */
	uint64_t user_ns, system_ns; /* once it has ended, with the children that it waited for */

	const char *name;
	bool held;
	int gate;
	struct undo undo;
};

/*
 * Forks a child that waits before its exec, with the signal state and limits that pmutool started
 * with. argv must outlive the workload. A NULL envp is our own environment.
 */
struct error *workload_fork(struct workload *workload, char *const argv[], char *const envp[]);

/* Lets it exec. If that fails, the child has been reaped and `status` is 126 or 127. */
struct error *workload_release(struct workload *workload);

/* Takes its status, if it has ended. */
struct error *workload_reap(struct workload *workload);

/* Signals it, and perhaps its descendants. Does nothing once it has ended. */
void workload_signal(const struct workload *workload, int number, bool with_family);

/* Kills and reaps the command if it is still there. Suits scoped(). */
void workload_close(struct workload *workload);
