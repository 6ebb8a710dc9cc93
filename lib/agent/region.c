/* Beginning and ending regions, and surviving calls that do not pair up. */
#include "agent/function.h"
#include "agent/region_team.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

enum {
	SMALLEST_PAGE = 4096,
	QUOTED_MAX = 100, /* two names must fit in a note */
};

/* The guess of a node that has had no child yet. No name matches it. */
static struct region_node nobody = {.successor = &nobody};

static uint64_t hash_name(const char *name)
{
	uint64_t hash = 0;

	for (size_t i = 0; i <= REGION_NAME_MAX && name[i]; i++)
		hash = (hash + (unsigned char)name[i]) * UINT64_C(0x9e3779b97f4a7c15);
	return hash;
}

static struct region_node **bucket_of(struct region_thread *thread, const char *name)
{
	const struct region_node *parent = thread->stack->current;
	const int function = region_function_of(name);

	if (function >= 0)
		return &thread->buckets[function_bucket(parent, (uint32_t)function + 1)];
	return &thread->buckets[((hash_name(name) >> 32) + (parent ? parent->index : 0U)) %
				REGION_BUCKETS];
}

/* A node is at most twice its record, and the first chunk of nodes also holds the stack. */
#define NODE_CHUNK (3 * (size_t)REGION_CHUNK)

enum {
	CHUNKS_AT_ONCE = 8
};

static struct footprint_cost chunks_cost(size_t count)
{
	return (struct footprint_cost){count * (NODE_CHUNK + REGION_CHUNK), 2};
}

/*
 * Hundreds of threads with hundreds of functions each would use up our share of the mappings. So a
 * table that outgrows its first chunk takes several at once, unless address space is limited too.
 */
static size_t next_chunks(const struct region_thread *thread)
{
	const size_t left = agent.config.table_size / REGION_CHUNK - thread->chunk_count;

	return !thread->chunk_count || footprint_is_limited() ? 1 : MIN(left, CHUNKS_AT_ONCE);
}

static bool add_chunks(struct region_thread *thread)
{
	const uint32_t slot = (uint32_t)(thread->channel.slot - agent.header->slots);
	const uint64_t offset = agent_table_offset(&agent.config, slot) +
				thread->chunk_count * (uint64_t)REGION_CHUNK;
	const size_t count = next_chunks(thread);

	/* In a forked child, the parent's table must not grow. */
	if (!agent.config.table_size || thread->is_inherited ||
	    !(thread->chunk_count ? footprint_take_more : footprint_take)(chunks_cost(count)))
		return false;

	char *records = footprint_map_shared(offset, count * REGION_CHUNK);
	char *nodes = records ? footprint_map_private(count * NODE_CHUNK) : NULL;

	if (!nodes) {
		if (records)
			footprint_unmap(records, count * REGION_CHUNK);
		footprint_give(chunks_cost(count));
		return false;
	}
	madvise(nodes, count * NODE_CHUNK, MADV_WIPEONFORK);
	thread->channel.slot->has_table = true;
	for (size_t i = 0; i < count; i++)
		thread->chunks[thread->chunk_count++] = (struct region_chunk){
			nodes + i * NODE_CHUNK, records + i * REGION_CHUNK, count - i};
	thread->stack = (struct region_stack *)thread->chunks[0].nodes;
	return true;
}

void region_wipe_on_fork(const struct region_thread *thread, bool wipe)
{
	for (size_t i = 0; i < thread->chunk_count; i += thread->chunks[i].mapped)
		madvise(thread->chunks[i].nodes, thread->chunks[i].mapped * NODE_CHUNK,
			wipe ? MADV_WIPEONFORK : MADV_KEEPONFORK);
}

void region_unmap_nodes(struct region_thread *thread)
{
	for (size_t i = 0; i < thread->chunk_count; i += thread->chunks[i].mapped) {
		const struct region_chunk *chunk = &thread->chunks[i];

		footprint_unmap(chunk->nodes, chunk->mapped * NODE_CHUNK);
		footprint_unmap(chunk->records, chunk->mapped * REGION_CHUNK);
		footprint_give(chunks_cost(chunk->mapped));
	}
}

