/*
 * The measured command:
 *
 *	signals_hold(); workload_fork(); open events on .pid; workload_release();
 *	while (workload.running) workload_wait();
 */
#pragma once

#include "count/signals.h"

#include <poll.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/types.h>

#define WORKLOAD_FOREVER UINT64_MAX

/* A zeroed one has no command, and may still be waited on. It must not move once forked. */
struct workload {
	pid_t pid;
	bool running;        /* forked and not yet reaped */
	int status;          /* once it has ended: its own, 128+N, 126 or 127 */
	int signal;          /* the one that ended it, or 0 */
	struct rusage usage; /* once it has ended */
	bool with_family;    /* the caller may set it: signals then reach its descendants too */

	const char *name;
	bool held;
	int gate;
	struct undo undo;
};

/*
 * Forks a child that waits before its exec, with the signal state and limits that pmutool started
 * with. argv must outlive the workload. A NULL envp is our own environment.
 */
struct error *workload_fork(struct workload *workload, const struct signals *signals,
			    char *const argv[], char *const envp[]);

/* Lets it exec. If that fails, the child has been reaped and `status` is 126 or 127. */
struct error *workload_release(struct workload *workload);

/*
 * Sleeps once: until a signal comes, the command ends, one of `fds` is ready or CLOCK_MONOTONIC
 * reaches `deadline`. Passes signals on to the command, and reaps it if it has ended.
 */
struct error *workload_wait(struct workload *workload, struct signals *signals, struct pollfd *fds,
			    size_t count, uint64_t deadline);

/* Does nothing once the command has ended. */
void workload_signal(const struct workload *workload, int number);

/* Kills and reaps the command if it is still there. Suits scoped(). */
void workload_close(struct workload *workload);
