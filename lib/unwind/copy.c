/*
 * Walks a copy of the stack, by each frame's rule. Where that fails, it searches the copy for a
 * return address, or goes on along the kernel's chain.
 */
#include "unwind/walk.h"

#include "unwind/calls.h"

#include <string.h>

enum {
	WORD = sizeof(uint64_t),
	MOST_TRIALS = 64,
	MOST_STALE_FRAMES = 32,
};

struct position {
	struct cfi_state state;
	uint32_t frame;
	bool exact; /* the frame was interrupted, and is not at a call */

	/* What is left of the kernel's chain, and where the first of that was read. */
	struct sink_returns returns;
	uint64_t record;
};

enum step {
	STEP_TAKEN,
	STEP_ROOT,
	STEP_CUT,
	STEP_SHORT,   /* it needs a word that is not in the copy */
	STEP_BLIND,   /* it needs a register that is not known */
	STEP_NO_LINK, /* and that one holds the return address */
	STEP_FALSE,   /* what it found is no return address */
};

struct stack_search {
	const struct cfi_rule *rule; /* or NULL */
	size_t words;
	enum call_verdict least;
	bool one_missing; /* it is for the return address of the frame's caller */
	size_t first;     /* the words before that one are the frame's own */
};

static bool walk_from(struct walk *walk, struct position *at);

/* Keeps the kernel's chain in step with a walk that has just left a frame, which began at `low`. */
static void pass_record(const struct walk *walk, struct position *at, bool signal, uint64_t low,
			bool in_step)
{
	const struct unwind_arch *arch = walk->arch;
	const uint64_t *regs = at->state.regs;
	size_t passed = 1;

	if (arch->return_in_next) {
		if (!signal)
			return;
		passed = walk_part_length(at->returns) + 2;
	} else if (at->record + WORD < low ||
		   (at->record + WORD >= regs[arch->sp] && !(signal && arch->link != arch->pc))) {
		return;
	} else if (!in_step || (!signal && (*at->returns.at & arch->code_mask) != regs[arch->pc])) {
		passed = SIZE_MAX;
	}
	passed = passed < at->returns.count ? passed : at->returns.count;
	at->returns.at += passed;
	at->returns.count -= passed;
	at->record = regs[arch->chain];
}

static inline bool is_in_step(const struct walk *walk, const struct position *at)
{
	return at->returns.count && cfi_knows(&at->state, walk->arch->chain) &&
	       at->state.regs[walk->arch->chain] == at->record;
}

static inline enum step enter(struct walk *walk, struct position *at, const struct cfi_rule *rule,
			      uint64_t cfa, uint64_t caller)
{
	const uint64_t sp = at->state.regs[walk->arch->sp];
	const bool in_step = is_in_step(walk, at);
	uint32_t frame = 0;

	if (!rule->signal && cfa < sp)
		return STEP_FALSE;
	if (!caller)
		return rule->inferred || walk->trying ? STEP_FALSE : STEP_ROOT;
	if (!walk_call(walk, caller + rule->signal, &frame))
		return STEP_FALSE;

	const enum site_return kind =
		rule->signal ? RETURN_TO_CALL : sites_return(walk->sites, frame);

	if (kind == RETURN_FALSE)
		return STEP_FALSE;
	/*
	 * A frame is normally the call before the return address. A signal's handler and Go's
	 * runtime return to places that follow no call, and there the frame is the address itself.
	 */
	if (!walk_push(walk, kind > RETURN_TO_CALL ? walk_frame(walk, caller) : frame))
		return STEP_CUT;
	cfi_leave(rule, &at->state, cfa, caller);
	at->exact = rule->signal || kind == RETURN_EXACT;
	at->frame = kind == RETURN_EXACT ? walk->frames[walk->depth - 1] : frame;
	if (at->returns.count)
		pass_record(walk, at, rule->signal, sp, in_step);
	return STEP_TAKEN;
}

/* POWER's back chain, or a frame record, gives the CFA where its base is unknown or in doubt. */
static inline bool find_frame(const struct walk *walk, struct position *at,
			      const struct cfi_rule *rule, uint64_t *cfa)
{
	const struct unwind_arch *arch = walk->arch;
	struct cfi_state *state = &at->state;

	if (arch->return_in_next && rule->cfa.kind == CFI_REGISTER && rule->cfa.base != arch->sp &&
	    !rule->inferred && (!at->exact || !cfi_knows(state, rule->cfa.base)))
		return cfi_read(state, state->regs[arch->sp], cfa);
	if (cfi_find_frame(rule, state, cfa))
		return true;
	*cfa = state->regs[arch->frame] - (uint64_t)(int64_t)rule->record;
	return rule->record && cfi_knows(state, arch->frame);
}

