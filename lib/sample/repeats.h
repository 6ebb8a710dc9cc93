/*
 * Adds up EBB samples that repeat an earlier one's counter, thread, CPU, address and back chain. In
 * a loop most do, and finding that out costs a tenth of what the sink would spend. Their times are
 * lost.
 */
#pragma once

#include "agent/protocol.h"

#include <stdbool.h>
#include <stddef.h>

enum {
	REPEATS_BITS = 13,
	REPEATS_WORDS = 1 << 15,
	REPEATS_MOST_FRAMES = 16, /* a deeper stack seldom comes again */
};

/* The sum of a sample's repeats. The parts of a well-formed sample follow it. */
struct repeat {
	uint32_t pid, tid;
	uint32_t slot;
	uint32_t count;
	struct agent_sample sum;
};

/* A zeroed one is empty. */
struct repeats {
	struct repeat *slots[1 << REPEATS_BITS]; /* by hash, each the latest to have it */
	size_t used;
	uint64_t words[REPEATS_WORDS];
};

/*
 * Gives true if it has added the sample to an earlier one. The sample need only be whole: it is a
 * repeat only if it is well-formed too. Otherwise `slot` is set, for repeats_expect().
 */
bool repeats_add(struct repeats *repeats, uint32_t pid, uint32_t tid,
		 const struct agent_sample *sample, uint32_t *slot);

/* Remembers a well-formed sample, without counting it. Gives false if it must be flushed first. */
bool repeats_expect(struct repeats *repeats, uint32_t pid, uint32_t tid,
		    const struct agent_sample *sample, uint32_t slot);

/* Visits each that has a count, and forgets them all. */
void repeats_flush(struct repeats *repeats, void (*visit)(void *arg, const struct repeat *repeat),
		   void *arg);
