/* A sample's frames: the kernel's, and then the user's from a copy of the stack or from a chain. */
#include "profile/collector_state.h"

#include <dwarf.h>
#include <string.h>

struct walk {
	struct collector *collector;
	const struct process *process;
	uint32_t *frames;
	size_t depth;
};

/* NULL if the frame is not in a file that can be read. */
static struct module *frame_module(const struct collector *collector, uint32_t frame,
				   uint64_t *address)
{
	const struct frame_key *key = &collector->frames.at[frame].key;
	const struct code *code = &collector->codes.at[key->code];
	struct module *module = code->module;

	return code->kind == CODE_FILE && module_open(module) &&
			       module_address(module, key->offset, address)
		       ? module
		       : NULL;
}

static const struct cfi_rule *frame_rule(struct collector *collector, uint32_t number)
{
	struct frame *frame = &collector->frames.at[number];

	if (!frame->rule_sought) {
		uint64_t address = 0;
		struct module *module = frame_module(collector, number, &address);

		frame->rule = module ? cfi_rule_new(module, collector->arch, address) : NULL;
		frame->rule_sought = true;
	}
	return frame->rule;
}

/* False if the address is not code, or if only the place for the mark is left. */
static inline bool push_caller(struct walk *walk, uint64_t address)
{
	if (walk->depth == COLLECTOR_MAX_DEPTH - 1)
		return false;

	const uint32_t frame = collector_resolve_cached(walk->collector, walk->process, address);

	if (frame & FRAME_UNMAPPED)
		return false;
	walk->frames[walk->depth++] = frame;
	return true;
}

/* These give whether they reached the outermost frame. */
static bool walk_copy(struct walk *walk, const struct sink_stack *stack, bool few_regs)
{
	const struct unwind_arch *arch = walk->collector->arch;
	const uint64_t essential = UINT64_C(1) << arch->pc | UINT64_C(1) << arch->sp;
	struct cfi_state state = {.arch = arch,
				  .known = few_regs ? essential : UINT64_MAX,
				  .stack_start = stack->regs[arch->sp],
				  .stack = stack->bytes,
				  .stack_size = stack->size};

	memcpy(state.regs, stack->regs, arch->count * sizeof(*state.regs));
	/* With skid or a kernel leaf, the registers belong to another address than the sample's. */
	for (uint32_t frame = collector_frame(walk->collector, walk->process, state.regs[arch->pc]);
	     ; frame = walk->frames[walk->depth - 1]) {
		const struct cfi_rule *rule = frame_rule(walk->collector, frame);
		const uint64_t sp = state.regs[arch->sp];
		const bool signal = rule && rule->signal;

		if (rule && rule->outermost)
			return true;
		/* The kernel, not a call, made the trampoline a return address: name its start. */
		if (signal && walk->depth > 1)
			walk->frames[walk->depth - 1] = collector_frame(
				walk->collector, walk->process, state.regs[arch->pc]);
		if (rule ? !cfi_step(rule, &state) : !cfi_step_by_chain(&state))
			return false;
		if (!signal && state.regs[arch->sp] < sp)
			return false;
		if (!state.regs[arch->pc])
			return true;
		if (!push_caller(walk, state.regs[arch->pc] - !signal))
			return false;
	}
}

/* Without call frame information: LR is stale if it points into the function that is running. */
static bool link_is_caller(struct walk *walk, uint32_t leaf, const struct sink_chain *chain)
{
	if (chain->count > 1 && chain->saved[1] == chain->link)
		return false;

	const uint32_t linked = collector_frame(walk->collector, walk->process, chain->link - 1);
	uint64_t here = 0;
	uint64_t there = 0;
	struct module *module = frame_module(walk->collector, leaf, &here);

	if (!module)
		return walk->collector->frames.at[leaf].key.code !=
		       walk->collector->frames.at[linked].key.code;
	return module != frame_module(walk->collector, linked, &there) ||
	       module_function(module, here).start != module_function(module, there).start;
}

static bool has_own_frame(const struct cfi_rule *rule)
{
	const Dwarf_Op *cfa = rule->cfa.ops;

	return rule->cfa.count != 1 || cfa->atom != DW_OP_bregx || cfa->number != 1 || cfa->number2;
}

/* A return address that a prologue has moved to r0 is still in LR too. */
static bool has_saved_link(const struct cfi_rule *rule)
{
	return rule->caller.count && rule->caller.ops[0].atom != DW_OP_regx;
}

/*
 * A function saves LR in its caller's frame. That is frame 1 if it has a frame of its own, and
 * otherwise frame 0. Until it has done so, that word is left over from some earlier call.
 */
static bool walk_chain(struct walk *walk, const struct sink_chain *chain)
{
	const uint32_t leaf = walk->frames[walk->depth - 1];
	const struct cfi_rule *rule = frame_rule(walk->collector, leaf);

	if (rule && rule->outermost)
		return true;

	size_t next = !rule || has_own_frame(rule);

	if (rule ? !has_saved_link(rule) : link_is_caller(walk, leaf, chain)) {
		if (!push_caller(walk, chain->link - 1))
			return false;
		next += rule != NULL;
	}
	for (; next < chain->count && chain->saved[next]; next++) {
		/* Nothing need have saved an address in the outermost frame. */
		if (!push_caller(walk, chain->saved[next] - 1))
			return !chain->cut && next == chain->count - 1 &&
			       walk->depth < COLLECTOR_MAX_DEPTH - 1;
	}
	return next < chain->count || !chain->cut;
}

/* Code with no frame pointer leaves any number in the chain, which ends it without a mark. */
static bool walk_returns(struct walk *walk, const struct sink_returns *returns)
{
	for (size_t i = 0; i < returns->count; i++) {
		if (!push_caller(walk, returns->at[i] - 1))
			return walk->depth < COLLECTOR_MAX_DEPTH - 1;
	}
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
	for (size_t i = 0; i < returns->count && walk->depth < COLLECTOR_MAX_DEPTH / 2; i++) {
		/* POWER gives LR, which is 0 if it is stale, and may repeat a saved address. */
		if (returns->at[i] && (i != 1 || returns->at[1] != returns->at[0]))
			walk->frames[walk->depth++] =
				collector_kernel_frame(walk->collector, returns->at[i]);
	}
	return sample->user_address && push_caller(walk, sample->user_address);
}

static bool walk_user(struct walk *walk, const struct sink_sample *sample)
{
	if (sample->stack)
		return walk_copy(walk, sample->stack, sample->few_regs);
	if (sample->chain)
		return walk_chain(walk, sample->chain);
	return walk_returns(walk, &sample->user_returns);
}

uint32_t collector_walk(struct collector *collector, const struct process *process,
			const struct sink_sample *sample, uint32_t *frames)
{
	struct walk walk = {collector, process, frames, 1};

	frames[0] = sample->kernel ? collector_kernel_frame(collector, sample->address)
				   : collector_frame(collector, process, sample->address);
	if ((!sample->kernel || walk_kernel(&walk, sample)) && !walk_user(&walk, sample))
		frames[walk.depth++] = FRAME_CUT;
	return (uint32_t)walk.depth;
}