/* Whether the frame pointer is at this frame's record, from which the kernel's chain goes on. */
static bool owns_record(const struct walk *walk, struct position *at, const struct cfi_rule *rule)
{
	uint64_t cfa = 0;

	return !rule || (rule->framed && (!rule->record || !find_frame(walk, at, rule, &cfa) ||
					  cfa + (uint64_t)(int64_t)rule->record == at->record));
}

/* Which of the kernel's frames r1 points at. Go has no back chain. */
static bool find_in_back_chain(const struct walk *walk, struct position *at, size_t *index)
{
	const uint64_t sp = at->state.regs[walk->arch->sp];
	const size_t length = walk_part_length(at->returns);
	uint64_t record = at->record;

	for (*index = 0; *index < length && record < sp && cfi_read(&at->state, record, &record);)
		++*index;
	return record == sp && *index < length && !sites_is_go(walk->sites, at->frame);
}

static bool join(struct walk *walk, struct position *at, const struct cfi_rule *rule)
{
	size_t index = 0;

	if (walk->arch->return_in_next)
		return find_in_back_chain(walk, at, &index) &&
		       walk_kernel_chain(walk, (struct chain_position){at->frame, at->exact, index},
					 at->returns);
	return is_in_step(walk, at) &&
	       walk_records(walk, at->frame, rule, owns_record(walk, at, rule), at->returns);
}

static inline enum step step(struct walk *walk, struct position *at, const struct cfi_rule *rule)
{
	struct cfi_state *state = &at->state;
	uint64_t cfa = 0;
	uint64_t caller = 0;

	state->ran_out = false;
	if (rule->switches)
		return STEP_SHORT;
	if (!find_frame(walk, at, rule, &cfa))
		return state->ran_out ? STEP_SHORT : STEP_BLIND;
	if (!cfa && rule == walk->sites->chain_rule && walk->arch->return_in_next)
		return STEP_ROOT;
	if (cfi_find_caller(rule, state, cfa, &caller)) {
		const enum step result = enter(walk, at, rule, cfa, caller);

		/* Nothing need have saved an address in POWER's outermost frame. */
		return result == STEP_FALSE && rule == walk->sites->chain_rule &&
				       walk->arch->return_in_next &&
				       (!caller || (cfi_read(state, cfa, &cfa) && !cfa))
			       ? STEP_ROOT
			       : result;
	}
	if (rule->caller.kind == CFI_UNCHANGED || rule->caller.kind == CFI_REGISTER)
		return at->exact ? STEP_NO_LINK : STEP_CUT;
	return STEP_SHORT;
}

/* Leaves a frame whose return address is taken to be in that word. */
static enum step leave_at(struct walk *walk, struct position *at, const struct cfi_rule *rule,
			  uint64_t slot, uint64_t caller)
{
	const struct unwind_arch *arch = walk->arch;
	struct cfi_state *state = &at->state;
	const uint64_t frame_pointer = state->regs[arch->frame];

	if (rule && rule->caller.kind == CFI_SAVED) {
		const uint64_t cfa = slot - (uint64_t)(int64_t)rule->caller.offset;

		return enter(walk, at, rule, cfa, caller);
	}
	if (arch->link != arch->pc || slot == frame_pointer + WORD)
		return enter(walk, at, walk->sites->chain_rule, slot + WORD, caller);
	if (frame_pointer < slot)
		state->known &= ~(UINT64_C(1) << arch->frame);
	return enter(walk, at, &(struct cfi_rule){.inferred = true}, slot + WORD, caller);
}

/*
 * A frame's unused words still hold the return addresses of earlier calls, and a walk from one of
 * those reaches the root just as well. It is known by passing through the callee itself, or through
 * a call that leads to the callee and not to the frame that the walk put there.
 */
static bool is_stale(const struct walk *walk, uint32_t callee, size_t first, bool is_sure)
{
	for (size_t i = first; i < walk->depth && i < first + MOST_STALE_FRAMES; i++) {
		const uint32_t frame = walk->frames[i];

		if (!is_sure && calls_same_function(walk->sites, frame, callee))
			return true;
		if (i > first && calls_lead_to(walk->sites, frame, callee) == VERDICT_YES &&
		    calls_lead_to(walk->sites, frame, walk->frames[i - 1]) != VERDICT_YES)
			return true;
	}
	return false;
}

/* A guess, which is kept only if the rest of the walk bears it out. */
struct trial {
	uint64_t slot, caller;
	bool is_sure;
	bool has_between;
	uint32_t between;
};

