/* A thread's readings, and keeping its open regions right when the counters move under them. */
#include "agent/region.h"

#include <string.h>

void region_new_epoch(struct region_thread *thread)
{
	const bool fast = thread->calibrated && thread->groups[0].live && !thread->holds &&
			  !thread->skipped && !thread->vfork_checks && !region_config.is_live;

	region_hide_starts(thread);
	signal_fence();
	thread->stack->epoch = ((thread->stack->epoch | 1) + 1) | fast;
	signal_fence();
}

static uint32_t words_of(uint32_t group)
{
	return WORD_VALUES + (uint32_t)region_config.groups[group].count;
}

/* Atomic, since a handler's carry may move the same word. */
static void move(uint64_t *word, uint64_t by)
{
	__atomic_fetch_add(word, by, __ATOMIC_RELAXED);
}

void region_carry(struct region_thread *thread, uint32_t group, const uint64_t *amounts)
{
	const uint32_t first = region_config.groups[group].word;

	for (uint32_t i = WORD_ENABLED; i < words_of(group); i++) {
		const uint64_t amount = amounts[i]; /* it may itself be one of the starts */

		for (struct region_node *node = thread->stack->current; node; node = node->parent)
			move(&node->start[first + i], -amount);
		move(&thread->frozen[first + i], -amount);
	}
	thread->groups[group].since = agent_clock();
	region_new_epoch(thread);
}

/* A start below 0 is what has been carried, which is all that is known to have been counted. */
static void keep_carried(uint64_t *start)
{
	if ((int64_t)*start > 0)
		*start = 0;
}

void region_lose(struct region_thread *thread, uint32_t group)
{
	const uint32_t first = region_config.groups[group].word;

	for (uint32_t i = WORD_ENABLED; i < words_of(group); i++) {
		for (struct region_node *node = thread->stack->current; node; node = node->parent)
			keep_carried(&node->start[first + i]);
		keep_carried(&thread->frozen[first + i]);
	}
	thread->groups[group].live = false;
	region_new_epoch(thread);
}

/* Charges every open region with its part of the time since the group was last known. */
static void add_gap(struct region_thread *thread, uint32_t group)
{
	const uint64_t now = agent_clock(), since = thread->groups[group].since;

	thread->groups[group].since = now;
	for (struct region_node *node = thread->stack->current; node; node = node->parent) {
		const uint64_t began = node->start[WORD_TIME];

		if (node != thread->beginning)
			move(&node->record->words[region_config.groups[group].word + WORD_GAP],
			     now - (began > since && began < now ? began : since));
	}
}

void region_recover(struct region_thread *thread, uint32_t group)
{
	if (thread->groups[group].live)
		return;
	add_gap(thread, group);
	thread->groups[group].live = true;
	region_new_epoch(thread);
}

static void read_group(struct region_thread *thread, uint32_t group, uint64_t *reading)
{
	uint64_t *words = reading + region_config.groups[group].word;

	if (thread->groups[group].live && !region_counters_read(thread, group, words))
		region_lose(thread, group);
	if (thread->groups[group].live)
		return;
	memset(words, 0, words_of(group) * sizeof(*words));
	add_gap(thread, group);
	region_counters_reopen(thread, group);
}

/* The first group is the hardware's. It is read nearest to the program, and sees least of us. */
static void read_all(struct region_thread *thread, bool is_begin, uint64_t *reading)
{
	const uint32_t count = region_config.group_count;

	if (is_begin)
		reading[WORD_TIME] = agent_clock();
	for (uint32_t i = 0; i < count; i++)
		read_group(thread, is_begin ? count - 1 - i : i, reading);
	if (!is_begin)
		reading[WORD_TIME] = agent_clock();
}

static void read_unless_held(struct region_thread *thread, bool is_begin, uint64_t *reading)
{
	if (thread->holds)
		memcpy(reading, thread->frozen, region_config.words * sizeof(*reading));
	else if (region_config.words)
		read_all(thread, is_begin, reading);
}

static void subtract(uint64_t *reading, const uint64_t *start)
{
	for (uint32_t i = 0; i < region_config.words; i++)
		reading[i] -= start[i];
}

static void stamp(struct region_thread *thread, bool is_begin, uint64_t *start)
{
	uint64_t epoch;

	do {
		epoch = region_epoch(thread->stack);
		read_unless_held(thread, is_begin, start);
	} while (epoch != region_epoch(thread->stack));
}

