/* Which file, if any, lies behind a mapping, and which frame behind an address. */
#include "process/processes_state.h"

#include "base/text.h"
#include "symbol/procfs.h"
#include "symbol/search.h"

#include <inttypes.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#define DELETED " (deleted)"

/* Set in the cache's frame for an unmapped address, to spare walks a load. */
#define FRAME_UNMAPPED (UINT32_C(1) << 31)

enum {
	LONGEST_BUILD_ID = 64,
	SPARE_DESCRIPTORS = 32,
	MOST_KERNEL_NAMES = 1 << 16,
	FRAMES_PER_CODE = 16, /* which take about as much memory */
};

static uint32_t add_code(struct processes *processes, enum code_kind kind, uint32_t owner,
			 const char *path, const char *build_id, struct module_stamp stamp)
{
	scoped(freep) char *key =
		xasprintf("%d %" PRIu32 " %s %" PRIu64 " %" PRIu64 " %" PRIu64 " %s", kind, owner,
			  build_id, stamp.inode, stamp.size, stamp.modified_ns, path);
	const uint32_t code = intern_add_text(&processes->code_keys, key);

	if (code < processes->codes.len)
		return code;

	struct code *new = vec_push(&processes->codes, {.kind = kind, .path = xstrdup(path)});

	if (kind == CODE_FILE) {
		new->module = module_new(path, build_id, stamp);
		new->module->symfs = processes->host.symfs;
	}
	return code;
}

static uint32_t add_fileless(struct processes *processes, enum code_kind kind, uint32_t owner,
			     const char *path)
{
	return add_code(processes, kind, owner, path, "", (struct module_stamp){0});
}

bool code_has_room(const struct processes *processes)
{
	return processes->frames.keys.len < processes->most_frames &&
	       processes->codes.len < processes->most_frames / FRAMES_PER_CODE;
}

/* The token tells it from any other that has had the process's id. */
uint32_t code_add_generated(struct processes *processes, const struct process *process,
			    struct generated *generated)
{
	const uint32_t code = add_fileless(processes, CODE_GENERATED, process->token, "[jit]");

	generated_release(processes->codes.at[code].generated);
	processes->codes.at[code].generated = generated;
	return code;
}

uint32_t code_add_frame(struct processes *processes, const void *key, size_t size)
{
	const uint32_t frame = processes->frames.keys.len < processes->most_frames
				       ? intern_add(&processes->frames, key, size)
				       : intern_find(&processes->frames, key, size);

	return frame == INTERN_NONE ? FRAME_OVERFLOW : frame;
}

static uint32_t add_frame(struct processes *processes, uint32_t code, uint64_t offset, bool mapped)
{
	const struct frame key = {offset, code, !mapped};

	return code_add_frame(processes, &key, sizeof(key));
}

static void add_fixed_frames(struct processes *processes)
{
	for (uint64_t frame = 0; frame < FIXED_FRAMES; frame++)
		add_frame(processes, CODE_ID_ANONYMOUS, frame, false);
}

void code_start(struct processes *processes)
{
	add_fileless(processes, CODE_OPAQUE, 0, "");
	add_fileless(processes, CODE_KERNEL, 0, "[kernel]");
	add_fileless(processes, CODE_PYTHON, 0, PYTHON_MODULE);
	add_fixed_frames(processes);
	processes->kernel_token = ++processes->last_token;
}

static void free_code(struct code *code)
{
	free(code->path);
	module_free(code->module);
	generated_release(code->generated);
}

/* Leaves each code's new number in `numbers`, which has 0 for those that are known to stay. */
static void drop_codes(struct processes *processes, uint32_t *numbers)
{
	numbers[CODE_ID_ANONYMOUS] = numbers[CODE_ID_KERNEL] = numbers[CODE_ID_PYTHON] = 0;
	idmap_each(struct process, process, &processes->by_pid) {
		if (process->ended)
			process->program = process->image->generated = CODE_ID_ANONYMOUS;
		numbers[process->program] = numbers[process->image->generated] = 0;
		vec_each(map, &process->space)
			numbers[map->module] = 0;
	}
	intern_keep(&processes->code_keys, numbers);
	for (size_t i = 0; i < processes->codes.len; i++) {
		if (numbers[i] == INTERN_NONE)
			free_code(&processes->codes.at[i]);
		else
			processes->codes.at[numbers[i]] = processes->codes.at[i];
	}
	processes->codes.len = processes->code_keys.keys.len;
	idmap_each(struct process, process, &processes->by_pid) {
		process->program = numbers[process->program];
		process->image->generated = numbers[process->image->generated];
		process->image->codes.len = 0;
		vec_each(map, &process->space)
			map->module = numbers[map->module];
	}
}

