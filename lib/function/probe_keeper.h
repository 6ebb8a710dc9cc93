/*
 * The keeper is a process of ours that holds a thread at the moments when it needs new probes: as
 * it starts, after an exec, and after the dynamic linker has mapped a library. It holds none at a
 * call.
 *
 * It is the threads' tracer, and passes their signals on at once. For libraries, it has a probe on
 * the linker's hook for debuggers. That probe sends its thread a SIGSTOP, the one signal that the
 * program cannot block or take, and the keeper drops it. If pmutool is killed, the keeper lets
 * every thread go, removes our events from tracefs, and ends.
 *
 * A thread can have only one tracer, and LeakSanitizer needs to be it. So a second hook makes the
 * keeper leave a process whose leak check begins.
 */
#pragma once

#include "function/probe_events.h"
#include "target/family.h"

enum keeper_news {
	KEEPER_FOUND, /* a thread that was there already. It is not held. */
	KEEPER_READY, /* all those have been found */
	KEEPER_STARTED,
	KEEPER_EXECUTED,
	KEEPER_LOADED,
	KEEPER_NO_HOOK, /* its hook could not be opened. It is not held. */
};

struct keeper_notice {
	enum keeper_news news;
	pid_t tid;
	pid_t former;   /* its id before an exec */
	int errnum;     /* why it cannot be traced, or has no hook */
	bool has_peers; /* it was found with all the other threads of its process */
};

/* A zeroed one is not running. */
struct probe_keeper {
	pid_t pid;
	int orders, notices;
};

/*
 * It follows those threads, the rest of the family, which may be empty, and all that they start.
 * This sets the events' `keeper`.
 */
struct error *probe_keeper_start(struct probe_keeper *keeper, struct probe_events *events,
				 const struct target_threads *threads, struct task_family *family);
/* Gives 1, or 0 if there is no notice yet, or -1 if the keeper has died. */
int probe_keeper_next(const struct probe_keeper *keeper, struct keeper_notice *notice, bool waits);
/* Gives the thread those hooks, and ends its hold. */
void probe_keeper_resume(const struct probe_keeper *keeper, pid_t tid, struct probe_hooks hooks,
			 bool is_held);
/* From now on, no thread is held. */
void probe_keeper_release(const struct probe_keeper *keeper);
/* Waits for its end. Close the events' descriptors first. */
void probe_keeper_close(struct probe_keeper *keeper);
