/* Walks along return addresses that the kernel or the agent has gathered. */
#include "unwind/walk.h"

#include "unwind/calls.h"

#include <sys/param.h>

uint32_t walk_between(const struct walk *walk, uint32_t callee, uint64_t address)
{
	uint64_t distance = 0;

	return calls_find_between(walk->sites, walk_frame(walk, address - 1), callee, &distance)
		       ? walk_frame(walk, address + distance)
		       : walk_gap(walk);
}

bool walk_link_is_fresh(const struct walk *walk, uint32_t frame, uint64_t link)
{
	return !calls_same_function(walk->sites, frame, walk_frame(walk, link - 1));
}

/*
 * A function with no record of its own leaves the frame pointer to some outer one. The chain then
 * goes on from that one's caller, and lacks all between.
 */
bool walk_records(struct walk *walk, uint32_t frame, const struct cfi_rule *rule, bool framed,
		  struct sink_returns returns)
{
	for (size_t next = 0; !rule || !rule->outermost; next++) {
		const bool in_go = !framed && sites_is_go(walk->sites, frame);
		uint32_t call = 0;

		if (!framed && calls_start_up(walk->sites, frame))
			return true;
		/* arm64's signal frame has a record with the link register, which may be stale. */
		next += rule && rule->signal && walk->arch->link != walk->arch->pc;
		if (next >= returns.count || !(framed || in_go || walk->by_chain))
			return false;

		const uint64_t address = returns.at[next] & walk->arch->code_mask;

		if (!walk_call(walk, address, &call))
			return false;

		const enum site_return kind = sites_return(walk->sites, call);

		/* In Go such functions are rare, so only the one caller is missing. */
		if (kind == RETURN_FALSE ||
		    (!framed &&
		     !walk_push(walk, in_go ? walk_between(walk, frame, address) : walk_gap(walk))))
			return false;
		rule = sites_rule(walk->sites, call, SITE_CALL);
		framed = !rule || calls_keep_record(walk->sites, call, rule);
		frame = kind == RETURN_TO_SIGNAL || kind == RETURN_EXACT ? walk_frame(walk, address)
									 : call;
		if (!walk_push(walk, frame))
			return false;
	}
	walk->ran_out = false;
	return true;
}

/* POWER: a function saves LR in its caller's frame, and until then that word is an old one. */
struct back_chain {
	const struct sink_chain *words;
	bool from_kernel; /* which puts LR in place of frame 0's word */
	struct chain_position at;
	bool unusual; /* the function may not have the one frame that most have at a call */
};

enum chain_step {
	CHAIN_ON,
	CHAIN_WHOLE,
	CHAIN_CUT
};

/* For a word that is no return address. Nothing need have saved one in the outermost frame. */
static enum chain_step end_at(const struct walk *walk, const struct sink_chain *chain, size_t slot)
{
	if (slot >= chain->count)
		return chain->cut ? CHAIN_CUT : CHAIN_WHOLE;
	return !chain->saved[slot] || (!chain->cut && slot == chain->count - 1 && walk_room(walk))
		       ? CHAIN_WHOLE
		       : CHAIN_CUT;
}

static enum chain_step enter(struct walk *walk, struct back_chain *chain, uint32_t frame,
			     size_t index)
{
	chain->at = (struct chain_position){frame, false, index};
	chain->unusual |= (sites_at(walk->sites, frame)->facts & SITE_VDSO) != 0;
	return walk_push(walk, frame) ? CHAIN_ON : CHAIN_CUT;
}

static enum chain_step take_slot(struct walk *walk, struct back_chain *chain, size_t slot,
				 size_t index)
{
	uint32_t frame = 0;

	if (slot >= chain->words->count || !walk_call(walk, chain->words->saved[slot], &frame))
		return end_at(walk, chain->words, slot);
	return enter(walk, chain, frame, index);
}

static enum chain_step take_link(struct walk *walk, struct back_chain *chain, size_t index)
{
	uint32_t frame = 0;

	return walk_call(walk, chain->words->link, &frame) ? enter(walk, chain, frame, index)
							   : CHAIN_CUT;
}

/* Takes frame after frame, up to one in the vDSO. */
static enum chain_step take_usual(struct walk *walk, struct back_chain *chain)
{
	const struct sink_chain *words = chain->words;
	const size_t first = chain->at.index + 1;
	uint32_t *frames = walk->frames + walk->depth;
	const size_t count =
		first < words->count
			? processes_callers(walk->sites->processes, walk->process,
					    words->saved + first,
					    MIN(words->count - first, walk_room(walk)), frames)
			: 0;
	uint8_t facts = 0;

	sites_learn(walk->sites);
	for (size_t i = 0; i < count; i++)
		facts |= walk->sites->at[frames[i]].facts;
	walk->facts |= facts;
	for (size_t i = 0; facts & SITE_VDSO; i++) {
		if (walk->sites->at[frames[i]].facts & SITE_VDSO) {
			walk->depth += i;
			return enter(walk, chain, frames[i], first + i);
		}
	}
	walk->depth += count;
	return end_at(walk, words, first + count);
}

