/*
 * Wall-clock profiles, in which every moment of a thread's life goes to one stack. Time off the CPU
 * goes to the stack with which the thread left it, under a leaf that marks it as blocked or
 * preempted. Time on the CPU goes to the thread's next sample.
 *
 * A thread is blocked until it is woken, and from then on only lacks a CPU. Its blocked time is
 * split by what its waker was doing meanwhile, and each part gets that as its cause (profile.h).
 */
#pragma once

#include "profile/causes.h"
#include "profile/naming_frames.h"

/*
 * Python's frames replace the interpreter's own, so a stack does not show take_gil(). It is known
 * by this call, which the interpreter makes for nothing else.
 */
#define PYTHON_GIL_CALL "pthread_cond_timedwait"

/* Some of a thread's time, for one stack. */
struct wall_charge {
	struct sink_sample sample; /* its thread, CPU, time and weight */
	const uint32_t *frames;
	size_t depth;
	uint64_t count; /* of samples */

	/* Only a wait has these. It starts at the sample's time, and one of its parts counts it. */
	uint64_t length_ns;
	uint32_t cause;
	bool counts_wait;
};

struct wall;

/* For a clock that is sampled every `period_ns`. The processes and the causes must outlive it. */
struct wall *wall_new(uint64_t period_ns, struct processes *processes, struct causes *causes,
		      void (*charge)(void *arg, const struct wall_charge *charge), void *arg);
void wall_free(struct wall *wall);

/* Only the time between these two counts. At first all does. */
void wall_set_span(struct wall *wall, uint64_t from_ns, uint64_t to_ns);

void wall_change(struct wall *wall, const struct sink_change *change);
void wall_add(struct wall *wall, const struct sink_sample *sample, const uint32_t *frames,
	      size_t depth);

/* Whether the sample's `wakee` is yet to be woken. Two events may tell of one waking. */
bool wall_awaits(const struct wall *wall, const struct sink_sample *sample);
/* Says that it is woken, from that step of the causes. */
void wall_wake(struct wall *wall, const struct sink_sample *sample, uint32_t step);

/* Charges all the time up to `now_ns` that is still waiting for a sample or a change. */
void wall_flush(struct wall *wall, uint64_t now_ns);

/* Call it after a flush, and before the causes are cleared. */
void wall_forget(struct wall *wall);

/* Those of the stacks that it keeps for time that is yet to be charged. */
struct held_frames wall_frames(const struct wall *wall);

/* The threads' time on the CPU so far. */
uint64_t wall_running_ns(const struct wall *wall);

/*
 * For a stack whose leaf is a mark, given the location of each of its other frames: puts the mark's
 * in place, and gives its index. The stack then starts there.
 */
size_t wall_name_mark(struct profile *profile, const struct frame_use *uses, const uint32_t *frames,
		      size_t depth, uint32_t *locations);