/* Every word is written here, so that the program is never charged with our page faults. */
struct region_node *region_add_node(struct region_thread *thread, const char *name)
{
	const uint32_t words = region_config.words;
	const uint64_t offset = region_record_offset(&region_config, thread->node_count);
	const size_t chunk = offset / REGION_CHUNK, at = offset % REGION_CHUNK;
	const size_t size = strlen(name) + 1;
	const uint16_t function =
		region_config.has_functions ? (uint16_t)(region_function_of(name) + 1) : 0;

	if (chunk == thread->chunk_count && !add_chunks(thread))
		return NULL;

	struct region_node *parent = thread->stack->current;
	struct region_node **bucket = bucket_of(thread, name);
	struct region_record *record = (void *)(thread->chunks[chunk].records + at);
	struct region_node *node =
		(void *)(thread->chunks[chunk].nodes + sizeof(struct region_stack) + 2 * at);

	*node = (struct region_node){
		.last_child = &nobody,
		.successor = node,
		.parent = parent,
		.same_hash = *bucket,
		.record = record,
		.thread = thread,
		.name_mask = size < 8 ? (UINT64_C(1) << 8 * size) - 1 : UINT64_MAX,
		.short_until = size <= 8 ? SMALLEST_PAGE - 7 : 0,
		.name_size = (uint16_t)size,
		.index = (uint16_t)thread->node_count++,
		.depth = thread->root ? (uint16_t)(parent->depth + 1) : 0,
		.log_at = words && thread->calibrated ? 0 : UINT64_MAX,
		.call = function || !thread->root ? node : parent->call,
		.function = function,
		.frame = UINTPTR_MAX,
		.durations = (void *)((char *)record + region_durations_offset(words)),
	};
	memcpy(node->name, name, size);
	memset(node->start, 0, 2 * sizeof(uint64_t) * words);
	memset(record, 0, region_record_size(&region_config));
	record->parent = parent ? parent->index : 0;
	memcpy(record->name, name, size);
	*bucket = node;
	return node;
}

struct region_node *region_add_quietly(struct region_thread *thread, struct region_node *parent,
				       const char *name)
{
	UNCOUNTED(thread);
	struct region_node *current = thread->stack->current;

	thread->stack->current = parent;

	struct region_node *node = region_add_node(thread, name);

	thread->stack->current = current;
	return node;
}

static void complain(struct region_thread *thread, unsigned int kind, const char *name,
		     const char *open_name)
{
	UNCOUNTED(thread);
	char subject[sizeof(agent.header->notes[0].subject)];
	char *end = mempcpy(subject, name, strnlen(name, QUOTED_MAX));

	if (strnlen(name, QUOTED_MAX + 1) > QUOTED_MAX)
		end = stpcpy(end, "...");
	if (open_name)
		end = mempcpy(stpcpy(end, "' came while '"), open_name,
			      strnlen(open_name, QUOTED_MAX));
	*end = '\0';
	if (!thread->is_inherited)
		agent_note(kind, 0, subject);
}

static struct region_node *add_child(struct region_thread *thread, const char *name)
{
	unsigned int kind = NOTE_REGION_NO_MEMORY;
	struct region_node *node = NULL;

	if (!*name || strnlen(name, REGION_NAME_MAX + 1) > REGION_NAME_MAX) {
		kind = NOTE_REGION_NAME;
	} else if (thread->stack->current->depth == REGION_DEPTH_MAX) {
		kind = NOTE_REGION_DEPTH;
	} else if (thread->node_count >= REGION_FIRST + REGION_PATHS_MAX) {
		kind = NOTE_REGION_COUNT;
	} else {
		node = region_add_quietly(thread, thread->stack->current, name);
	}
	if (!node)
		complain(thread, kind, name, NULL);
	return node;
}

static void make_current(struct region_thread *thread, struct region_node *node)
{
	thread->stack->current = node;
	region_tag_samples(node == thread->root || thread->is_inherited ? 0 : node->index);
	signal_fence();
}

static struct region_node *find_child(struct region_thread *thread, const char *name)
{
	struct region_node *parent = thread->stack->current;
	struct region_node *node = parent->last_child->successor;

