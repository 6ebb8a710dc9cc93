/*
 * Regions under EBB, where a thread may read its own PMCs.
 *
 * A PMC has 32 bits. So the overflow branch, and the watchdog too, empty the PMCs and take what
 * they held off the start of every open region. The calls themselves then only subtract.
 */
#include "arch/powerpc/agent/ebb.h"
#include "arch/powerpc/agent/ebb_pmcs.h"

#include <string.h>

enum {
	PAGE = 4096
};

unsigned int ebb_quick_pmcs;

/* After an eviction the PMCs may still be readable, and hold another user's counts. */
bool ebb_region_read(uint64_t *words)
{
	if (ebb_is_evicted())
		return false;
	words[WORD_GAP] = words[WORD_ENABLED] = words[WORD_RUNNING] = 0;
	read_pmcs(words + WORD_VALUES, region_config.groups[0].count);
	signal_fence();
	return !ebb_is_evicted();
}

static void recover(struct region_thread *thread)
{
	thread->stack->on_pmu = &ebb.pages[0]->index;
	region_recover(thread, 0);
}

void ebb_region_join(struct region_thread *thread)
{
	ebb_freeze_reset();
	if (!ebb_is_evicted())
		recover(thread);
}

void ebb_region_tag_samples(void)
{
	ebb.region = (uint64_t)self.region << AGENT_FLAT_REGION;
}

void ebb_region_lose(void)
{
	struct region_thread *thread = region_active();

	if (agent.config.counting && thread)
		region_lose(thread, 0);
}

void ebb_region_carry(bool is_branch)
{
	struct region_thread *thread = region_active();
	const uint64_t mask = signal_block_all();
	uint64_t words[WORD_VALUES + PMCS];
	const bool was_live = thread && thread->groups[0].live && ebb_region_read(words);

	if (thread)
		ebb_freeze_account(thread, was_live, is_branch);
	ebb_zero_counters();
	if (ebb_is_evicted()) {
		ebb_region_lose();
	} else if (thread) {
		if (was_live)
			region_carry(thread, 0, words);
		recover(thread);
		/* No other thread can read these registers, should the process end first. */
		region_save_totals(thread, 1);
	}
	signal_mask(SIG_SETMASK, mask);
}

/* Unlike a restart, this leaves branches off if they were: it may have interrupted our own work. */
void ebb_region_settle(void)
{
	if (!ebb.counting || !self.armed || !agent_is_home() || ebb_is_evicted())
		return;

	KEEP_ERRNO;
	const uint64_t mask = signal_mask(SIG_SETMASK, ~SIGNAL_BIT(SIGILL));
	const bool was_on = ebb_turn_off();

	spr_write(SPR_MMCR0, MMCR0_FC);
	ebb_region_carry(false);
	spr_write(SPR_MMCR0, MMCR0_PMAE);
	if (was_on)
		spr_write(SPR_BESCR, BESCR_GE | BESCR_PME);
	signal_mask(SIG_SETMASK, mask);
}

ALWAYS_INLINE uint64_t word_at(const char *bytes)
{
	uint64_t word;

	memcpy(&word, bytes, sizeof(word));
	return word;
}

/* Whether one load can check the name: it is short, and not at the very end of a page. */
ALWAYS_INLINE bool is_short(const struct region_node *node, const char *name)
{
	return (uintptr_t)name % PAGE < node->short_until;
}

/* Compares 8 bytes at a time. That reads past the end of a name, but never off its page. */
ALWAYS_INLINE bool is_named(const struct region_node *node, const char *name, bool is_long)
{
	if (!is_long)
		return !((word_at(name) ^ word_at(node->name)) & node->name_mask);

	const size_t size = node->name_size;

	if (size <= 8 || (uintptr_t)name % PAGE + size > PAGE)
		return false;

	uint64_t different = word_at(name + size - 8) ^ word_at(node->name + size - 8);

	for (size_t at = 0; at < size - 8; at += 8)
		different |= word_at(name + at) ^ word_at(node->name + at);
	return !different;
}

/* gcc makes a tail call only within a file, and any other call costs the usual case a frame. */
#define OUT_OF_LINE __attribute__((noinline, cold)) static

OUT_OF_LINE void begin_slowly(const char *name)
{
	region_begin(name);
}

OUT_OF_LINE void end_slowly(const char *name)
{
	region_end(name);
}

OUT_OF_LINE void log_late(struct region_node *node, uint64_t now, uint64_t time)
{
	region_log_late(node, now, time);
}

OUT_OF_LINE void stamp_again(struct region_node *node)
{
	KEEP_ERRNO;

	region_stamp(node->thread, node);
}

/*
 * These are region_begin() and region_end() for the usual case, which they leave all else to. A
 * long name needs more registers than are free, so it goes to a second copy, `longer`, which has
 * none.
 */
ALWAYS_INLINE void begin(const char *name, unsigned int count, void (*longer)(const char *))
{
	struct region_stack *stack = region_stack;
	const uint64_t epoch = region_epoch(stack);

	if (unlikely(!(epoch & 1)))
		return begin_slowly(name);

	struct region_node *parent = stack->current, *node = parent->last_child->successor;

	if (longer && unlikely(!is_short(node, name)))
		return longer(name);
	if (unlikely(!is_named(node, name, !longer)))
		return begin_slowly(name);
	parent->last_child = node;
	stack->current = node;
	signal_fence();
	if (unlikely(!ebb_stamp(stack, node, epoch, count)))
		stamp_again(node);
}

ALWAYS_INLINE void end(const char *name, unsigned int count, void (*longer)(const char *))
{
	struct region_stack *stack = region_stack;
	const uint64_t epoch = region_epoch(stack);
	struct region_node *node = stack->current;
	uint64_t now, time;

	if (unlikely(!(epoch & 1)))
		return end_slowly(name);
	if (longer && unlikely(!is_short(node, name)))
		return longer(name);
	if (unlikely(!is_named(node, name, !longer) ||
		     !ebb_add_call(stack, node, epoch, count, &now, &time)))
		return end_slowly(name);
	signal_fence();
	stack->current = node->parent;
	if (unlikely(now >= node->log_at))
		log_late(node, now, time);
}

#define CALL(call, count) \
	__attribute__((noinline)) static void call##_long_##count(const char *name) \
	{ \
		call(name, count, NULL); \
	} \
	static void call##_##count(const char *name) \
	{ \
		call(name, count, call##_long_##count); \
	}

CALL(begin, 2)
CALL(begin, 4)
CALL(begin, 6)
CALL(end, 2)
CALL(end, 4)
CALL(end, 6)

void ebb_region_choose_calls(void)
{
	const struct region_group *group = &region_config.groups[0];

	if (region_config.group_count != 1 || group->method != REGION_EBB)
		return;
	ebb_quick_pmcs = group->count;
	region_calls.region_begin = group->count == 6   ? begin_6
				    : group->count == 4 ? begin_4
							: begin_2;
	region_calls.region_end = group->count == 6 ? end_6 : group->count == 4 ? end_4 : end_2;
}