void processes_forget(struct processes *processes, const struct held_frames *held)
{
	scoped(intern_free) struct intern old = processes->frames;
	scoped(freep) uint32_t *numbers = xcalloc(processes->codes.len, sizeof(*numbers));
	struct generated_times times = generated_forget(processes);

	memset(numbers, 0xff, processes->codes.len * sizeof(*numbers));
	vec_each(number, held)
		numbers[processes_frame_at(processes, **number)->code] = 0;
	drop_codes(processes, numbers);
	processes->frames = (struct intern){0};
	vec_free(&processes->kernel_freed);
	memset(processes->cache, 0, sizeof(processes->cache));
	add_fixed_frames(processes);
	vec_each(number, held) {
		const struct frame *frame = old.keys.at[**number].bytes;
		const uint32_t code = numbers[frame->code];

		**number = processes->codes.at[code].kind == CODE_GENERATED
				   ? generated_keep(processes, frame, code, &times, **number)
				   : add_frame(processes, code, frame->offset, !frame->unmapped);
	}
	vec_free(&times);
}

void code_free(struct processes *processes)
{
	vec_each(code, &processes->codes)
		free_code(code);
	vec_free(&processes->codes);
	intern_free(&processes->code_keys);
	intern_free(&processes->frames);
	intern_free(&processes->kernel_names);
	vec_free(&processes->kernel_made);
	vec_free(&processes->kernel_freed);
	free(processes->kernel.build_id);
	free(processes->kernel.anchor);
	vec_free(&processes->kernel.modules);
	strings_free(&processes->kernel.names);
}

static struct module_user user_of(const struct process *process, uint64_t address)
{
	return (struct module_user){process->image->pid, process->parent, address};
}

/* The kernel gives out the lowest free descriptor, so a high one means that few are left. */
static void spare_descriptors(struct processes *processes, const struct module *latest)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) || latest->fd < 0 ||
	    (rlim_t)latest->fd + SPARE_DESCRIPTORS < limit.rlim_cur)
		return;
	vec_each(code, &processes->codes) {
		if (code->module && code->module != latest && code->module->fd >= 0 &&
		    module_is_at_path(code->module))
			module_close(code->module);
	}
}

static void seek_recorded(const struct sample_host *host, struct code *code)
{
	struct module *wanted = code->module;
	const struct module_search search = {.path = code->path,
					     .build_id = wanted->build_id,
					     .symfs = host->symfs,
					     .user = host->author,
					     .debug_file_will_do = true,
					     .until_ns = host->until_ns,
					     .inode = wanted->stamp.inode,
					     .elsewhere = !host->local && !wanted->stamp.inode};

	code->sought = true;
	wanted->failure = module_search(&search, &code->module);
	if (wanted->failure)
		return;
	code->unproven = !*search.build_id && !text_equal(code->module->path, code->path);
	module_free(wanted);
}

/* NULL if the code is no file that can be read. */
static struct module *open_code(struct processes *processes, uint32_t number,
				struct module_user user)
{
	struct code *code = &processes->codes.at[number];

	if (code->kind != CODE_FILE || code->module->handle)
		return code->module;
	if (!processes->host.live && !code->sought)
		seek_recorded(&processes->host, code);
	if (processes->host.live ? !module_open_through(code->module, user)
				 : !module_open(code->module))
		return NULL;
	spare_descriptors(processes, code->module);
	return code->module;
}

