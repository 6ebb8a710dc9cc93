#include "unwind/unwinder.h"

#include "unwind/cfi.h"

#include <string.h>
#include <sys/param.h>

enum {
	RULE_UNSOUGHT,
	RULE_NONE,
	FIRST_RULE
};

/* Both hold a rule's number plus FIRST_RULE. */
struct rule_cache {
	struct {
		VEC(uint32_t);
	} frames;
	struct {
		VEC(struct space);
	} codes; /* for each, the ranges that libdw has been asked about */
};

struct unwinder {
	struct processes *processes;
	const struct unwind_arch *arch;
	struct intern rules;
	struct rule_cache caches[2]; /* of rules without the saved registers, and with them */
	bool ran_out;
};

struct walk {
	struct unwinder *unwinder;
	const struct process *process;
	uint32_t *frames;
	size_t depth;
};

struct unwinder *unwinder_new(struct processes *processes)
{
	const struct unwinder unwinder = {processes, .arch = processes_host(processes)->arch};

	return xmemdup(&unwinder, sizeof(unwinder));
}

void unwinder_free(struct unwinder *unwinder)
{
	for (struct rule_cache *cache = unwinder->caches; cache < unwinder->caches + 2; cache++) {
		vec_each(ranges, &cache->codes)
			vec_free(ranges);
		vec_free(&cache->codes);
		vec_free(&cache->frames);
	}
	intern_free(&unwinder->rules);
	free(unwinder);
}

static uint32_t code_of(const struct unwinder *unwinder, uint32_t frame)
{
	return processes_frame_at(unwinder->processes, frame)->code;
}

/* NULL if the frame is not in a file that can be read. */
static struct module *frame_module(const struct unwinder *unwinder, uint32_t number,
				   uint64_t *address)
{
	const struct frame *frame = processes_frame_at(unwinder->processes, number);
	struct module *module = processes_code_at(unwinder->processes, frame->code)->module;

	return module && module_open(module) && module_address(module, frame->offset, address)
		       ? module
		       : NULL;
}

/* Most of a missing file's code has no frame pointer, so following one would invent callers. */
static bool lacks_file(const struct unwinder *unwinder, uint32_t frame)
{
	const struct module *module =
		processes_code_at(unwinder->processes, code_of(unwinder, frame))->module;

	return module && (module->failure || module->is_debug_file) &&
	       !processes_host(unwinder->processes)->live && !unwinder->arch->return_in_next;
}

/* libdw goes through a function's whole table for each address, so it is asked once for a range. */
static uint32_t seek_rule(struct unwinder *unwinder, uint32_t frame, bool with_saves)
{
	struct rule_cache *cache = &unwinder->caches[with_saves];
	uint64_t address = 0;
	uint64_t end = 0;
	struct module *module = unwinder->arch ? frame_module(unwinder, frame, &address) : NULL;

	if (!module)
		return RULE_NONE;
	while (cache->codes.len <= code_of(unwinder, frame))
		vec_push(&cache->codes, {0});

	struct space *ranges = &cache->codes.at[code_of(unwinder, frame)];
	const struct space_map *known = space_find(ranges, address);

	if (known)
		return known->module;

	const uint32_t rule =
		cfi_rule_find(&unwinder->rules, module, unwinder->arch, address, with_saves, &end);

	if (rule == INTERN_NONE)
		return RULE_NONE;
	if (end > address)
		space_add(ranges, (struct space_map){address, end, 0, rule + FIRST_RULE});
	return rule + FIRST_RULE;
}

static inline const struct cfi_rule *frame_rule(struct unwinder *unwinder, uint32_t frame,
						bool with_saves)
{
	struct rule_cache *cache = &unwinder->caches[with_saves];

	while (cache->frames.len <= frame)
		vec_push(&cache->frames, RULE_UNSOUGHT);

	uint32_t *rule = &cache->frames.at[frame];

	if (*rule == RULE_UNSOUGHT)
		*rule = seek_rule(unwinder, frame, with_saves);
	return *rule == RULE_NONE ? NULL : unwinder->rules.keys.at[*rule - FIRST_RULE].bytes;
}

