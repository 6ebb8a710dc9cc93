#include "unwind/calls.h"

#include "base/text.h"
#include "symbol/stub.h"

#include <string.h>
#include <sys/param.h>

enum {
	MEMOS = 4096,
	LONGEST_SWEEP = 4096, /* instructions */
	MOST_TAIL_CALLS = 2,
};

struct call_memo {
	uint32_t call, callee;
	uint64_t distance;
	uint8_t verdict;
	bool between; /* which question it answers */
};

/* The function that a call should lead to. */
struct call_goal {
	const struct binary *binary; /* or NULL */
	uint64_t address;
	struct module_function function;
	int steps_left;
};

/* Goes through a function in the order of its addresses. */
struct sweep {
	const struct binary *binary;
	struct module_function function;
	uint64_t address;
	struct decoded instruction;
};

static struct sweep sweep_from(const struct binary *binary, uint64_t address)
{
	return (struct sweep){binary, binary_function(binary, address), .address = address};
}

static bool is_inside(const struct sweep *sweep, uint64_t address)
{
	return binary_function(sweep->binary, address).start == sweep->function.start;
}

/* Code that is in no known function, such as a stub, is taken to end where it cannot go on. */
static bool sweep_next(struct sweep *sweep)
{
	const enum instruction_flow flow = sweep->instruction.flow;
	const bool may_end = sweep->instruction.length &&
			     (flow == FLOW_STOP || flow == FLOW_JUMP || flow == FLOW_JUMP_POINTER ||
			      flow == FLOW_RETURN || flow == FLOW_CALL);

	sweep->address += sweep->instruction.length;
	if (may_end && !is_inside(sweep, sweep->address))
		return false;
	sweep->instruction = binary_instruction(sweep->binary, sweep->address);
	return sweep->instruction.length;
}

static struct call_goal goal_of(struct sites *sites, uint32_t frame)
{
	struct call_goal goal = {.steps_left = LONGEST_SWEEP};

	goal.binary = sites_binary(sites, frame, &goal.address);
	if (goal.binary)
		goal.function = binary_function(goal.binary, goal.address);
	return goal;
}

