/*
 * A thread of ours that waits on one CPU, and peeks (peek.h) at each thread that is sampled there.
 *
 * The kernel wakes it in the interrupt that takes the sample. It takes the CPU before the sampled
 * thread has run another instruction, so it reads just what the sample saw, and the thread is only
 * preempted for some microseconds, as by any other program. The scheduler owes that only to a
 * real-time thread, so each peek says whether it came at once.
 */
#pragma once

#include "sample/peek.h"
#include "sample/perf_rings.h"

enum {
	SENTRY_RUNTIMES = 1024,
	SENTRY_RINGS = 3,
};

/* What all sentries share. We change it, and they read it, with atomic operations. */
struct sentry_orders {
	const struct decoder *decoder;
	size_t full_copy; /* the most bytes of a stack in a sample, or SIZE_MAX to read no more */
	bool deep;        /* some copy has been too short */
	/* By pid, which may be another's. A process with none may have forked from the latest. */
	const struct python_runtime *runtimes[SENTRY_RUNTIMES], *latest;
	size_t bytes, most_bytes; /* of all the peeks */
	int alarm;                /* an eventfd, for when a ring or that room is half full */
};

struct sentry_peek {
	struct peek peek;
	uint64_t time_ns; /* of the sample */
	bool prompt;
	bool decoded;
	struct python_stack python;
	struct sentry_peek *next;
};

struct sentry;

/* For that CPU's rings. NULL if it cannot have a thread. */
struct sentry *sentry_start(struct sentry_orders *orders, const struct perf_ring *rings,
			    size_t count);
void sentry_stop(struct sentry *sentry);

/* Has each sample of that event wake it. */
void sentry_listen(const struct sentry *sentry, int fd);

/* The first peek that is not older than that time, or NULL. It lasts until the next call. */
struct sentry_peek *sentry_find(struct sentry *sentry, struct python_names *names,
				uint64_t time_ns);
