/*
 * Gives each thread of a running family one whole set of events, without stopping any.
 *
 * A task that starts meanwhile inherits what its creator has at that instant: nothing, a part or
 * all. It needs events of its own in the first case, and would count twice with them in the last.
 * /proc does not tell which it was, and nor does the kernel's record of the fork, which comes
 * later.
 *
 * So the family is listed again. If a newcomer has appeared, the events of those that may have
 * created it are closed, which takes the copies from their heirs too. They are opened anew between
 * two marks: events that are inherited like the rest, and write a record when their task first gets
 * a CPU. An heir with the second mark has everything, and a task with neither has nothing. If one
 * has only the first, its creator is done over. This goes on until every newcomer has everything.
 */
#pragma once

#include "perf/group.h"
#include "target/family.h"

/* Threads are numbered from 0 as they first come. After close(), one may come again. */
struct attach_calls {
	/* A thread that has just ended is no error. */
	struct error *(*open)(void *arg, size_t number, const struct target_thread *thread);
	void (*close)(void *arg, size_t number);
	void *arg;
};

/* A zeroed one is empty. The threads that open() is given last as long as it does. */
struct attachment {
	VEC(struct event_owner *);
	struct intern tids; /* numbered as the owners are */
};

/* `threads` is the family's latest listing. Without `inherits`, no others are looked for. */
struct error *attach_family(struct attachment *attachment, struct task_family *family,
			    const struct target_threads *threads, bool inherits,
			    const struct attach_calls *calls, struct strings *warnings);
void attachment_free(struct attachment *attachment);

/* Waits a moment, until a fork that any of them may be in the middle of would show in /proc. */
void attach_await_forks(const struct target_threads *threads);