static uint32_t frame_at(const struct walk *walk, uint64_t address)
{
	return processes_frame(walk->unwinder->processes, walk->process, address);
}

/* Whether only the place for the mark of a cut is left. */
static bool is_full(const struct walk *walk)
{
	return walk->depth == UNWIND_MAX_DEPTH - 1;
}

/* Gives how many it took: it stops at an address that is not code, and when the stack is full. */
static size_t push_callers(struct walk *walk, const uint64_t *returns, size_t count)
{
	const size_t pushed = processes_callers(walk->unwinder->processes, walk->process, returns,
						MIN(count, UNWIND_MAX_DEPTH - 1 - walk->depth),
						walk->frames + walk->depth);

	walk->depth += pushed;
	return pushed;
}

static bool push_caller(struct walk *walk, uint64_t return_address)
{
	return push_callers(walk, &return_address, 1);
}

/* These give whether they reached the outermost frame. */
static bool walk_copy(struct walk *walk, const struct sink_stack *stack)
{
	const struct unwind_arch *arch = walk->unwinder->arch;
	struct cfi_state state = {.arch = arch,
				  .known = ~stack->unknown,
				  .stack_start = stack->regs[arch->sp],
				  .stack = stack->bytes,
				  .stack_size = stack->size};

	memcpy(state.regs, stack->regs, arch->count * sizeof(*state.regs));
	/* With skid or a kernel leaf, the registers belong to another address than the sample's. */
	for (uint32_t frame = frame_at(walk, state.regs[arch->pc]);;
	     frame = walk->frames[walk->depth - 1]) {
		const struct cfi_rule *rule = frame_rule(walk->unwinder, frame, true);
		const uint64_t sp = state.regs[arch->sp];
		const bool signal = rule && rule->signal;

		if (rule && rule->outermost)
			return true;
		/* The kernel, not a call, made the trampoline a return address: name its start. */
		if (signal && walk->depth > 1)
			walk->frames[walk->depth - 1] = frame_at(walk, state.regs[arch->pc]);
		if (rule ? !cfi_step(rule, &state)
			 : lacks_file(walk->unwinder, frame) || !cfi_step_by_chain(&state)) {
			walk->unwinder->ran_out = state.ran_out;
			return false;
		}
		if (!signal && state.regs[arch->sp] < sp)
			return false;
		if (!state.regs[arch->pc])
			return true;
		if (!push_caller(walk, state.regs[arch->pc] + signal))
			return false;
	}
}

/* LR is stale if it points into the function that is running. */
static bool link_is_fresh(const struct walk *walk, uint32_t leaf, uint64_t link)
{
	const uint32_t linked = frame_at(walk, link - 1);
	uint64_t here = 0;
	uint64_t there = 0;
	struct module *module = frame_module(walk->unwinder, leaf, &here);

	if (!module)
		return code_of(walk->unwinder, leaf) != code_of(walk->unwinder, linked);
	return module != frame_module(walk->unwinder, linked, &there) ||
	       module_function(module, here).start != module_function(module, there).start;
}

/* For code with no call frame information. */
static bool link_is_caller(const struct walk *walk, uint32_t leaf, const struct sink_chain *chain)
{
	return (chain->count <= 1 || chain->saved[1] != chain->link) &&
	       link_is_fresh(walk, leaf, chain->link);
}

/* A function with no frame has its CFA in r1 itself. */
static bool has_own_frame(const struct unwind_arch *arch, const struct cfi_rule *rule)
{
	return rule->cfa.kind != CFI_REGISTER || arch->columns[rule->cfa.base] != 1 ||
	       rule->cfa.offset;
}

/* A return address that a prologue has moved to r0 is still in LR too. */
static bool has_saved_link(const struct cfi_rule *rule)
{
	return rule->caller.kind != CFI_UNCHANGED && rule->caller.kind != CFI_REGISTER;
}

