/* One sample's walk, which unwinder.c starts, and copy.c and chain.c carry through user code. */
#pragma once

#include "unwind/sites.h"
#include "unwind/unwinder.h"

struct walk {
	struct sites *sites;
	const struct unwind_arch *arch;
	const struct process *process;
	uint32_t *frames;
	size_t depth;
	bool by_chain;   /* the copy is tiny, so even a chain with gaps is better than none */
	bool ran_out;    /* see unwinder_ran_out() */
	uint8_t facts;   /* of all the user frames */
	int trials_left; /* of return addresses that were found by searching */
	int words_left;  /* that may be searched */
	int trying;      /* how many of those the walk now rests on */
};

static inline uint32_t walk_frame(const struct walk *walk, uint64_t address)
{
	return processes_frame(walk->sites->processes, walk->process, address);
}

/* It is named [unknown], and stands for one caller or more. */
static inline uint32_t walk_gap(const struct walk *walk)
{
	return walk_frame(walk, 0);
}

/* The frame of the call before that return address. False if that is not in code. */
static inline bool walk_call(const struct walk *walk, uint64_t address, uint32_t *frame)
{
	return processes_callers(walk->sites->processes, walk->process, &address, 1, frame);
}

/* The last place is kept for the mark of a cut. */
static inline size_t walk_room(const struct walk *walk)
{
	return UNWIND_MAX_DEPTH - 1 - walk->depth;
}

static inline bool walk_push(struct walk *walk, uint32_t frame)
{
	if (!walk_room(walk))
		return false;
	walk->facts |= sites_at(walk->sites, frame)->facts;
	walk->frames[walk->depth++] = frame;
	return true;
}

/* The one function between a callee and the call before that return address, or else a gap. */
uint32_t walk_between(const struct walk *walk, uint32_t callee, uint64_t address);

/* Whether the link register, beside a frame with no rule, is not left over from its own call. */
bool walk_link_is_fresh(const struct walk *walk, uint32_t frame, uint64_t link);

/* These add the callers of a frame, and give whether they reached the outermost. */
bool walk_copy(struct walk *walk, const struct sink_stack *stack, struct sink_returns returns);

/* By the kernel's chain of frame records, whose first is the frame's own if it is `framed`. */
bool walk_records(struct walk *walk, uint32_t frame, const struct cfi_rule *rule, bool framed,
		  struct sink_returns returns);

/* Where a walk along POWER's back chain is. */
struct chain_position {
	uint32_t frame;
	bool exact;   /* the frame was interrupted, and is not at a call */
	size_t index; /* of the chain's frame that r1 points at */
};

bool walk_back_chain(struct walk *walk, struct chain_position at, const struct sink_chain *chain);
/* The same for the kernel's form of it. */
bool walk_kernel_chain(struct walk *walk, struct chain_position at, struct sink_returns returns);

/* How many return addresses come before the first SINK_INTERRUPTED. */
size_t walk_part_length(struct sink_returns returns);
