/*
 * Where a stack of a wall-clock profile waits, or wakes another, in the program's own terms. For
 * main > lookup > pthread_mutex_lock > futex_wait, the point is `lookup` and the call is
 * pthread_mutex_lock. What kind of wait it is, is judged by the names on the stack.
 */
#pragma once

#include "query/breakdown.h"

enum wait_state {
	POINT_RUNNING,
	POINT_BLOCKED,
	POINT_READY,
	POINT_RESUMED, /* only in a cause, and points_cause() leaves it out */
};

/* How a wait ended. */
enum wait_ending {
	ENDED_UNKNOWN,
	ENDED_NEVER, /* it lasted as long as the profile, or its process */
	ENDED_THREAD,
	ENDED_EXIT,    /* a thread woke it by ending */
	ENDED_OUTSIDE, /* the network, or another device */
	ENDED_TIMER,
	ENDED_DISK,
	WAIT_ENDINGS,
};

#define POINT_UNKNOWN "[unknown]"

struct wait_point {
	/* Equal names have one address. A waker that is not a function has one like "[timer]". */
	const char *name;
	const char *call; /* or NULL */
	uint32_t module;
	uint32_t path; /* the point's function and its callers */
	uint32_t site; /* the same with the call */
	enum wait_state state;
	enum wait_ending ending; /* of the wait that it ends, if it is a waker's */
	bool is_lock, is_disk, is_sleep, is_event_loop, is_scheduler;
	bool is_signal, ends_process; /* that is how it wakes */
	bool in_kernel;               /* it has no user code */
	bool is_cut;
};

struct wait_points;

/* Whether the query is weighed by wall-clock time, and is no comparison. */
bool waits_apply(const struct query *query);

struct wait_points *points_new(const struct query *query, bool inlined);
void points_freep(struct wait_points **pointer);

/* These last as long as the points do. An even step of a cause is a waker's. */
const struct wait_point *points_of_sample(struct wait_points *points,
					  const struct profile_sample *sample);
const struct wait_point *points_of_step(struct wait_points *points, uint32_t number, bool is_waker);

/* A sample's cause, with the steps that would only mislead left out. */
struct wait_steps {
	size_t count;
	uint32_t at[PROFILE_MAX_STEPS];
};

struct wait_steps points_cause(struct wait_points *points, const struct profile_sample *sample);

/* The names on a path, the innermost first. */
const char *const *points_path(const struct wait_points *points, uint32_t path, size_t *depth);

/* Numbers the threads from 0, by their labels or by those of a waker's step. */
uint32_t points_thread(struct wait_points *points, uint32_t labels);
uint32_t points_waker(struct wait_points *points, uint32_t step);
