/* Showing the launcher where each open call began, so that it can read how far it has come. */
#include "agent/region.h"

static void set_state(const struct region_node *node, enum region_state state)
{
	__atomic_thread_fence(__ATOMIC_RELEASE);
	__atomic_store_n(&node->record->state, state, __ATOMIC_RELAXED);
	__atomic_thread_fence(__ATOMIC_RELEASE);
}

/* The innermost that may be shown. The thread's life and root always are. */
static const struct region_node *innermost_of(const struct region_thread *thread)
{
	if (!region_config.words)
		return NULL;
	return region_config.is_live ? thread->stack->current : thread->root;
}

void region_set_open(struct region_node *node, bool is_open)
{
	if (!region_config.is_live && node->depth)
		return;
	node->is_open = is_open;
	set_state(node, REGION_CLOSED);
}

void region_hide_starts(const struct region_thread *thread)
{
	for (const struct region_node *node = innermost_of(thread); node; node = node->parent)
		set_state(node, REGION_CLOSED);
}

static void show_start(const struct region_thread *thread, const struct region_node *node)
{
	/* A pause is a part of the thread's life. */
	const bool held = thread->holds && node->parent;
	uint64_t *shown = node->record->words + region_config.words;

	for (uint32_t i = 0; i < region_config.words; i++)
		shown[i] = node->start[i] - (held ? thread->frozen[i] : 0);
	for (uint32_t i = 0; i < region_config.group_count; i++)
		shown[region_config.groups[i].word + WORD_GAP] =
			region_counters_descriptor(thread, i).word;
	set_state(node, held ? REGION_HELD : REGION_OPEN);
}

/* They are hidden all at once, so those around one that is shown are shown too. */
void region_show_starts(const struct region_thread *thread)
{
	for (;;) {
		const uint64_t epoch = region_epoch(thread->stack);

		for (const struct region_node *node = innermost_of(thread);
		     node && !node->record->state; node = node->parent) {
			if (node->is_open)
				show_start(thread, node);
		}
		if (epoch == region_epoch(thread->stack))
			return;
		region_hide_starts(thread);
	}
}