/*
 * A function saves LR in its caller's frame. That is frame 1 if it has a frame of its own, and
 * otherwise frame 0. Until it has done so, that word is left over from some earlier call.
 *
 * The kernel's chains have LR in place of frame 0's word. So in an epilogue that has yet to reload
 * LR, they lack the caller, and an unknown frame holds its place.
 */
static bool walk_chain(struct walk *walk, const struct sink_chain *chain, bool from_kernel)
{
	const uint32_t leaf = walk->frames[walk->depth - 1];
	const struct cfi_rule *rule = frame_rule(walk->unwinder, leaf, false);

	if (rule && rule->outermost)
		return true;

	size_t next = !rule || has_own_frame(walk->unwinder->arch, rule);

	if (rule ? !has_saved_link(rule) : link_is_caller(walk, leaf, chain)) {
		if (!push_caller(walk, chain->link))
			return false;
		next += rule != NULL;
	} else if (!next && from_kernel && !link_is_fresh(walk, leaf, chain->link)) {
		walk->frames[walk->depth++] = frame_at(walk, 0);
		next++;
	}
	if (next < chain->count)
		next += push_callers(walk, chain->saved + next, chain->count - next);
	if (next >= chain->count)
		return !chain->cut;
	/* Nothing need have saved an address in the outermost frame. */
	return !chain->saved[next] || (!chain->cut && next == chain->count - 1 && !is_full(walk));
}

static bool walk_returns(struct walk *walk, const struct sink_returns *returns)
{
	const struct unwind_arch *arch = walk->unwinder->arch;

	/* POWER's first return address is LR, which also stands in for the first frame's slot. */
	if (returns->count && arch && arch->return_in_next)
		return walk_chain(walk,
				  &(struct sink_chain){returns->at[0], returns->at, returns->count,
						       returns->cut},
				  true);
	/* Code with no frame pointer leaves any number in the chain, which ends it without a mark.
	 */
	if (returns->count && push_callers(walk, returns->at, returns->count) < returns->count)
		return !is_full(walk);
	return !returns->cut;
}

/*
 * False if no user code lies under the kernel's frames: in a thread of the kernel's own, or in a
 * process that is half way through its exec or exit.
 */
static bool walk_kernel(struct walk *walk, const struct sink_sample *sample)
{
	const struct sink_returns *returns = &sample->kernel_returns;

	/* Some are the addresses of interrupted instructions, so none is moved back into a call. */
	for (size_t i = 0; i < returns->count && walk->depth < UNWIND_MAX_DEPTH / 2; i++) {
		/* POWER gives LR, which is 0 if it is stale, and may repeat a saved address. */
		if (returns->at[i] && (i != 1 || returns->at[1] != returns->at[0]))
			walk->frames[walk->depth++] =
				processes_kernel_frame(walk->unwinder->processes, returns->at[i]);
	}
	return sample->user_address && push_caller(walk, sample->user_address + 1);
}

static bool walk_user(struct walk *walk, const struct sink_sample *sample)
{
	if (sample->stack)
		return walk_copy(walk, sample->stack);
	if (sample->chain)
		return walk_chain(walk, sample->chain, false);
	return walk_returns(walk, &sample->user_returns);
}

size_t unwinder_walk(struct unwinder *unwinder, const struct process *process,
		     const struct sink_sample *sample, uint32_t *frames)
{
	struct walk walk = {unwinder, process, frames, 1};

	unwinder->ran_out = false;
	frames[0] = sample->kernel ? processes_kernel_frame(unwinder->processes, sample->address)
				   : frame_at(&walk, sample->address);
	if ((!sample->kernel || walk_kernel(&walk, sample)) && !walk_user(&walk, sample))
		frames[walk.depth++] = FRAME_CUT;
	return walk.depth;
}

bool unwinder_ran_out(const struct unwinder *unwinder)
{
	return unwinder->ran_out;
}