struct module *code_open(struct processes *processes, const struct process *process,
			 const struct space_map *map)
{
	const struct module_user user = user_of(process, map->start);
	struct module *module = open_code(processes, map->module, user);

	if (module && module->fd >= 0 && processes->host.live &&
	    !indexes_have(&process->image->codes, map->module)) {
		vec_push(&process->image->codes, map->module);
		module_add_process(module, user);
	}
	return module;
}

char *code_undeleted(const char *path)
{
	return xstrndup(path, strlen(path) - (text_ends_with(path, DELETED) ? strlen(DELETED) : 0));
}

bool code_is_anonymous(const char *path)
{
	static const char *const prefixes[] = {"//anon",    "[anon",          "[heap]", "[stack",
					       "/dev/zero", "/anon_hugepage", "/SYSV"};

	for (size_t i = 0; i < ARRAY_LEN(prefixes); i++) {
		if (text_after(path, prefixes[i]))
			return true;
	}
	return !*path;
}

/* With no build ID, what the file is now must vouch for what it was. A zeroed stamp fits none. */
static struct module_stamp vouched_stamp(const struct sink_mapping *mapping, const char *path,
					 struct module_user user)
{
	const struct module_stamp stamp = module_stamp(path, user, mapping->inode);

	if ((!mapping->inode && text_ends_with(mapping->path, DELETED)) ||
	    (mapping->time_ns && stamp.changed_ns > mapping->time_ns))
		return (struct module_stamp){0};
	return stamp;
}

static char *format_build_id(const struct sink_mapping *mapping)
{
	return module_format_build_id(mapping->build_id,
				      MIN(mapping->build_id_size, LONGEST_BUILD_ID));
}

/*
 * A runtime that must not write where it runs maps one file twice: a memory file, or one that it
 * removes at once. Those may also hold a library, and a program may be removed while it runs.
 */
static bool may_be_generated(const struct sink_mapping *mapping, const char *path, bool first)
{
	if (text_after(path, "/memfd:"))
		return true;
	if (mapping->build_id_size)
		return false;
	return mapping->shared || (text_ends_with(mapping->path, DELETED) && mapping->inode &&
				   !mapping->offset && !first && !strstr(basename(path), ".so"));
}

static uint32_t add_file(struct processes *processes, const struct sink_mapping *mapping,
			 struct module_user user, bool first)
{
	scoped(freep) char *path = code_undeleted(mapping->path);
	scoped(freep) char *build_id = format_build_id(mapping);
	const struct module_stamp stamp = *build_id ? (struct module_stamp){0}
					  : processes->host.live
						  ? vouched_stamp(mapping, path, user)
						  : (struct module_stamp){.inode = mapping->inode};
	const uint32_t code = add_code(processes, CODE_FILE, 0, path, build_id, stamp);

	if (may_be_generated(mapping, path, first) && !open_code(processes, code, user))
		return CODE_ID_ANONYMOUS;
	return code;
}

static uint32_t code_of(struct processes *processes, const struct sink_mapping *mapping,
			struct module_user user, bool first)
{
	if (!mapping->path || code_is_anonymous(mapping->path))
		return CODE_ID_ANONYMOUS;
	if (mapping->path[0] == '/')
		return add_file(processes, mapping, user, first);

	/* A 32-bit process has another vDSO than ours. */
	if (!text_equal(mapping->path, MODULE_VDSO) || mapping->start <= UINT32_MAX)
		return add_fileless(processes, CODE_OPAQUE, 0, mapping->path);

	scoped(freep) char *build_id =
		processes->host.live ? xstrdup("") : format_build_id(mapping);

	return add_code(processes, CODE_FILE, 0, MODULE_VDSO, build_id, (struct module_stamp){0});
}

/*
 * Anonymous code where a file's was is either a copy of it, as huge-page loaders make, or new code
 * in the place of a library that was unloaded: nothing tells us of an unmapping. The program itself
 * is never unloaded, and for a library we look whether the rest of it is still there.
 */
