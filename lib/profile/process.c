/* The collector's record of processes, threads and what they have mapped. */
#include "profile/collector_state.h"

#include "base/text.h"

#include <inttypes.h>
#include <sys/param.h>

enum {
	LONGEST_BUILD_ID = 64
};

static uint32_t add_code(struct collector *collector, enum code_kind kind, uint32_t pid,
			 const char *path, const char *build_id, struct module_stamp stamp)
{
	scoped(freep) char *key =
		xasprintf("%d %" PRIu32 " %s %" PRIu64 " %" PRIu64 " %" PRIu64 " %s", kind, pid,
			  build_id, stamp.inode, stamp.size, stamp.modified_ns, path);
	const uint32_t code = intern_add_text(&collector->code_keys, key);

	if (code == collector->codes.len)
		vec_push(&collector->codes, {kind, pid, module_new(path, build_id, stamp)});
	return code;
}

static uint32_t add_fileless(struct collector *collector, enum code_kind kind, uint32_t pid,
			     const char *path)
{
	return add_code(collector, kind, pid, path, "", (struct module_stamp){0});
}

static uint32_t add_frame(struct collector *collector, uint32_t code, uint64_t offset, bool mapped)
{
	const struct frame_key key = {offset, code, !mapped};
	const uint32_t frame = intern_add(&collector->frame_keys, &key, sizeof(key));

	if (frame == collector->frames.len)
		vec_push(&collector->frames, {.key = key});
	return mapped ? frame : frame | FRAME_UNMAPPED;
}

void collector_add_fixed(struct collector *collector)
{
	add_fileless(collector, CODE_OPAQUE, 0, "");
	add_fileless(collector, CODE_KERNEL, 0, "[kernel]");
	add_frame(collector, CODE_ID_ANONYMOUS, 0, false);
}

static void start_image(struct collector *collector, struct process *process, uint32_t pid,
			uint32_t name)
{
	vec_free(&process->space);
	process->image = (uint32_t)collector->images.len;
	process->token = ++collector->last_token;
	vec_push(&collector->images, {pid, name});
}

/* Finding a new process moves the others. */
static struct process *find_process(struct collector *collector, uint32_t pid)
{
	const uint32_t index = intern_add(&collector->pids, &pid, sizeof(pid));

	if (index == collector->processes.len)
		start_image(collector, vec_push(&collector->processes, {.image = 0}), pid, 0);
	return &collector->processes.at[index];
}

static uint32_t find_thread(struct collector *collector, uint32_t pid, uint32_t tid)
{
	const struct process *process = find_process(collector, pid);
	const uint32_t key[] = {pid, tid};
	const uint32_t slot = intern_add(&collector->tids, key, sizeof(key));

	if (slot == collector->current_threads.len)
		vec_push(&collector->current_threads, SIZE_MAX);

	size_t *current = &collector->current_threads.at[slot];

	if (*current == SIZE_MAX || collector->threads.at[*current].image != process->image) {
		*current = collector->threads.len;
		vec_push(&collector->threads,
			 {.tid = tid,
			  .image = process->image,
			  .process = (uint32_t)(process - collector->processes.at)});
	}
	return (uint32_t)*current;
}

static bool is_last_thread(const struct collector *collector, uint32_t pid, uint32_t tid)
{
	if (!collector->threads.len)
		return false;

	const struct thread *last = &collector->threads.at[collector->last_thread];

	return last->tid == tid && collector->images.at[last->image].pid == pid &&
	       collector->processes.at[last->process].image == last->image;
}

uint32_t collector_thread(struct collector *collector, uint32_t pid, uint32_t tid)
{
	if (!is_last_thread(collector, pid, tid))
		collector->last_thread = find_thread(collector, pid, tid);

	struct thread *thread = &collector->threads.at[collector->last_thread];
	const uint32_t process_token = collector->processes.at[thread->process].token;

	if (thread->process_token != process_token) {
		thread->process_token = process_token;
		thread->token = ++collector->last_token;
	}
	return collector->last_thread;
}

static bool is_anonymous(const char *path)
{
	static const char *const prefixes[] = {"//anon",  "[anon",     "[heap]",         "[stack",
					       "/memfd:", "/dev/zero", "/anon_hugepage", "/SYSV"};

	for (size_t i = 0; i < ARRAY_LEN(prefixes); i++) {
		if (text_after(path, prefixes[i]))
			return true;
	}
	return !*path;
}

