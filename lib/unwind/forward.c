#include "unwind/forward.h"

#include <string.h>

enum {
	/* Bases beyond the registers. */
	BASE_BACK_CHAIN = SLOT_ZERO + 1, /* the word that POWER's r1 pointed at */
	BASE_LOST,

	MOST_STORES = 48,
	MOST_WAITING = 16,
	MOST_PLACES = 128,
	FEW_STEPS = 48,
	MANY_STEPS = 4096,
	LONGEST_EPILOGUE = 12,
	LONGEST_TABLE = 256,
	MOST_POINTER_JUMPS = 2,
	MEMOS = 1 << 15,
};

/* What the register in slot `base` held at the start, plus `offset`; or the word at that sum. */
struct forward_value {
	int32_t offset;
	uint8_t base;
	bool loaded;
};

/*
 * One rule holds until the frame is touched. So one run serves all the addresses that it
 * passed till then, and a later run ends when it comes to one of those.
 */
struct forward_memo {
	uint64_t key;
	uint32_t rule;
};

/* One way through the code. */
struct forward_path {
	uint64_t address;
	uint64_t sp_moved_at; /* the latest instruction to do so */
	bool popped;          /* which gave up some of the stack */
	bool called;
	bool returns_elsewhere; /* it has pushed the return address of its frame record */
	bool may_have_strayed;  /* into another function, after a call that never returns */
	struct forward_value sp_at_call;
	uint8_t pointer_jumps;
	struct forward_value regs[SLOT_ZERO + 1];
	size_t store_count;
	struct forward_store {
		struct forward_value at, value;
	} stores[MOST_STORES];
};

struct forward {
	struct binary *binary;
	const struct unwind_arch *arch;
	struct forward_request request;
	uint32_t found;
	bool touched; /* the frame, or the link register */

	/* For want of better: where a path first met a branch, or a jump through a pointer. */
	struct forward_path fallback;
	bool has_fallback;
	bool met_call; /* with no rule; so it is no stub, and such a jump may be a switch */

	uint64_t places[MOST_PLACES]; /* the branches and jumps that have been followed */
	size_t place_count;
	struct forward_path waiting[MOST_WAITING];
	size_t waiting_count;
};

static const struct forward_value lost = {.base = BASE_LOST};

static void copy_path(struct forward_path *to, const struct forward_path *from)
{
	memcpy(to, from,
	       offsetof(struct forward_path, stores) + from->store_count * sizeof(*from->stores));
}

static bool same(struct forward_value a, struct forward_value b)
{
	return a.base == b.base && a.offset == b.offset && a.loaded == b.loaded;
}

static struct forward_value plus(struct forward_value value, int64_t offset)
{
	if (value.base == BASE_LOST || (value.loaded && offset) ||
	    __builtin_add_overflow(value.offset, offset, &value.offset))
		return lost;
	return value;
}

static struct forward_value load(const struct forward *run, const struct forward_path *path,
				 struct forward_value at)
{
	if (at.base == BASE_LOST || at.base == SLOT_ZERO || at.loaded)
		return lost;
	for (size_t i = path->store_count; i--;) {
		if (same(path->stores[i].at, at))
			return path->stores[i].value;
	}
	if (run->arch->return_in_next && at.base == run->arch->sp && !at.offset)
		return (struct forward_value){.base = BASE_BACK_CHAIN};
	at.loaded = true;
	return at;
}

static bool is_on_stack(const struct unwind_arch *arch, struct forward_value at)
{
	return !at.loaded &&
	       (at.base == arch->sp || at.base == arch->frame || at.base == BASE_BACK_CHAIN);
}

/* A function does not overwrite what it has saved, so only what may be a save is kept. */
static void store(struct forward *run, struct forward_path *path, struct forward_value at,
		  unsigned int slot)
{
	const struct unwind_arch *arch = run->arch;
	const struct forward_value value = path->regs[slot];
	const bool may_be_save = arch->preserved >> slot & 1 || slot == arch->link ||
				 (arch->return_in_next && !slot) || is_on_stack(arch, value) ||
				 (value.base < SLOT_ZERO && !value.loaded && !value.offset);

	path->returns_elsewhere |= value.loaded && value.base == arch->frame &&
				   value.offset == arch->return_offset &&
				   same(plus(path->regs[arch->sp], -8), at);
	run->touched |= may_be_save && is_on_stack(arch, at);
	if (may_be_save && is_on_stack(arch, at) && path->store_count < MOST_STORES)
		path->stores[path->store_count++] = (struct forward_store){at, value};
}