/* NOLINTBEGIN(misc-no-recursion): each trial walks on, and there are at most MOST_TRIALS. */
static enum step try_word(struct walk *walk, const struct position *from,
			  const struct stack_search *search, struct trial trial)
{
	struct position at = *from;
	const size_t depth = walk->depth;
	const bool ran_out = walk->ran_out;

	walk->ran_out = false;
	walk->trials_left--;
	walk->trying++;

	const bool entered =
		(!trial.has_between || walk_push(walk, trial.between)) &&
		leave_at(walk, &at, search->rule, trial.slot, trial.caller) == STEP_TAKEN;
	const bool whole = entered && walk_from(walk, &at);

	walk->trying--;
	if ((whole || (entered && trial.is_sure && walk->ran_out)) &&
	    (search->one_missing ||
	     !is_stale(walk, from->frame, depth + trial.has_between, trial.is_sure)))
		return whole ? STEP_ROOT : STEP_CUT;
	walk->depth = depth;
	walk->ran_out |= ran_out;
	return STEP_FALSE;
}

/* Tries each word that is the return address of a call for which calls_lead_to() gives `wanted`. */
static enum step search_for(struct walk *walk, struct position *at,
			    const struct stack_search *search, enum call_verdict wanted)
{
	const uint64_t sp = at->state.regs[walk->arch->sp];
	bool passed_one = false;
	uint32_t call = 0;

	for (size_t i = search->first;
	     i < search->words && walk->trials_left > 0 && walk->words_left-- > 0; i++) {
		struct trial trial = {sp + i * WORD, .is_sure = wanted == VERDICT_YES};

		if (!cfi_read(&at->state, trial.slot, &trial.caller)) {
			walk->ran_out |= at->state.ran_out && search->least == VERDICT_MAYBE;
			break;
		}
		trial.caller &= walk->arch->code_mask;
		if (!process_has_code(walk->process, trial.caller - 1) ||
		    !walk_call(walk, trial.caller, &call))
			continue;

		const enum site_return kind = sites_return(walk->sites, call);

		if (kind != RETURN_TO_CALL ||
		    (!search->one_missing &&
		     calls_lead_to(walk->sites, call, at->frame) != wanted)) {
			passed_one |= kind != RETURN_FALSE;
			continue;
		}
		/*
		 * A return address that was passed over may have been the true one, by some way
		 * that the code does not show. A gap marks that doubt.
		 */
		trial.has_between = search->one_missing || (passed_one && !trial.is_sure);
		trial.between = search->one_missing && !passed_one
					? walk_between(walk, at->frame, trial.caller)
					: walk_gap(walk);

		const enum step result = try_word(walk, at, search, trial);

		if (result != STEP_FALSE)
			return result;
	}
	return STEP_FALSE;
}

/* Looks for the return address, and finishes the walk unless it gives STEP_FALSE. */
static enum step search_stack(struct walk *walk, struct position *at, struct stack_search search)
{
	enum step result = STEP_FALSE;

	if (walk->arch->return_in_next)
		return result;
	if (!search.one_missing)
		result = search_for(walk, at, &search, VERDICT_YES);
	if (result == STEP_FALSE && search.least == VERDICT_MAYBE)
		result = search_for(walk, at, &search, VERDICT_MAYBE);
	return result;
}

/* A thread that was blocked before we came shows no link register, and so no innermost caller. */
static enum step step_without_link(struct walk *walk, struct position *at,
				   const struct cfi_rule *rule)
{
	uint64_t cfa = 0;
	uint64_t caller = 0;

	if (!walk->arch->return_in_next)
		return search_stack(
			walk, at,
			(struct stack_search){NULL, SIZE_MAX, VERDICT_MAYBE, .one_missing = true});
	if (!find_frame(walk, at, rule, &cfa) || !cfi_read(&at->state, cfa, &cfa) ||
	    !cfi_find_caller(walk->sites->chain_rule, &at->state, cfa, &caller) ||
	    !walk_push(walk, walk_between(walk, at->frame, caller)))
		return STEP_CUT;
	return enter(walk, at, walk->sites->chain_rule, cfa, caller);
}

/* The frame pointer leads to the caller, unless the function has made no record. */
static enum step step_without_rule(struct walk *walk, struct position *at)
{
	const struct unwind_arch *arch = walk->arch;
	const struct cfi_rule *rule = walk->sites->chain_rule;
	struct cfi_state *state = &at->state;
	const uint64_t link = state->regs[arch->link] & arch->code_mask;
	const bool is_read = sites_return(walk->sites, at->frame) != RETURN_UNREAD;
	uint64_t cfa = 0;
	uint64_t caller = 0;
	uint32_t call = 0;

	if (sites_lacks_file(walk->sites, at->frame))
		return STEP_CUT;
	if (arch->return_in_next ? !at->exact : !at->exact && !is_read)
		return step(walk, at, rule);

	const bool found =
		cfi_find_frame(rule, state, &cfa) && cfi_find_caller(rule, state, cfa, &caller);