	if (node != &nobody && strcmp(node->name, name) == 0)
		return node;
	/* A loop whose end has the wrong name would otherwise nest a level deeper each time. */
	if (parent->mismatched && strcmp(parent->name, name) == 0) {
		make_current(thread, parent->parent);
		return parent;
	}
	for (node = *bucket_of(thread, name); node; node = node->same_hash) {
		if (node->parent == parent && !node->is_spare && strcmp(node->name, name) == 0)
			break;
	}
	node = node ?: add_child(thread, name);
	if (node && parent->last_child != &nobody)
		parent->last_child->successor = node;
	return node;
}

/* Three bits of a Bloom filter, by which an end is known not to be that of a skipped region. */
static uint64_t name_bits(const char *name)
{
	const uint64_t hash = hash_name(name);

	return UINT64_C(1) << (hash >> 58) | UINT64_C(1) << (hash >> 52 & 63) |
	       UINT64_C(1) << (hash >> 46 & 63);
}

void region_begin(const char *name)
{
	KEEP_ERRNO;
	USE_REGIONS;
	struct region_thread *thread = region_thread();

	if (!thread) {
		region_note_uncounted(name);
		return;
	}

	struct region_node *node = thread->skipped ? NULL : find_child(thread, name);

	if (!node) {
		thread->skipped_names =
			(thread->skipped++ ? thread->skipped_names : 0) | name_bits(name);
		region_new_epoch(thread);
		region_show_starts(thread);
		return;
	}
	region_watch(thread, node);
	/* In this order, the regions of a signal handler that interrupts us nest in this one. */
	node->parent->last_child = node;
	node->mismatched = false;
	region_enter(thread, node);
}

void region_enter(struct region_thread *thread, struct region_node *node)
{
	make_current(thread, node);
	region_stamp(thread, node);
	region_show_starts(thread);
}

void region_abandon(struct region_thread *thread)
{
	struct region_node *node = thread->stack->current;

	node->record->flags |=
		REGION_ABANDONED |
		(node->record->team_call > node->record->calls ? REGION_OUT_OF_STEP : 0);
	region_set_open(node, false);
	node->watched = 0;
	node->has_begun = false;
	make_current(thread, node->parent);
}

/*
 * The open region that an end is meant for. Any that are still open inside it are given up, unless
 * a function's call is among them: it is no mistake to end a region in a function.
 */
static struct region_node *find_open(struct region_thread *thread, const char *name)
{
	struct region_node *innermost = thread->stack->current, *node = innermost;

	while (node != thread->root && strcmp(node->name, name) != 0)
		node = node->parent;
	if (node != thread->root && innermost->call->depth > node->depth)
		return node;
	while (innermost != node && innermost->function)
		innermost = innermost->parent;
	if (innermost == thread->root && region_inherited) {
		region_inherited--;
	} else if (innermost == thread->root) {
		complain(thread, NOTE_REGION_UNBEGUN, name, NULL);
	} else if (node == thread->root) {
		innermost->mismatched = true;
		region_set_open(innermost, false);
		innermost->record->flags |= REGION_MISMATCHED;
		complain(thread, NOTE_REGION_MISMATCH, name, innermost->name);
	} else if (node != innermost) {
		if (!innermost->mismatched)
			complain(thread, NOTE_REGION_ABANDONED, innermost->name, NULL);
		while (thread->stack->current != node)
			region_abandon(thread);
	}
	return node == thread->root ? NULL : node;
}

/* Gives whether the end was that of a skipped region. A jump may have left them all. */
static bool end_skipped(struct region_thread *thread, const char *name)
{
	const bool is_skipped = !(name_bits(name) & ~thread->skipped_names);

	thread->skipped = is_skipped ? thread->skipped - 1 : 0;
	region_new_epoch(thread);
	region_show_starts(thread);
	return is_skipped;
}

void region_end(const char *name)
{
	KEEP_ERRNO;
	USE_REGIONS;
	struct region_thread *thread = region_thread();

	if (!thread || (thread->skipped && end_skipped(thread, name)))
		return;

	struct region_node *node = find_open(thread, name);

	if (node == thread->stack->current)
		region_leave(thread, node);
	else if (node)
		region_end_overlapping(thread, node);
}

void region_leave(struct region_thread *thread, struct region_node *node)
{
	const uint64_t *elapsed = region_elapsed(thread, node);

	region_set_open(node, false);
	region_add_elapsed(thread, node, elapsed);
	node->record->calls++;
	signal_fence();
	make_current(thread, node->parent);
	region_after_end(thread, node);
	region_show_starts(thread);
}