static struct forward_value result_of(const struct forward *run, const struct forward_path *path,
				      const struct instruction_effect *effect)
{
	const struct forward_value base = path->regs[effect->base];

	if (effect->kind == EFFECT_SET)
		return plus(base, effect->offset);
	if (effect->kind == EFFECT_LOAD)
		return load(run, path, plus(base, effect->offset));
	if (effect->kind == EFFECT_LOSE || path->regs[effect->offset].base != SLOT_ZERO)
		return lost;

	const int64_t number = path->regs[effect->offset].offset;

	return plus(base, effect->kind == EFFECT_ADD ? number : -number);
}

static bool pops(const struct unwind_arch *arch, const struct instruction_effect *effect)
{
	return effect->slot == arch->sp && effect->kind != EFFECT_STORE &&
	       (effect->kind == EFFECT_LOAD || effect->base == arch->frame ||
		(effect->kind == EFFECT_SET && effect->offset > 0));
}

static void apply(struct forward *run, struct forward_path *path,
		  const struct instruction_effect *effect)
{
	if (effect->kind == EFFECT_STORE) {
		store(run, path, plus(path->regs[effect->base], effect->offset), effect->slot);
		return;
	}
	path->regs[effect->slot] = result_of(run, path, effect);
	run->touched |= effect->slot == run->arch->sp || effect->slot == run->arch->frame ||
			effect->slot == run->arch->link;
	if (effect->slot == run->arch->sp) {
		path->sp_moved_at = path->address;
		path->popped = pops(run->arch, effect);
	}
}

/* Where a place of the rule at the path's end is, in terms of its start. */
static struct forward_value value_at(const struct forward *run, const struct forward_path *path,
				     struct forward_value cfa, struct cfi_place place,
				     unsigned int slot)
{
	switch (place.kind) {
	case CFI_UNCHANGED:
		return path->regs[slot];
	case CFI_SAVED:
		return load(run, path, plus(cfa, place.offset));
	case CFI_REGISTER:
		return plus(path->regs[place.base], place.offset);
	default:
		return lost;
	}
}

static bool set_place(struct cfi_place *place, struct forward_value value, struct forward_value cfa)
{
	const struct forward_value from_cfa =
		plus((struct forward_value){value.offset, value.base, false}, -(int64_t)cfa.offset);

	if (value.loaded && from_cfa.base == cfa.base)
		cfi_set(place, CFI_SAVED, 0, from_cfa.offset);
	else if (value.base < SLOT_ZERO)
		cfi_set(place, value.loaded ? CFI_POINTED : CFI_REGISTER, value.base, value.offset);
	return place->kind != CFI_UNCHANGED;
}

static bool is_unchanged(struct forward_value value, unsigned int slot)
{
	return same(value, (struct forward_value){.base = (uint8_t)slot});
}

static void add_saves(const struct forward *run, const struct forward_path *path,
		      const struct cfi_rule *end, struct forward_value cfa, struct cfi_rule *rule)
{
	const struct cfi_place *save = end->saves, *last = end->saves + end->count;

	for (uint64_t left = run->arch->preserved; left; left &= left - 1) {
		const unsigned int slot = (unsigned int)__builtin_ctzll(left);

		while (save < last && save->slot < slot)
			save++;

		const struct forward_value value = save < last && save->slot == slot
							   ? value_at(run, path, cfa, *save, slot)
							   : path->regs[slot];

		if (!is_unchanged(value, slot) && set_place(&rule->saves[rule->count], value, cfa))
			cfi_save(rule, slot);
	}
}

static bool was_stored(const struct forward_path *path, struct forward_value value)
{
	for (size_t i = 0; i < path->store_count; i++) {
		if (same(path->stores[i].value, value))
			return true;
	}
	return false;
}

