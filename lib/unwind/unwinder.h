/*
 * A sample's raw parts in, its frames out. The kernel's frames come first. Those of user code
 * follow: from a copy of the stack, from POWER's back chain, or from the kernel's list of return
 * addresses.
 */
#pragma once

#include "process/processes.h"

enum {
	UNWIND_MAX_DEPTH = 65536 /* a deeper stack is cut, and ends in FRAME_CUT */
};

struct unwinder;

/* The processes must outlive it. */
struct unwinder *unwinder_new(struct processes *processes);
void unwinder_free(struct unwinder *unwinder);

/* Fills in up to UNWIND_MAX_DEPTH frames, the leaf first, and gives how many. */
size_t unwinder_walk(struct unwinder *unwinder, const struct process *process,
		     const struct sink_sample *sample, uint32_t *frames);

/*
 * Whether the latest walk lacks frames for want of a word above the end of the copy. It then ends
 * in FRAME_CUT, unless the kernel's chain led on as far as the C library's start-up code.
 */
bool unwinder_ran_out(const struct unwinder *unwinder);

/* Whether the frame is POWER's LR in the kernel. Only the kernel's symbols tell if it is stale. */
bool unwinder_is_kernel_link(const struct processes *processes, uint32_t frame);