void region_stamp(struct region_thread *thread, struct region_node *node)
{
	thread->beginning = node;
	stamp(thread, true, node->start);
	region_set_open(node, true);
	thread->beginning = NULL;
}

static uint64_t *scratch_of(struct region_node *node)
{
	return node->start + region_config.words;
}

const uint64_t *region_elapsed(struct region_thread *thread, struct region_node *node)
{
	uint64_t epoch;

	do {
		epoch = region_epoch(thread->stack);
		read_unless_held(thread, false, scratch_of(node));
		subtract(scratch_of(node), node->start);
	} while (epoch != region_epoch(thread->stack));
	return scratch_of(node);
}

void region_hold(struct region_thread *thread)
{
	if (!thread->holds)
		stamp(thread, false, thread->frozen);
	thread->holds++;
	region_new_epoch(thread);
}

void region_release(struct region_thread *thread, bool is_pause)
{
	const struct region_node *end = is_pause ? thread->root->parent : NULL;
	uint64_t *held = scratch_of(thread->root);
	uint64_t epoch;

	if (thread->holds == 1 && region_config.words) {
		do {
			epoch = region_epoch(thread->stack);
			read_all(thread, true, held);
			subtract(held, thread->frozen);
		} while (epoch != region_epoch(thread->stack));
		for (struct region_node *node = thread->stack->current; node != end;
		     node = node->parent) {
			for (uint32_t i = 0; i < region_config.words; i++)
				move(&node->start[i], held[i]);
		}
	}
	signal_fence();
	thread->holds--;
	region_new_epoch(thread);
	region_show_starts(thread);
}

/* A gap is added to the record as it happens, so its word is left alone. */
static void save_group(const struct region_node *node, uint32_t group, const uint64_t *reading)
{
	const uint32_t first = region_config.groups[group].word;

	for (uint32_t i = first + WORD_ENABLED; i < first + words_of(group); i++)
		node->record->words[i] = reading[i] - node->start[i];
}

#define each_open_call(node, thread) \
	for (const struct region_node *node = (thread)->stack->current->call; node->function; \
	     node = node->parent->call)

static struct region_range *cut_of(const struct region_node *node)
{
	return (void *)((char *)node->record + region_cut_offset(region_config.words));
}

static void save_open_calls(const struct region_thread *thread, uint32_t first, uint32_t count,
			    const uint64_t *reading)
{
	each_open_call(node, thread)
	{
		for (uint32_t i = first; i < first + count; i++)
			cut_of(node)[i] = (struct region_range){
				node->start[i], (thread->holds ? thread->frozen : reading)[i]};
	}
}

void region_cut_calls(const struct region_thread *thread, bool is_cut)
{
	each_open_call(node, thread)
	{
		node->record->cut_call = is_cut && node->has_begun ? node->record->calls + 1 : 0;
		for (uint32_t i = 0; i < region_config.group_count; i++)
			cut_of(node)[region_config.groups[i].word + WORD_GAP].from =
				region_counters_descriptor(thread, i).word;
	}
}

static bool save_one(struct region_thread *thread, uint32_t group)
{
	struct region_node *root = thread->root, *life = root->parent;
	uint64_t *now = scratch_of(life), *words = now + region_config.groups[group].word;
	uint64_t epoch;

	do {
		epoch = region_epoch(thread->stack);
		if (!thread->groups[group].live || !region_counters_read(thread, group, words))
			return false;
		save_group(life, group, now);
		save_group(root, group, thread->holds ? thread->frozen : now);
		save_open_calls(thread, region_config.groups[group].word + WORD_ENABLED,
				words_of(group) - WORD_ENABLED, now);
	} while (thread == region_self && epoch != region_epoch(thread->stack));
	return true;
}

bool region_save_totals(struct region_thread *thread, uint32_t groups)
{
	const struct region_node *root = thread->root, *life = root->parent;
	const uint64_t now = agent_clock();
	bool whole = true;

	if (!region_config.words)
		return true;
	life->record->words[WORD_TIME] = now - life->start[WORD_TIME];
	root->record->words[WORD_TIME] =
		(thread->holds ? thread->frozen[WORD_TIME] : now) - root->start[WORD_TIME];
	save_open_calls(thread, WORD_TIME, 1, &now);
	for (uint32_t i = 0; i < groups; i++)
		whole &= save_one(thread, i);
	if (thread == region_self)
		region_show_starts(thread);
	return whole;
}