static bool is_copy_of_file(const struct processes *processes, const struct process *process,
			    const struct space_map *new)
{
	const struct space_map *old = space_find(&process->space, new->start);
	scoped(procfs_maps_free) struct procfs_maps maps = {0};

	if (!old || new->end > old->end || processes->codes.at[old->module].kind != CODE_FILE)
		return false;
	if (old->module == process->program)
		return true;
	if (processes->host.live)
		error_discard(procfs_read_maps(process->image->pid, &maps));

	const struct procfs_map *now = procfs_find_map(&maps, new->start);

	return now && now->file_start &&
	       text_after(now->path, processes->codes.at[old->module].path);
}

void code_map(struct processes *processes, struct process *process,
	      const struct sink_mapping *mapping)
{
	const struct module_user user = user_of(process, mapping->start);
	const bool is_dump = mapping->path && generated_map_dump(processes, process, mapping->path);
	struct space_map map = {mapping->start, mapping->start + mapping->size, mapping->offset,
				is_dump ? CODE_ID_ANONYMOUS
					: code_of(processes, mapping, user, !process->program)};

	if (mapping->file_start) {
		const struct module *module = open_code(processes, map.module, user);

		if (!module || !module_offset(module, map.start - mapping->file_start, &map.offset))
			map.module = CODE_ID_ANONYMOUS;
	}
	if (map.end <= map.start ||
	    (map.module == CODE_ID_ANONYMOUS && is_copy_of_file(processes, process, &map)))
		return;
	process->program = process->program ?: map.module;
	space_add(&process->space, map);
}

/* perf names a module by its file, "/lib/modules/.../snd-pcm.ko.xz", or as "[snd_pcm]". */
static char *module_name(const char *path)
{
	const char *file = basename(path);
	const char *ending = strstr(file, ".ko");
	char *name = ending ? xasprintf("[%.*s]", (int)(ending - file), file) : xstrdup(file);

	for (char *dash; (dash = strchr(name, '-'));)
		*dash = '_';
	return name;
}

void code_map_kernel(struct processes *processes, const struct sink_mapping *mapping)
{
	struct recorded_kernel *kernel = &processes->kernel;
	const char *anchor = text_after(mapping->path, SINK_KERNEL_PATH);

	if (anchor && !kernel->anchor) {
		kernel->anchor = xstrdup(anchor);
		kernel->address = mapping->offset;
		kernel->build_id = mapping->build_id_size ? format_build_id(mapping) : NULL;
	} else if (!anchor && mapping->start + mapping->size > mapping->start &&
		   (*mapping->path == '/' || *mapping->path == '[')) {
		space_add(&kernel->modules,
			  (struct space_map){mapping->start, mapping->start + mapping->size, 0,
					     (uint32_t)kernel->names.len});
		vec_push(&kernel->names, module_name(mapping->path));
	}
}

void code_change_kernel_function(struct processes *processes, const struct sink_change *change)
{
	const struct sink_mapping *mapping = change->mapping;
	const bool has_room = processes->kernel_names.keys.len < MOST_KERNEL_NAMES;
	scoped(freep) char *name =
		xasprintf("%s\t%s", has_room ? change->name : mapping->path, mapping->path);
	struct space_map map = {mapping->start, mapping->start + mapping->size, 0,
				intern_add_text(&processes->kernel_names, name) + 1};
	struct space *space = &processes->kernel_made;

	if (change->kind == SINK_KERNEL_FUNCTION_GONE && space_find(space, map.start))
		map.module = 0;
	else if (change->kind == SINK_KERNEL_FUNCTION_GONE)
		space = &processes->kernel_freed;
	if (map.end > map.start)
		space_add(space, map);
	processes->kernel_token = ++processes->last_token;
}

/* The kernel has no code at such low addresses. They are aligned, as instructions are. */
static uint64_t address_of_name(uint64_t number)
{
	return (number + 1) * sizeof(uint64_t);
}

/* The next function that the kernel makes may get the same address, so these go by their names. */
static uint32_t resolve_kernel(struct processes *processes, uint64_t address)
{
	const struct space_map *made = space_find(&processes->kernel_made, address);

	return add_frame(processes, CODE_ID_KERNEL,
			 made && made->module ? address_of_name(made->module - 1) : address, true);
}