/*
 * Whether the value is a better CFA than the tables'. clang keeps that of a realigned frame in a
 * register of its own, and the tables are right until it has made the frame.
 */
static bool may_be_base(const struct unwind_arch *arch, const struct forward_path *path,
			struct forward_value cfa)
{
	return is_on_stack(arch, cfa) ||
	       (arch->preserved >> cfa.base & 1 && (!path->sp_moved_at || path->popped));
}

/* Makes the rule for the start from the one that holds at the path's end. */
static bool conclude(struct forward *run, const struct forward_path *path,
		     const struct cfi_rule *end)
{
	const struct unwind_arch *arch = run->arch;
	const struct forward_value cfa =
		end->cfa.kind == CFI_REGISTER ? value_at(run, path, lost, end->cfa, 0) : lost;
	const struct forward_value caller = value_at(run, path, cfa, end->caller, arch->link);
	union cfi_draft draft = {.room = {0}};
	struct cfi_rule *rule = &draft.rule;

	/*
	 * V8 drops its arguments by moving the return address, so its frame record is the better
	 * guide there.
	 */
	if (path->returns_elsewhere || end->outermost || end->signal || cfa.loaded ||
	    (cfa.base == arch->sp && cfa.offset < 0))
		return false;
	if (cfa.base == BASE_BACK_CHAIN && !cfa.offset)
		cfi_set(&rule->cfa, CFI_POINTED, arch->sp, 0);
	else if (cfa.base < SLOT_ZERO && (!run->request.described || may_be_base(arch, path, cfa)))
		cfi_set(&rule->cfa, CFI_REGISTER, cfa.base, cfa.offset);
	else
		return false;
	/*
	 * A sample with only POWER's chain has no r0, which holds the return address for a moment.
	 * A prologue has yet to store it in the caller's frame, and then it is still in LR. An
	 * epilogue has just loaded it from there.
	 */
	if (!run->request.with_saves && !caller.loaded && caller.base < arch->link &&
	    end->caller.kind == CFI_UNCHANGED && !was_stored(path, caller))
		cfi_set(&rule->caller, CFI_SAVED, 0, arch->return_offset);
	else if (!is_unchanged(caller, arch->link) && !set_place(&rule->caller, caller, cfa))
		return false;
	rule->inferred = !run->request.described;
	if (run->request.with_saves)
		add_saves(run, path, end, cfa, rule);
	run->found = cfi_rule_add(&run->binary->all->rules, arch, rule);
	return true;
}

static bool conclude_at_return(struct forward *run, const struct forward_path *path)
{
	const bool on_stack = run->arch->link == run->arch->pc;
	struct cfi_rule end = {0};

	/*
	 * A function that makes a call has a frame to give up before it returns. If none was given
	 * up, the path has run on into the next function.
	 */
	if (path->may_have_strayed && same(path->regs[run->arch->sp], path->sp_at_call))
		return false;
	cfi_set(&end.cfa, CFI_REGISTER, run->arch->sp, on_stack ? 8 : 0);
	if (on_stack)
		cfi_set(&end.caller, CFI_SAVED, 0, -8);
	return conclude(run, path, &end);
}

/* A function that switches stacks has a rule that says no more than that. */
static const struct cfi_rule *table_rule(const struct forward *run, uint64_t address)
{
	const struct cfi_rule *rule = binaries_rule(
		run->binary->all, binary_rule(run->binary, address, run->request.with_saves));

	return rule && (!rule->switches || rule->outermost) ? rule : NULL;
}

/* Whether the stack was given up just before, so that a jump through a pointer is a tail call. */
static bool ends_epilogue(const struct forward *run, const struct forward_path *path)
{
	const unsigned int size = run->arch->alignment;

	for (uint64_t i = 1; size > 1 && i <= LONGEST_EPILOGUE; i++) {
		const struct decoded before =
			binary_instruction(run->binary, path->address - i * size);

		if (before.flow != FLOW_NEXT)
			break;
		for (size_t j = 0; j < before.count; j++) {
			if (pops(run->arch, &before.effects[j]))
				return true;
		}
	}
	return size == 1 && path->popped;
}

