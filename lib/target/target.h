/*
 * What is measured, and for how long.
 *
 * A target is a command that pmutool starts, tasks that are already running, or whole CPUs, perhaps
 * only while a cgroup runs on them. Given with tasks or CPUs, a command only sets the length of the
 * run. The target also takes over the signals, so that none ends pmutool before it has reported.
 * Counting, sampling and watching all use it in the same way:
 *
 *	target_open()
 *	for each run:
 *		target_prepare(); open events on .threads or .cpus, or target_attach();
 *		target_release();
 *		target_follow(); stop the events; target_end();
 *	target_close()
 */
#pragma once

#include "base/cpuset.h"
#include "target/attach.h"
#include "target/signals.h"
#include "target/workload.h"

#include <poll.h>

#define TARGET_FOREVER UINT64_MAX

enum target_scope {
	SCOPE_CPUS,    /* whole CPUs */
	SCOPE_COMMAND, /* the command and all that it starts */
	SCOPE_TASKS,   /* running tasks and all that they start */
};

/* What the user asked for. A zeroed one is every CPU, until a signal comes. */
struct target_request {
	char **command; /* or NULL */
	struct task_ids tasks;
	bool descendants; /* of the processes among those */
	bool all_cpus, has_cpus;
	struct cpuset cpus;
	struct strings cgroups;
	bool no_inherit;
	/*
	 * The run lasts until the command chooses to end, and signals go to it alone. Otherwise
	 * SIGTERM and SIGHUP end the run at once, and signals reach its descendants too.
	 */
	bool patient;
};

enum target_scope target_scope(const struct target_request *request);
/* Such as "'make all'" or "process id '12,34'", in perf's words. The caller frees it. */
char *target_describe(const struct target_request *request);
/* The command's words with spaces between. The caller frees it. */
char *target_command_line(const struct target_request *request);
void target_request_free(struct target_request *request);

/* A zeroed one is closed. It must not move, and its members are only for reading. */
struct target {
	const struct target_request *request;
	enum target_scope scope;
	const struct cpuset *cpus; /* or NULL for all */
	struct {
		VEC(int);
	} cgroups; /* a descriptor for each of the request's, or -1 for "" */
	struct signals signals;
	struct strings warnings; /* for the user to see; it only grows */

	/* Of the current run. */
	struct workload command;
	struct target_threads threads; /* the command's one, or the tasks'; none for CPUs */
	struct task_family family;
	struct attachment attachment;
	int status;    /* to exit with, once the run has ended or failed to start */
	char *failure; /* how the command fell short of a normal end with status 0, or NULL */
};

/* What is done while the target runs. step() may change all of it. */
struct target_watcher {
	struct pollfd *fds;
	size_t fd_count;
	uint64_t deadline; /* on CLOCK_MONOTONIC, or TARGET_FOREVER */
	bool done;         /* ends the run */
	bool steps_often; /* so that to ask each time whether the tasks still run would cost much */
	/* Called at the deadline, when one of `fds` is ready, and perhaps at other times. */
	struct error *(*step)(void *arg);
	/* Called first when a CPU may have come or gone, unless it is NULL. */
	struct error *(*cpus_changed)(void *arg);
	void *arg;
};

/* The request must outlive it. Close it whether or not this succeeds. */
struct error *target_open(struct target *target, const struct target_request *request);
void target_close(struct target *target);

/*
 * Finds the tasks' threads, and forks the command, which waits before its exec. A NULL environment
 * is our own.
 */
struct error *target_prepare(struct target *target, char *const environment[]);
/* For running tasks: has events opened on each thread that does not inherit them. */
struct error *target_attach(struct target *target, const struct attach_calls *calls);
/* Lets the command exec. If it cannot, `status` is 126 or 127. */
struct error *target_release(struct target *target);
/* Waits until the command or the tasks end, a signal ends the run, or the watcher does or fails. */
struct error *target_follow(struct target *target, struct target_watcher *watcher);
/* Ends the command, if need be with SIGTERM and then SIGKILL, and sets `status`. */
struct error *target_end(struct target *target);
/*
 * Ends a command in the same way once its parent has been killed. Its id may by then be another
 * process's, so give the `start_ns` that task_read() gave earlier.
 */
void target_end_orphan(pid_t pid, uint64_t start_ns);

/* Runs a shell command to its end, between two runs. */
struct error *target_run_script(struct target *target, const char *script, int *status);
/* The signal that has asked pmutool to stop, or 0. Call it between runs. */
int target_interrupted(struct target *target);