/*
 * The chain passes a signal's frame, but not the registers in it, so the interrupted function is
 * missing. The word in the next frame is an old one, and so may be that in the frame after.
 */
static enum chain_step pass_signal(struct walk *walk, struct back_chain *chain)
{
	const struct sink_chain *words = chain->words;
	const size_t doubtful = chain->at.index + 2;
	uint32_t frame = 0;
	uint32_t call = 0;

	if (!chain->at.exact && chain->at.index < words->count &&
	    walk_frame(walk, words->saved[chain->at.index] - 1) == chain->at.frame)
		walk->frames[walk->depth - 1] = walk_frame(walk, words->saved[chain->at.index]);
	if (doubtful + 1 >= words->count || !walk_push(walk, walk_gap(walk)))
		return CHAIN_CUT;
	chain->unusual = false;
	if (walk_call(walk, words->saved[doubtful], &frame) &&
	    walk_call(walk, words->saved[doubtful + 1], &call) &&
	    sites_return(walk->sites, frame) == RETURN_TO_CALL &&
	    calls_lead_to(walk->sites, call, frame) == VERDICT_YES)
		return enter(walk, chain, frame, doubtful);
	return take_slot(walk, chain, doubtful + 1, doubtful + 1);
}

static enum chain_step step_by_rule(struct walk *walk, struct back_chain *chain,
				    const struct cfi_rule *rule)
{
	const struct chain_position at = chain->at;
	const bool from_r1 =
		rule->cfa.kind == CFI_REGISTER && walk->arch->columns[rule->cfa.base] == 1;
	const size_t owned =
		from_r1 ? calls_count_frames(walk->sites, at.frame, rule->cfa.offset) : 1;
	const size_t index = at.index + owned, slot = index - (owned == 2);
	/* A return address that a prologue has moved to r0 is still in LR too. */
	const bool saved = rule->caller.kind != CFI_UNCHANGED && rule->caller.kind != CFI_REGISTER;

	/* Only the vDSO and the linker's own routines are called by a function with no frame. */
	chain->unusual = rule->inferred || sites_at(walk->sites, at.frame)->facts & SITE_VDSO;
	if (!saved && at.exact)
		return take_link(walk, chain, index);
	if (saved && (slot || !chain->from_kernel ||
		      (at.exact && walk_link_is_fresh(walk, at.frame, chain->words->link))))
		return take_slot(walk, chain, slot, index);
	/* The address is in a register that we were not given, so one caller is missing. */
	chain->unusual = false;
	return enter(walk, chain,
		     index + 1 < chain->words->count
			     ? walk_between(walk, at.frame, chain->words->saved[index + 1])
			     : walk_gap(walk),
		     index);
}

/* It has a frame, and has saved LR. */
static bool is_usual(struct walk *walk, uint32_t frame, const struct cfi_rule *rule)
{
	return rule->caller.kind == CFI_SAVED && rule->cfa.offset && !rule->inferred &&
	       !(walk->sites->at[frame].facts & SITE_VDSO) && !rule->signal;
}

static enum chain_step step(struct walk *walk, struct back_chain *chain)
{
	const struct chain_position at = chain->at;
	const struct sink_chain *words = chain->words;
	const struct cfi_rule *rule =
		at.exact || chain->unusual
			? sites_rule(walk->sites, at.frame, at.exact ? SITE_EXACT_FEW : SITE_CALL)
			: NULL;

	if (rule && rule->outermost)
		return CHAIN_WHOLE;
	if (rule && !is_usual(walk, at.frame, rule))
		return rule->signal ? pass_signal(walk, chain) : step_by_rule(walk, chain, rule);
	chain->unusual = false;
	if (!rule && at.exact && (words->count <= 1 || words->saved[1] != words->link) &&
	    walk_link_is_fresh(walk, at.frame, words->link))
		return take_link(walk, chain, 0);
	return take_usual(walk, chain);
}

static bool follow(struct walk *walk, struct back_chain *chain)
{
	enum chain_step result = CHAIN_ON;

	while (result == CHAIN_ON)
		result = step(walk, chain);
	return result == CHAIN_WHOLE;
}

bool walk_back_chain(struct walk *walk, struct chain_position at, const struct sink_chain *chain)
{
	return follow(walk, &(struct back_chain){chain, .at = at});
}

size_t walk_part_length(struct sink_returns returns)
{
	size_t length = 0;

	while (length < returns.count && returns.at[length] < SINK_INTERRUPTED)
		length++;
	return length;
}

bool walk_kernel_chain(struct walk *walk, struct chain_position at, struct sink_returns returns)
{
	for (;;) {
		const size_t length = walk_part_length(returns);
		const bool last = length + 1 >= returns.count;
		const struct sink_chain words = {length ? returns.at[0] : 0, returns.at, length,
						 last && returns.cut};
		const bool whole =
			length ? follow(walk, &(struct back_chain){&words, true, at, true})
			       : !words.cut;

		walk->ran_out &= !(last && whole);
		if (last || !whole)
			return whole;
		at = (struct chain_position){walk_frame(walk, returns.at[length + 1]),
					     .exact = true};
		if (!walk_push(walk, at.frame))
			return false;
		returns.at += length + 2;
		returns.count -= length + 2;
	}
}
