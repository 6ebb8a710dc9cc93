/*
 * A profile's timeline, summed for reading. Its slices are joined into a few equal steps, from the
 * first sample to the last. A thread's strip is its weight in each step. A phase is a run of steps
 * in which the same function has the most samples of its own. In a wall-clock profile, idle threads
 * would always have the most, so waits can lead a phase only while nearly nothing runs.
 */
#pragma once

#include "query/breakdown.h"

struct activity_steps {
	uint64_t from_ns, step_ns;
	size_t count;
};

/* At most `most` steps, and fewer if the samples are so few that they would leave gaps. */
struct activity_steps activity_divide(const struct query *query, size_t most);

static inline uint64_t activity_time(struct activity_steps steps, size_t step)
{
	return steps.from_ns + step * steps.step_ns;
}

static inline size_t activity_step(struct activity_steps steps, const struct timeline *timeline,
				   const struct timeline_entry *entry)
{
	return (entry->slice * timeline->slice_ns - steps.from_ns) / steps.step_ns;
}

/* Whether the sample stands for time off the CPU. */
bool activity_is_wait(const struct profile *profile, const struct profile_sample *sample);

struct activity_strip {
	struct task_key task;
	uint64_t weight, running; /* `running` leaves out a wall-clock profile's waits */
	uint64_t *steps, *waits;  /* the weight in each step, on the CPU and off it */
};

/* The busiest thread comes first. */
struct activity_strips {
	VEC(struct activity_strip);
};

struct activity_strips activity_strips(const struct query *query, struct activity_steps steps);
void activity_strips_free(struct activity_strips *strips);

enum {
	ACTIVITY_MAX_PHASES = 16
};

struct activity_phase {
	uint64_t from_ns, to_ns;
	uint64_t weight, leader_weight;
	uint32_t leader; /* a function's name, or 0 if nearly nothing ran */
};

struct activity_phases {
	size_t count;
	struct activity_phase at[ACTIVITY_MAX_PHASES];
};

struct activity_phases activity_phases(const struct query *query, bool inlined);
