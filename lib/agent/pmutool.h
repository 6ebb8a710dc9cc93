/*
 * For programs that are profiled by `pmutool ebb-run`, and for its --handler libraries. There is
 * nothing to link with, and a program runs as usual without pmutool. See pmutool-ebb(7).
 */
#ifndef PMUTOOL_H
#define PMUTOOL_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Later versions may add fields at the end. */
struct pmutool_sample {
	uint64_t address; /* of the instruction that the thread will go on with */
	uint64_t stack_pointer;
	uint64_t weight;        /* the events, or nanoseconds, that this sample stands for */
	const uint64_t *others; /* each later event of -e, counted since the previous sample */
	uint32_t other_count;
	uint32_t thread; /* as from gettid() */
};

/*
 * A --handler library defines this. It interrupts the sampled thread anywhere, so it must be safe
 * in the way that a signal handler is, and it must return. It may use every register, errno, and
 * 64 KiB of stack.
 */
__attribute__((visibility("default"))) void pmutool_handler(const struct pmutool_sample *sample);

/* Defined only under the agent. Call the two functions below. */
__attribute__((weak, visibility("default"))) void pmutool_agent_pause(int change);

/* Stops sampling the calling thread until the matching pmutool_resume(). Pairs may nest. */
static inline void pmutool_pause(void)
{
	if (pmutool_agent_pause)
		pmutool_agent_pause(1);
}

static inline void pmutool_resume(void)
{
	if (pmutool_agent_pause)
		pmutool_agent_pause(-1);
}

#ifdef __cplusplus
}
#endif

#endif