/* As far as symbols tell, of the code on both sides of that address. */
static bool is_same_function(const struct forward *run, uint64_t address)
{
	const struct module_function before = binary_function(run->binary, address - 1);
	const struct module_function after = binary_function(run->binary, address);

	return before.name ? before.start == after.start : !after.name;
}

static bool is_new(struct forward *run, uint64_t address)
{
	for (size_t i = 0; i < run->place_count; i++) {
		if (run->places[i] == address)
			return false;
	}
	if (run->place_count == MOST_PLACES)
		return false;
	run->places[run->place_count++] = address;
	return true;
}

static bool put_off(struct forward *run, const struct forward_path *path, uint64_t address)
{
	if (run->waiting_count == MOST_WAITING)
		return false;
	copy_path(&run->waiting[run->waiting_count], path);
	run->waiting[run->waiting_count++].address = address;
	return true;
}

static void keep_as_fallback(struct forward *run, const struct forward_path *path)
{
	if (!run->has_fallback)
		copy_path(&run->fallback, path);
	run->has_fallback = true;
}

/* False where the next function follows the call, which then does not return. */
static bool return_from_call(const struct forward *run, struct forward_path *path, uint64_t next)
{
	const struct unwind_arch *arch = run->arch;

	if (!path->may_have_strayed && !binary_function(run->binary, next).name) {
		path->may_have_strayed = true;
		path->sp_at_call = path->regs[arch->sp];
	}
	for (unsigned int slot = 0; slot < arch->count; slot++) {
		if (!(arch->preserved >> slot & 1) && slot != arch->sp)
			path->regs[slot] = lost;
	}
	path->called = true;
	path->popped = false;
	return is_same_function(run, next) && (table_rule(run, next - 1) || !table_rule(run, next));
}

/* These give whether the path goes on. */
static bool pass_call(struct forward *run, struct forward_path *path, uint64_t next)
{
	const struct cfi_rule *rule = table_rule(run, next - 1);

	if (rule) {
		conclude(run, path, rule);
		return false;
	}
	run->met_call = true;
	if (!return_from_call(run, path, next))
		return false;
	/* Nothing proves that it returns, so the ways round it are tried first. */
	return !put_off(run, path, next);
}

/*
 * After a switch comes one of its cases. After a stub or a tail call comes some other function,
 * whose start is as good a place to be.
 */
static bool pass_pointer_jump(struct forward *run, struct forward_path *path, uint64_t *next)
{
	if (ends_epilogue(run, path) && conclude_at_return(run, path))
		return false;

	const struct cfi_rule *rule = table_rule(run, path->address);

	if (rule) {
		conclude(run, path, rule);
		return false;
	}
	if (!path->called)
		keep_as_fallback(run, path);
	if (path->pointer_jumps++ == MOST_POINTER_JUMPS || !is_same_function(run, *next))
		return false;
	/* On POWER, the switch's table comes first. */
	for (int i = 0; run->arch->return_in_next && i < LONGEST_TABLE &&
			binary_instruction(run->binary, *next).flow == FLOW_STOP;
	     i++)
		*next += run->arch->alignment;
	return true;
}

static bool pass_branch(struct forward *run, struct forward_path *path, uint64_t target)
{
	if (run->request.described)
		keep_as_fallback(run, path);
	/* A loop that probes a large frame moves the stack pointer more often than we follow it. */
	if (path->sp_moved_at >= target && path->sp_moved_at < path->address && !path->popped &&
	    path->sp_moved_at - target < INSTRUCTION_LONGEST)
		path->regs[run->arch->sp] = lost;
	if (!is_new(run, path->address))
		return false;
	put_off(run, path, target);
	return true;
}

