#include "agent/region_team.h"

#include <string.h>
#include <sys/param.h>

bool region_was_parked;

static region_depths bit_of(const struct region_node *node)
{
	return node->depth ? (region_depths)1 << (node->depth - 1) : 0;
}

bool region_is_joined(const struct region_thread *thread, const struct region_node *node)
{
	return thread->joined & bit_of(node);
}

void region_adopt(struct region_thread *thread, const struct region_node *node)
{
	thread->joined &= ~bit_of(node);
}

struct region_node *region_find_open(const struct region_thread *thread, const char *name)
{
	for (struct region_node *node = thread->stack->current; node->depth; node = node->parent) {
		if (strcmp(node->name, name) == 0)
			return node;
	}
	return NULL;
}

/* Begins a region and gives its node; or NULL, with nothing to end, if it is past a limit. */
static struct region_node *enter(struct region_thread *thread, const char *name)
{
	region_calls.region_begin(name);
	if (thread->skipped) {
		region_calls.region_end(name);
		return NULL;
	}
	/* If it is a function's, no return of this thread's can end it. */
	thread->stack->current->frame = UINTPTR_MAX;
	return thread->stack->current;
}

/* Ends the innermost region, without counting that as a call. */
static void end_piece(const struct region_node *node)
{
	region_calls.region_end(node->name);
	node->record->joins++;
}

static void mark_joined(struct region_thread *thread, struct region_node *node)
{
	thread->joined |= bit_of(node);
	node->record->flags |= REGION_JOINED;
	if (thread->paused_team)
		region_set_open(node, false);
	node->time_at_join = region_config.words ? node->record->words[WORD_TIME] : 0;
}

static void forget_skipped(struct region_thread *thread)
{
	if (!thread->skipped)
		return;
	thread->skipped = 0;
	region_new_epoch(thread);
}

static void park(struct region_thread *thread, struct region_node *node)
{
	if (thread->parked_count == REGION_DEPTH_MAX)
		return;
	thread->parked[thread->parked_count++] = node;
	node->record->flags |= REGION_LEFT_OPEN;
	if (!__atomic_load_n(&region_was_parked, __ATOMIC_RELAXED))
		__atomic_store_n(&region_was_parked, true, __ATOMIC_RELAXED);
}

/* Takes the outermost parked region of that name off the list, if there is one. */
static bool unpark(struct region_thread *thread, const char *name)
{
	for (uint32_t i = thread->parked_count; i--;) {
		if (strcmp(thread->parked[i]->name, name) != 0)
			continue;
		thread->parked[i]->record->flags &= ~(uint32_t)REGION_LEFT_OPEN;
		for (thread->parked_count--; i < thread->parked_count; i++)
			thread->parked[i] = thread->parked[i + 1];
		return true;
	}
	return false;
}

static void leave_innermost(struct region_thread *thread)
{
	struct region_node *node = thread->stack->current;
	const bool is_joined = region_is_joined(thread, node);

	region_adopt(thread, node);
	node->has_begun = false;
	if (is_joined && thread->paused_team &&
	    !__atomic_load_n(&thread->paused_team->is_paused, __ATOMIC_RELAXED)) {
		node->record->flags |= REGION_OUT_OF_STEP;
		node->record->missed_time +=
			region_config.words ? agent_clock() - node->start[WORD_TIME] : 0;
	}
	if (node->mismatched || (is_joined && thread->paused_team)) {
		region_abandon(thread);
		return;
	}
	end_piece(node);
	if (!is_joined) {
		park(thread, node);
		return;
	}
	if (region_config.words)
		node->record->joined_time += node->record->words[WORD_TIME] - node->time_at_join;
	node->record->flags &= ~(uint32_t)REGION_JOINED;
}

/* The first thread's open regions, from the outermost. */
struct team_chain {
	const struct region_node *nodes[REGION_DEPTH_MAX];
	size_t count;
	char name[REGION_NAME_MAX + 1];
};

/* A mismatched region is in nobody's path. */
static void fill_chain(struct team_chain *chain, const struct region_node *node)
{
	size_t first = node->depth;

	chain->count = first;
	for (; node->depth; node = node->parent) {
		if (!__atomic_load_n(&node->mismatched, __ATOMIC_RELAXED))
			chain->nodes[--first] = node;
	}
	chain->count -= first;
	for (size_t i = 0; first && i < chain->count; i++)
		chain->nodes[i] = chain->nodes[first + i];
}

/* A copy. ThreadSanitizer would take libc's reading of another thread's name for a race. */
static const char *name_at(struct team_chain *chain, size_t index)
{
	const volatile char *name = chain->nodes[index]->name;

	for (size_t i = 0; (chain->name[i] = name[i]); i++)
		;
	return chain->name;
}

