/*
 * The causes of waits (profile.h) while they are collected: their stacks are frames, and a waker is
 * a thread that is held. Their memory is bounded. Past half of it, a new waker loses its thread and
 * a new list is cut short; past all of it, what is new stays unknown.
 */
#pragma once

#include "process/processes.h"
#include "profile/profile.h"

#define CAUSE_UNKNOWN 1 /* the empty list */

struct cause_step {
	struct thread *thread; /* of a waker, or NULL */
	uint32_t frames[];
};

struct cause {
	uint32_t count;
	uint32_t steps[PROFILE_MAX_STEPS];
};

/* Set `most_bytes`, and zero the rest. */
struct causes {
	size_t most_bytes;
	struct intern steps, lists;
	bool abridged; /* for want of room */
	struct {
		VEC(uint32_t);
	} key;
};

/* Gives INTERN_NONE if there is no room. */
uint32_t causes_add_step(struct causes *causes, struct thread *thread, const uint32_t *frames,
			 size_t depth);
/* The list ends before any INTERN_NONE. The result is never 0. */
uint32_t causes_add(struct causes *causes, struct cause cause);

struct cause causes_at(const struct causes *causes, uint32_t number);

static inline const struct cause_step *causes_step(const struct causes *causes, uint32_t step,
						   size_t *depth)
{
	*depth = (causes->steps.keys.at[step].size - sizeof(struct cause_step)) / sizeof(uint32_t);
	return causes->steps.keys.at[step].bytes;
}

/* Leaves it empty, and ready to be added to. */
void causes_clear(struct causes *causes);