static bool step(struct forward *run, struct forward_path *path)
{
	const struct decoded instruction = binary_instruction(run->binary, path->address);
	uint64_t next = path->address + instruction.length;
	bool goes_on = true;

	for (size_t i = 0; i < instruction.count; i++)
		apply(run, path, &instruction.effects[i]);
	switch (instruction.flow) {
	case FLOW_NEXT:
		break;
	case FLOW_BRANCH:
		goes_on = pass_branch(run, path, binary_target(&instruction, path->address));
		break;
	case FLOW_JUMP:
		goes_on = is_new(run, path->address);
		next = binary_target(&instruction, path->address);
		break;
	case FLOW_JUMP_POINTER:
		goes_on = pass_pointer_jump(run, path, &next);
		break;
	case FLOW_CALL:
	case FLOW_CALL_POINTER:
		goes_on = pass_call(run, path, next);
		break;
	case FLOW_RETURN:
	case FLOW_MAY_RETURN:
		goes_on = !conclude_at_return(run, path) && instruction.flow == FLOW_MAY_RETURN;
		break;
	default:
		goes_on = false;
	}
	path->address = next;
	return goes_on;
}

static bool take_waiting(struct forward *run, struct forward_path *path)
{
	if (!run->waiting_count)
		return false;

	size_t best = run->waiting_count - 1;

	for (size_t i = best; run->waiting[best].called && i--;)
		best = run->waiting[i].called ? best : i;
	copy_path(path, &run->waiting[best]);
	if (best != --run->waiting_count)
		copy_path(&run->waiting[best], &run->waiting[run->waiting_count]);
	return true;
}

/* No prologue or epilogue has a branch in it, so the tables are right there too. */
static void fall_back(struct forward *run)
{
	if (!run->request.described) {
		if (!run->met_call)
			conclude_at_return(run, &run->fallback);
		return;
	}

	const struct cfi_rule *rule = table_rule(run, run->fallback.address);

	if (rule)
		conclude(run, &run->fallback, rule);
}

static uint64_t memo_key(const struct forward *run, uint64_t address)
{
	return 2 * (address + ((uint64_t)run->binary->number << 40)) + run->request.with_saves;
}

static struct forward_memo *memo_of(const struct forward *run, uint64_t key)
{
	return &run->binary->all->memos[key * UINT64_C(0x9e3779b97f4a7c15) >> 32 & (MEMOS - 1)];
}

static bool needs_only_the_frame(const struct unwind_arch *arch, const struct cfi_rule *rule)
{
	return (rule->cfa.base == arch->sp || rule->cfa.base == arch->frame) &&
	       (rule->caller.kind == CFI_SAVED || rule->caller.kind == CFI_UNCHANGED);
}

static void follow_all(struct forward *run, struct forward_path *path)
{
	const bool described = run->request.described;
	struct binaries *all = run->binary->all;
	uint64_t passed[FEW_STEPS];
	size_t count = 0;

	all->memos = all->memos ?: xcalloc(MEMOS, sizeof(*all->memos));
	run->touched = !described;
	for (int left = described ? FEW_STEPS : MANY_STEPS; left--;) {
		const uint64_t key = memo_key(run, path->address);

		if (!run->touched && memo_of(run, key)->key == key) {
			run->found = memo_of(run, key)->rule;
			break;
		}
		if (!run->touched)
			passed[count++] = key;
		if (!step(run, path) && (run->found != INTERN_NONE || !take_waiting(run, path)))
			break;
		if (!left && described && !path->popped)
			keep_as_fallback(run, path);
	}
	if (run->found == INTERN_NONE && run->has_fallback)
		fall_back(run);
	if (run->found == INTERN_NONE ||
	    !needs_only_the_frame(run->arch, binaries_rule(all, run->found)))
		return;
	while (count--)
		*memo_of(run, passed[count]) = (struct forward_memo){passed[count], run->found};
}

uint32_t forward_rule(struct binary *binary, struct forward_request request)
{
	struct forward run;
	struct forward_path path;

	run.binary = binary;
	run.arch = binary->all->arch;
	run.request = request;
	run.found = INTERN_NONE;
	run.has_fallback = run.met_call = false;
	run.place_count = run.waiting_count = 0;
	path.address = request.address;
	path.sp_moved_at = path.store_count = path.pointer_jumps = 0;
	path.popped = path.called = path.returns_elsewhere = path.may_have_strayed = false;
	for (unsigned int slot = 0; slot <= SLOT_ZERO; slot++)
		path.regs[slot] = (struct forward_value){.base = (uint8_t)slot};
	if (request.after_call && !return_from_call(&run, &path, request.address))
		return INTERN_NONE;
	follow_all(&run, &path);
	return run.found;
}