static uint32_t resolve(struct processes *processes, const struct process *process,
			uint64_t address)
{
	const struct space_map *map = space_find(&process->space, address);

	if (!map || map->module == CODE_ID_ANONYMOUS) {
		/* The same process, which learns from such an address. */
		struct process *own = idmap_find(&processes->by_pid, process->image->pid);

		if (!map && holes_fill(processes, own))
			map = space_find(&process->space, address);
		if (!map || map->module == CODE_ID_ANONYMOUS)
			return generated_frame(processes, own, address, map) |
			       (map ? 0 : FRAME_UNMAPPED);
	}

	/* Holding the file from its first sample on keeps its names if it is later replaced. */
	code_open(processes, process, map);
	return add_frame(processes, map->module, address - map->start + map->offset, true);
}

static inline struct frame_cache_entry *cache_entry(struct processes *processes, uint32_t token,
						    uint64_t address)
{
	const uint32_t hash = ((uint32_t)address + token) * 0x9e3779b1U;

	return &processes->cache[hash >> (32 - FRAME_CACHE_BITS)];
}

static inline uint32_t resolve_cached(struct processes *processes, const struct process *process,
				      uint32_t token, uint64_t address)
{
	struct frame_cache_entry *entry = cache_entry(processes, token, address);

	if (__builtin_expect(entry->address != address || entry->token != token, 0))
		*entry = (struct frame_cache_entry){address, token,
						    process ? resolve(processes, process, address)
							    : resolve_kernel(processes, address)};
	return entry->frame;
}

bool process_has_code(const struct process *process, uint64_t address)
{
	return space_find(&process->space, address);
}

uint32_t processes_frame(struct processes *processes, const struct process *process,
			 uint64_t address)
{
	return resolve_cached(processes, process, process->token, address) & ~FRAME_UNMAPPED;
}

uint32_t processes_kernel_frame(struct processes *processes, uint64_t address)
{
	return resolve_cached(processes, NULL, processes->kernel_token, address);
}

uint32_t processes_kernel_name(struct processes *processes, const char *name)
{
	return processes_kernel_frame(
		processes, address_of_name(intern_add_text(&processes->kernel_names, name)));
}

const char *processes_kernel_name_at(const struct processes *processes, uint64_t offset)
{
	const struct space_map *freed = space_find(&processes->kernel_freed, offset);
	const uint64_t number = freed ? freed->module - 1 : offset / sizeof(uint64_t) - 1;

	return number < processes->kernel_names.keys.len
		       ? processes->kernel_names.keys.at[number].bytes
		       : NULL;
}

uint32_t processes_python_frame(struct processes *processes, struct python_frame frame)
{
	return add_frame(processes, CODE_ID_PYTHON, (uint64_t)frame.function << 32 | frame.line,
			 true);
}

bool process_address(const struct process *process, const struct frame *frame, uint64_t *address)
{
	vec_each(map, &process->space) {
		*address = map->start + (frame->offset - map->offset);
		if (map->module == frame->code && *address >= map->start && *address < map->end)
			return true;
	}
	return false;
}

size_t processes_callers(struct processes *processes, const struct process *process,
			 const uint64_t *returns, size_t count, uint32_t *frames)
{
	const uint32_t token = process->token;

	for (size_t i = 0; i < count; i++) {
		const uint32_t frame = resolve_cached(processes, process, token, returns[i] - 1);

		if (frame & FRAME_UNMAPPED)
			return i;
		frames[i] = frame;
	}
	return count;
}

void processes_limit_frames(struct processes *processes, size_t most)
{
	processes->most_frames = most;
}

size_t processes_frame_count(const struct processes *processes)
{
	return processes->frames.keys.len;
}

const struct frame *processes_frame_at(const struct processes *processes, uint32_t frame)
{
	return processes->frames.keys.at[frame].bytes;
}

size_t processes_code_count(const struct processes *processes)
{
	return processes->codes.len;
}

const struct code *processes_code_at(const struct processes *processes, uint32_t code)
{
	return &processes->codes.at[code];
}

const struct recorded_kernel *processes_kernel(const struct processes *processes)
{
	return &processes->kernel;
}