/* How many of the chain's regions, from the first, are the thread's outermost open ones. */
static size_t count_shared(const struct region_thread *thread, struct team_chain *chain)
{
	size_t shared = MIN(chain->count, thread->stack->current->depth);

	for (const struct region_node *node = thread->stack->current; node->depth;
	     node = node->parent) {
		if (node->depth <= shared &&
		    strcmp(node->name, name_at(chain, node->depth - 1U)) != 0)
			shared = node->depth - 1U;
	}
	return shared;
}

region_team region_team_lead(struct region_node *innermost)
{
	const region_team team = (uintptr_t)innermost | TEAM_PRESENT;

	if (self.paused) {
		__atomic_store_n(&innermost->is_paused, true, __ATOMIC_RELAXED);
		return team | TEAM_PAUSED;
	}
	for (const struct region_node *node = innermost; node->depth; node = node->parent)
		node->record->team_call = node->record->calls + 1;
	return team;
}

void region_team_join(region_team team)
{
	KEEP_ERRNO;
	USE_REGIONS;
	const struct region_node *innermost =
		(const void *)(team & ~(region_team)(TEAM_PRESENT | TEAM_PAUSED));
	struct team_chain chain;

	chain.count = 0;
	if (innermost)
		fill_chain(&chain, innermost);

	struct region_thread *thread = chain.count || region_self ? region_thread() : NULL;

	if (!thread && chain.count)
		region_note_uncounted(name_at(&chain, chain.count - 1));
	if (!thread || thread->joined || (!chain.count && !thread->parked_count))
		return;

	/* A thread that began the same regions in an earlier block is already inside them. */
	const size_t shared = count_shared(thread, &chain);

	forget_skipped(thread);
	while (shared < chain.count && thread->stack->current->depth > shared)
		leave_innermost(thread);
	thread->paused_team = team & TEAM_PAUSED ? innermost : NULL;
	for (size_t i = shared; i < chain.count; i++) {
		struct region_node *node = enter(thread, name_at(&chain, i));

		if (!node)
			break;
		if (!unpark(thread, node->name))
			mark_joined(thread, node);
	}
	while (thread->parked_count) {
		const char *name = thread->parked[thread->parked_count - 1]->name;

		unpark(thread, name);
		enter(thread, name);
	}
}

void region_team_leave(void)
{
	KEEP_ERRNO;
	USE_REGIONS;
	struct region_thread *thread = region_active();

	if (!thread || !thread->joined)
		return;
	forget_skipped(thread);
	/* The program may have ended some of them itself. */
	while (thread->stack->current->depth &&
	       thread->joined & (2 * bit_of(thread->stack->current) - 1))
		leave_innermost(thread);
	thread->joined = 0;
	region_show_starts(thread);
}

/* Makes a region that has just begun go on from another, which had counted `so_far`. */
static void take_over(struct region_node *node, struct region_record *old, const uint64_t *so_far)
{
	node->record->flags |= REGION_OVERLAPS;
	for (uint32_t i = 0; i < region_config.words; i++) {
		/* Atomic, since a handler's carry may move the same word. */
		__atomic_fetch_sub(&node->start[i], so_far[i], __ATOMIC_RELAXED);
		/* A gap, or the part before a pause, has been added to the old record already. */
		if (!old->calls) {
			node->record->words[i] += old->words[i];
			old->words[i] = 0;
		}
	}
}

void region_end_overlapping(struct region_thread *thread, struct region_node *node)
{
	KEEP_ERRNO;
	const region_depths joined = thread->joined;
	struct {
		const struct region_node *node;
		const uint64_t *so_far;
		bool has_begun;
	} inner[REGION_DEPTH_MAX];
	size_t count = 0;

	forget_skipped(thread);
	thread->joined &= bit_of(node) - 1;
	if (node == thread->stack->current) {
		region_calls.region_end(node->name);
		return;
	}

	UNCOUNTED(thread);

	for (struct region_node *at; (at = thread->stack->current) != node; count++) {
		inner[count].node = at;
		inner[count].has_begun = at->has_begun;
		at->has_begun = false;
		/* What an interval has shown cannot move, so there the call is split in two. */
		inner[count].so_far = region_config.is_live ? NULL : region_elapsed(thread, at);
		at->record->team_call = 0; /* its call goes on */
		if (region_config.is_live)
			end_piece(at);
		else
			region_abandon(thread);
	}
	region_end(node->name);
	while (count--) {
		struct region_node *moved = enter(thread, inner[count].node->name);

		if (!moved)
			break;
		moved->frame = inner[count].node->frame;
		moved->has_begun = inner[count].has_begun;
		if (inner[count].so_far)
			take_over(moved, inner[count].node->record, inner[count].so_far);
		if (joined & bit_of(inner[count].node))
			mark_joined(thread, moved);
	}
}