/* Whether the code goes straight on from one address to the other. */
static bool runs_into(const struct binary *binary, uint64_t from, uint64_t to)
{
	for (int left = LONGEST_SWEEP; left--;) {
		const struct decoded each = binary_instruction(binary, from);

		if (to - from < each.length)
			return true;
		if (each.flow == FLOW_STOP || each.flow == FLOW_JUMP ||
		    each.flow == FLOW_JUMP_POINTER || each.flow == FLOW_RETURN)
			break;
		from += each.length;
	}
	return false;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as MOST_TAIL_CALLS. */
static enum call_verdict reaches(const struct binary *binary, uint64_t target,
				 struct call_goal *goal, int tail_calls)
{
	struct sweep sweep = sweep_from(binary, target);
	enum call_verdict best = VERDICT_NO;

	if (binary == goal->binary && sweep.function.start == goal->function.start)
		return VERDICT_YES;
	/* Nothing says where either function starts. */
	if (binary == goal->binary && !goal->function.name && !sweep.function.name &&
	    goal->function.start == goal->address && target <= goal->address)
		best = runs_into(binary, target, goal->address) ? VERDICT_YES : VERDICT_MAYBE;
	while (tail_calls && best != VERDICT_YES && goal->steps_left-- > 0 && sweep_next(&sweep)) {
		const enum instruction_flow flow = sweep.instruction.flow;
		const uint64_t to = binary_target(&sweep.instruction, sweep.address);
		enum call_verdict verdict = flow == FLOW_JUMP_POINTER ? VERDICT_MAYBE : VERDICT_NO;

		if ((flow == FLOW_JUMP || flow == FLOW_BRANCH) && !is_inside(&sweep, to))
			verdict = reaches(binary, to, goal, tail_calls - 1);
		best = MAX(best, verdict);
		/* A table of stubs may be one function. */
		if (flow == FLOW_JUMP_POINTER && text_equal(sweep.function.name ?: "", STUB_NAME))
			break;
	}
	return best;
}

static enum call_verdict judge(struct sites *sites, uint32_t call, uint32_t callee)
{
	uint64_t address = 0;
	uint64_t target = 0;
	const struct binary *binary = sites_binary(sites, call, &address);
	const enum binary_call kind =
		binary ? binary_call_before(binary, address + 1, &target) : CALL_UNREAD;

	if (kind != CALL_DIRECT)
		return kind == CALL_NONE ? VERDICT_NO : VERDICT_MAYBE;

	struct call_goal goal = goal_of(sites, callee);

	return reaches(binary, target, &goal, MOST_TAIL_CALLS);
}

static bool find_between(struct sites *sites, uint32_t call, uint32_t callee, uint64_t *distance)
{
	uint64_t address = 0;
	uint64_t target = 0;
	const struct binary *binary = sites_binary(sites, call, &address);

	if (!binary || binary_call_before(binary, address + 1, &target) != CALL_DIRECT)
		return false;

	struct call_goal goal = goal_of(sites, callee);
	struct sweep sweep = sweep_from(binary, target);

	*distance = target - (address + 1);
	for (int left = LONGEST_SWEEP; left-- && sweep_next(&sweep);) {
		const bool far = binary != goal.binary; /* so a stub is the best that can be seen */

		if (sweep.instruction.flow == FLOW_CALL &&
		    reaches(binary, binary_target(&sweep.instruction, sweep.address), &goal, far) >=
			    (far ? VERDICT_MAYBE : VERDICT_YES))
			return true;
	}
	return false;
}

/* FRAME_CUT is 0, and no call, so a zeroed memo is empty. */
static const struct call_memo *ask(struct sites *sites, uint32_t call, uint32_t callee,
				   bool between)
{
	sites->verdicts = sites->verdicts ?: xcalloc(MEMOS, sizeof(*sites->verdicts));

	struct call_memo *memo = &sites->verdicts[(call * 61 + callee * 2 + between) % MEMOS];

	if (memo->call != call || memo->callee != callee || memo->between != between) {
		*memo = (struct call_memo){call, callee, .between = between};
		memo->verdict = between ? find_between(sites, call, callee, &memo->distance)
					: (uint8_t)judge(sites, call, callee);
	}
	return memo;
}

enum call_verdict calls_lead_to(struct sites *sites, uint32_t call, uint32_t callee)
{
	return ask(sites, call, callee, false)->verdict;
}

bool calls_find_between(struct sites *sites, uint32_t call, uint32_t callee, uint64_t *distance)
{
	const struct call_memo *memo = ask(sites, call, callee, true);

	*distance = memo->distance;
	return memo->verdict;
}

bool calls_same_function(struct sites *sites, uint32_t a, uint32_t b)
{
	if (processes_frame_at(sites->processes, a)->code !=
	    processes_frame_at(sites->processes, b)->code)
		return false;

	const struct call_goal first = goal_of(sites, a), second = goal_of(sites, b);

	return first.function.start == second.function.start;
}

/*
 * glibc calls main() from __libc_start_call_main, and a thread's function from start_thread. If
 * those have lost their names, they are known by calling through a pointer and never returning.
 */
static bool starts_up(struct sites *sites, uint32_t call)
{
	const bool in_libc = sites_at(sites, call)->facts & SITE_LIBC;
	const struct binary *binary = sites_binary(sites, call, &(uint64_t){0});

	if (!binary || (!in_libc && module_section(binary->module, ".dynamic", &(GElf_Shdr){0})))
		return false;

	const struct call_goal goal = goal_of(sites, call);
	const char *name = goal.function.name;

	if (name)
		return text_after(name, "__libc_start") || text_equal(name, "start_thread");
	if (!in_libc ||
	    binary_call_before(binary, goal.address + 1, &(uint64_t){0}) != CALL_POINTER)
		return false;

	struct sweep sweep = sweep_from(binary, goal.function.start);

	for (int left = LONGEST_SWEEP; sweep_next(&sweep);) {
		if (sweep.instruction.flow == FLOW_RETURN || !left--)
			return false;
	}
	return true;
}

bool calls_start_up(struct sites *sites, uint32_t call)
{
	if (!sites_at(sites, call)->starts_up) {
		const bool answer = starts_up(sites, call);

		sites->at[call].starts_up = 1 + answer;
	}
	return sites->at[call].starts_up - 1;
}

/* Looks back from a call to where the link register was saved. */
static bool sets_frame_pointer(struct sites *sites, uint32_t call)
{
	const struct unwind_arch *arch = sites->binaries.arch;
	uint64_t address = 0;
	const struct binary *binary = sites_binary(sites, call, &address);

	address -= address % arch->alignment;
	for (int left = LONGEST_SWEEP; binary && left--; address -= arch->alignment) {
		const struct decoded before = binary_instruction(binary, address);

		for (size_t i = 0; i < before.count; i++) {
			const struct instruction_effect *effect = &before.effects[i];

			if (effect->base == arch->sp &&
			    (effect->kind == EFFECT_SET
				     ? effect->slot == arch->frame
				     : effect->kind == EFFECT_STORE && effect->slot == arch->link))
				return effect->kind == EFFECT_SET;
		}
	}
	return true;
}

/* On arm64, a function may save x29 beside its return address only to use it for something else. */
bool calls_keep_record(struct sites *sites, uint32_t call, const struct cfi_rule *rule)
{
	const struct unwind_arch *arch = sites->binaries.arch;

	if (!rule->framed || arch->link == arch->pc || rule->cfa.base == arch->frame)
		return rule->framed;
	if (!sites_at(sites, call)->keeps_record)
		sites->at[call].keeps_record = 1 + sets_frame_pointer(sites, call);
	return sites->at[call].keeps_record - 1;
}

/* What is pushed after the first subtraction may be a call's arguments, so it stops there. */
uint64_t calls_least_frame(struct sites *sites, uint32_t frame)
{
	const struct unwind_arch *arch = sites->binaries.arch;
	const struct call_goal goal = goal_of(sites, frame);
	uint64_t address = goal.function.start, size = 0, other_way = 0;

	for (int left = goal.binary ? 32 : 0; left--;) {
		const struct decoded each = binary_instruction(goal.binary, address);
		bool saves = false;

		/* A quick way out may come before the prologue. */
		if (each.flow == FLOW_RETURN && !size && other_way) {
			address = other_way;
			other_way = 0;
			continue;
		}
		if (each.flow == FLOW_BRANCH)
			other_way = binary_target(&each, address);
		else if (each.flow != FLOW_NEXT)
			break;
		for (size_t i = 0; i < each.count; i++)
			saves |= each.effects[i].kind == EFFECT_STORE &&
				 arch->preserved >> each.effects[i].slot & 1;
		for (const struct instruction_effect *effect = each.effects;
		     effect < each.effects + each.count; effect++) {
			if (effect->kind == EFFECT_STORE || effect->slot != arch->sp)
				continue;
			if (effect->kind != EFFECT_SET || effect->base != arch->sp ||
			    effect->offset > 0 || (!saves && effect->offset >= -8))
				return size;
			size += (uint64_t) - (int64_t)effect->offset;
			if (!saves)
				return size;
		}
		address += each.length;
	}
	return size;
}

/* The vDSO's entries make a frame for their caller, which may have none, and then their own. */
size_t calls_count_frames(struct sites *sites, uint32_t frame, int32_t size)
{
	if (!size || !(sites_at(sites, frame)->facts & SITE_VDSO))
		return size != 0;

	const struct call_goal goal = goal_of(sites, frame);
	const struct decoded first = goal.binary
					     ? binary_instruction(goal.binary, goal.function.start)
					     : (struct decoded){0};

	return first.count == 2 && first.effects[1].slot == sites->binaries.arch->sp &&
			       -2 * (int64_t)first.effects[1].offset == size
		       ? 2
		       : 1;
}