	if (at->exact && arch->link != arch->pc && cfi_knows(state, arch->link) && link != caller &&
	    walk_link_is_fresh(walk, at->frame, link) &&
	    enter(walk, at, &(struct cfi_rule){.inferred = true, .loose = rule->loose},
		  state->regs[arch->sp], link) == STEP_TAKEN)
		return STEP_TAKEN;

	const bool follows = found && process_has_code(walk->process, caller - 1) &&
			     walk_call(walk, caller, &call);
	const enum call_verdict verdict =
		follows ? calls_lead_to(walk->sites, call, at->frame) : VERDICT_NO;

	/* A call in generated code cannot be checked, and no search would find it. */
	const bool can_check = is_read && (at->exact || !follows ||
					   sites_return(walk->sites, call) != RETURN_UNREAD);

	if (arch->return_in_next || verdict >= (can_check ? VERDICT_YES : VERDICT_MAYBE))
		return step(walk, at, rule);

	/*
	 * Generated code's frames are full of old words, so only a prologue is looked for there. A
	 * record that may be the function's own leaves only the words below it in doubt.
	 */
	const size_t below = verdict == VERDICT_MAYBE && cfa >= state->regs[arch->sp] + WORD
				     ? (cfa - state->regs[arch->sp]) / WORD - 1
				     : SIZE_MAX;
	const enum step result = search_stack(
		walk, at, (struct stack_search){NULL, is_read ? below : 2, .least = VERDICT_MAYBE});

	if (result != STEP_FALSE || (follows && verdict == VERDICT_NO))
		return result;
	walk->ran_out = false;
	return step(walk, at, rule);
}

/* A frame's unused words may hold an earlier call of the same function, so they are passed over. */
static size_t first_slot(struct walk *walk, const struct position *at, const struct cfi_rule *rule)
{
	const bool pushed_by_call = walk->arch->link == walk->arch->pc;
	const int64_t cfa =
		(int64_t)calls_least_frame(walk->sites, at->frame) + (pushed_by_call ? WORD : 0);

	return rule->caller.kind == CFI_SAVED && !rule->inferred && cfa + rule->caller.offset > 0
		       ? (size_t)(cfa + rule->caller.offset) / WORD
		       : 0;
}

static enum step step_with_rule(struct walk *walk, struct position *at, const struct cfi_rule *rule)
{
	const enum step result = step(walk, at, rule);

	switch (result) {
	case STEP_NO_LINK:
		return step_without_link(walk, at, rule);
	case STEP_BLIND:
		return search_stack(walk, at,
				    (struct stack_search){rule, SIZE_MAX, VERDICT_MAYBE,
							  .first = first_slot(walk, at, rule)});
	case STEP_FALSE:
		/* Code that moves its own return address misleads us, as V8's does. */
		if (rule->inferred && !walk->arch->return_in_next)
			return step_without_rule(walk, at);
		/* It may be a coroutine's first frame, and the words above belong to others. */
		return search_stack(walk, at,
				    (struct stack_search){NULL, SIZE_MAX, .least = VERDICT_YES});
	default:
		return result;
	}
}

static bool walk_from(struct walk *walk, struct position *at)
{
	for (;;) {
		const struct cfi_rule *rule =
			sites_rule(walk->sites, at->frame, at->exact ? SITE_EXACT : SITE_CALL);

		if (rule && rule->outermost)
			return true;
		/* A chain ends there, and all stacks should have the one root. */
		if (walk->by_chain && !walk->arch->return_in_next && rule && !rule->framed &&
		    calls_start_up(walk->sites, at->frame))
			return true;

		const enum step result =
			rule ? step_with_rule(walk, at, rule) : step_without_rule(walk, at);

		if (result == STEP_SHORT) {
			walk->ran_out = at->state.ran_out;
			return join(walk, at, rule);
		}
		if (result != STEP_TAKEN)
			return result == STEP_ROOT;
	}
}
/* NOLINTEND(misc-no-recursion) */

bool walk_copy(struct walk *walk, const struct sink_stack *stack, struct sink_returns returns)
{
	const struct unwind_arch *arch = walk->arch;
	/* With skid or a kernel leaf, the registers belong to another address than the sample's. */
	struct position at = {{.arch = arch,
			       .known = ~stack->unknown,
			       .stack_start = stack->regs[arch->sp],
			       .stack = stack->bytes,
			       .stack_size = stack->size},
			      walk_frame(walk, stack->regs[arch->pc]),
			      .exact = true,
			      returns,
			      stack->regs[arch->chain]};

	memcpy(at.state.regs, stack->regs, arch->count * sizeof(*at.state.regs));
	walk->trials_left = MOST_TRIALS;
	/* A thread that was blocked before we came needs many searches, but only once. */
	walk->words_left = (stack->unknown ? MOST_TRIALS : 2) * (UNWIND_MOST_STACK / WORD);
	return walk_from(walk, &at);
}
