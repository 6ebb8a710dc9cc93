/*
 * The agent tells only of the files that the linker loads. Other code is learnt from /proc, when an
 * address falls in no mapping. A bad stack has such addresses too, so a reading that brings nothing
 * makes the next one wait longer.
 */
#include "process/processes_state.h"

#include "base/clock.h"
#include "symbol/procfs.h"

#include <sys/param.h>

enum {
	LARGEST_GAP = 256,
	MOST_PIECES = 4096,
	SHORTEST_WAIT_MS = 2,
	LONGEST_WAIT_MS = 1000,
	LONGEST_JIT_WAIT_MS = 50,
	WAIT_PER_COST = 50, /* a reading holds up the process's own changes to its memory */
};

struct sink_mapping processes_mapping_of(const struct procfs_map *map)
{
	return (struct sink_mapping){.start = map->start,
				     .size = map->end - map->start,
				     .offset = map->offset,
				     .path = map->path,
				     .file_start = map->file_start,
				     .inode = map->inode,
				     .shared = map->shared};
}

/* Generated code grows, and its pieces merge. A file is known as a whole or not at all. */
static bool is_known(const struct space *space, const struct procfs_map *map)
{
	const struct space_map *piece = space_find(space, map->start);

	if (piece && piece->module != CODE_ID_ANONYMOUS)
		return true;
	while (piece && piece->end < map->end)
		piece = space_find(space, piece->end);
	return piece;
}

static bool add_unknown(struct processes *processes, struct process *process,
			const struct procfs_maps *maps)
{
	bool learnt = false;

	vec_each(map, maps) {
		if (is_known(&process->space, map))
			continue;

		const struct sink_mapping mapping = processes_mapping_of(map);

		code_map(processes, process, &mapping);
		learnt |= is_known(&process->space, map);
	}
	return learnt;
}

/* Entries that follow each other are joined. */
static void add_entry(void *arg, const struct jit_entry *entry)
{
	struct procfs_maps *maps = arg;
	struct procfs_map *last =
		maps->len ? &maps->at[maps->len - 1] : &(struct procfs_map){.start = UINT64_MAX};

	if (entry->start >= last->start && entry->start <= last->end + LARGEST_GAP)
		last->end = MAX(last->end, entry->start + entry->size);
	else if (maps->len < MOST_PIECES)
		vec_push(maps, {entry->start, entry->start + entry->size, .path = ""});
}

static bool learn(struct processes *processes, struct process *process)
{
	scoped(procfs_maps_free) struct procfs_maps maps = {0};

	error_discard(procfs_read_maps(process->image->pid, &maps));
	if (maps.len)
		return add_unknown(processes, process, &maps);
	/* It is gone. It had much the same as its parent, and whatever its own map names. */
	if (process->forked)
		error_discard(procfs_read_maps(process->parent, &maps));

	const bool inherited = add_unknown(processes, process, &maps);

	procfs_maps_free(&maps);
	error_discard(jit_read_map(&generated_of(processes, process)->source, add_entry, &maps));
	return add_unknown(processes, process, &maps) || inherited;
}

bool holes_fill(struct processes *processes, struct process *process)
{
	struct process_holes *holes = &process->holes;

	if (!processes->host.only_files || process->ended)
		return false;
	holes->missed = processes->generated.drain_ns < holes->due_ns;
	if (holes->missed)
		return false;

	const uint64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	const bool learnt = learn(processes, process);
	const uint64_t cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;

	if (learnt)
		process->token = ++processes->last_token;

	const uint64_t longest_ms = process->generated && process->generated->followed
					    ? LONGEST_JIT_WAIT_MS
					    : LONGEST_WAIT_MS;

	holes->wait_ms = MAX(learnt ? 0 : MIN(2 * holes->wait_ms, longest_ms), SHORTEST_WAIT_MS);
	holes->due_ns = processes->generated.drain_ns +
			MAX(holes->wait_ms * NS_PER_MS, WAIT_PER_COST * cost_ns);
	return learnt;
}