/* With no build ID, what the file is now must vouch for what it was. A zeroed stamp fits none. */
static struct module_stamp vouched_stamp(const struct collector_mapping *mapping, const char *path,
					 bool deleted)
{
	const struct module_stamp stamp = module_stamp(path);

	if ((mapping->inode ? stamp.inode != mapping->inode : deleted) ||
	    (mapping->time_ns && stamp.changed_ns > mapping->time_ns))
		return (struct module_stamp){0};
	return stamp;
}

static uint32_t add_file(struct collector *collector, const struct collector_mapping *mapping)
{
	static const char suffix[] = " (deleted)";
	const bool deleted = text_ends_with(mapping->path, suffix);
	scoped(freep) char *path =
		xstrndup(mapping->path, strlen(mapping->path) - (deleted ? strlen(suffix) : 0));
	scoped(freep) char *build_id = module_format_build_id(
		mapping->build_id, MIN(mapping->build_id_size, LONGEST_BUILD_ID));

	return add_code(collector, CODE_FILE, 0, path, build_id,
			*build_id ? (struct module_stamp){0}
				  : vouched_stamp(mapping, path, deleted));
}

static uint32_t code_of(struct collector *collector, const struct collector_mapping *mapping)
{
	if (!mapping->path || is_anonymous(mapping->path))
		return CODE_ID_ANONYMOUS;
	if (mapping->path[0] == '/')
		return add_file(collector, mapping);

	/* A 32-bit process has another vDSO than ours. */
	const bool ours = text_equal(mapping->path, MODULE_VDSO) && mapping->start > UINT32_MAX;

	return add_fileless(collector, ours ? CODE_FILE : CODE_OPAQUE, 0, mapping->path);
}

void collector_map(struct collector *collector, uint32_t pid,
		   const struct collector_mapping *mapping)
{
	struct process *process = find_process(collector, pid);
	const uint64_t end = mapping->start + mapping->size;

	if (end <= mapping->start)
		return;
	space_add(&process->space, (struct space_map){mapping->start, end, mapping->offset,
						      code_of(collector, mapping)});
	process->token = ++collector->last_token;
}

void collector_fork(struct collector *collector, uint32_t parent, uint32_t child)
{
	const struct process *from = find_process(collector, parent);
	const uint32_t name = collector->images.at[from->image].name;
	const struct space space = space_copy(&from->space);
	struct process *to = find_process(collector, child);

	start_image(collector, to, child, name);
	to->space = space;
}

void collector_exec(struct collector *collector, uint32_t pid)
{
	struct process *process = find_process(collector, pid);

	start_image(collector, process, pid, collector->images.at[process->image].name);
}

void collector_exit(struct collector *collector, uint32_t pid)
{
	struct process *process = find_process(collector, pid);

	vec_free(&process->space);
	process->token = ++collector->last_token;
}

void collector_name(struct collector *collector, uint32_t pid, uint32_t tid, const char *name)
{
	const uint32_t index = collector_thread(collector, pid, tid);
	struct thread *thread = &collector->threads.at[index];

	thread->name = profile_add_string(collector->profile, name);
	if (tid == pid)
		collector->images.at[thread->image].name = thread->name;
}

uint32_t collector_resolve(struct collector *collector, const struct process *process,
			   uint64_t address)
{
	const struct space_map *map = space_find(&process->space, address);

	if (!map || map->module == CODE_ID_ANONYMOUS) {
		const uint32_t pid = collector->images.at[process->image].pid;

		return add_frame(collector, add_fileless(collector, CODE_GENERATED, pid, "[jit]"),
				 address, map);
	}

	const struct code *code = &collector->codes.at[map->module];

	/* Holding the file from its first sample on keeps its names if it is later replaced. */
	if (code->kind == CODE_FILE)
		module_open(code->module);
	return add_frame(collector, map->module, address - map->start + map->offset, true);
}

uint32_t collector_kernel_frame(struct collector *collector, uint64_t address)
{
	return add_frame(collector, CODE_ID_KERNEL, address, true);
}
