/* The collector's record of code: which file, if any, lies behind a mapping or an address. */
#include "profile/collector_state.h"

#include "base/text.h"
#include "symbol/procfs.h"

#include <inttypes.h>
#include <sys/param.h>
#include <sys/resource.h>

#define DELETED " (deleted)"

enum {
	LONGEST_BUILD_ID = 64,
	SPARE_DESCRIPTORS = 32,
};

static uint32_t add_code(struct collector *collector, enum code_kind kind, uint32_t pid,
			 const char *path, const char *build_id, struct module_stamp stamp)
{
	scoped(freep) char *key =
		xasprintf("%d %" PRIu32 " %s %" PRIu64 " %" PRIu64 " %" PRIu64 " %s", kind, pid,
			  build_id, stamp.inode, stamp.size, stamp.modified_ns, path);
	const uint32_t code = intern_add_text(&collector->code_keys, key);

	if (code < collector->codes.len)
		return code;

	struct code *new = vec_push(&collector->codes,
				    {.kind = kind, .module = module_new(path, build_id, stamp)});

	if (kind == CODE_GENERATED)
		new->jit = jit_source_of(pid, collector->profile->info.start_ns);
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
	for (uint64_t frame = 0; frame < FIXED_FRAMES; frame++)
		add_frame(collector, CODE_ID_ANONYMOUS, frame, false);
}

static struct module_user user_of(const struct collector *collector, const struct process *process,
				  uint64_t address)
{
	return (struct module_user){collector->images.at[process->image].pid, process->parent,
				    address};
}

/* The kernel gives out the lowest free descriptor, so a high one means that few are left. */
static void spare_descriptors(struct collector *collector, const struct module *latest)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) || latest->fd < 0 ||
	    (rlim_t)latest->fd + SPARE_DESCRIPTORS < limit.rlim_cur)
		return;
	vec_each(code, &collector->codes) {
		if (code->module != latest && code->module->fd >= 0 &&
		    module_is_at_path(code->module))
			module_close(code->module);
	}
}

/* NULL if the code is no file that can be read. */
static struct module *open_code(struct collector *collector, uint32_t number,
				struct module_user user)
{
	const struct code *code = &collector->codes.at[number];

	if (code->kind == CODE_FILE && !code->module->handle &&
	    module_open_through(code->module, user))
		spare_descriptors(collector, code->module);
	return code->module->handle ? code->module : NULL;
}

static bool is_anonymous(const char *path)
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

static uint32_t add_file(struct collector *collector, const struct sink_mapping *mapping,
			 struct module_user user)
{
	const size_t suffix = text_ends_with(mapping->path, DELETED) ? strlen(DELETED) : 0;
	scoped(freep) char *path = xstrndup(mapping->path, strlen(mapping->path) - suffix);
	scoped(freep) char *build_id = module_format_build_id(
		mapping->build_id, MIN(mapping->build_id_size, LONGEST_BUILD_ID));
	const uint32_t code =
		add_code(collector, CODE_FILE, 0, path, build_id,
			 *build_id ? (struct module_stamp){0} : vouched_stamp(mapping, path, user));

	/* A memory file holds either a library that was never on disk, or generated code. */
	if (text_after(path, "/memfd:") && !open_code(collector, code, user))
		return CODE_ID_ANONYMOUS;
	return code;
}

static uint32_t code_of(struct collector *collector, const struct sink_mapping *mapping,
			struct module_user user)
{
	if (!mapping->path || is_anonymous(mapping->path))
		return CODE_ID_ANONYMOUS;
	if (mapping->path[0] == '/')
		return add_file(collector, mapping, user);

	/* A 32-bit process has another vDSO than ours. */
	const bool ours = text_equal(mapping->path, MODULE_VDSO) && mapping->start > UINT32_MAX;

	return add_fileless(collector, ours ? CODE_FILE : CODE_OPAQUE, 0, mapping->path);
}

/*
 * Anonymous code where a file's was is either a copy of it, as huge-page loaders make, or new code
 * in the place of a library that was unloaded: nothing tells us of an unmapping. The program itself
 * is never unloaded, and for a library we look whether the rest of it is still there.
 */
static bool is_copy_of_file(const struct collector *collector, const struct process *process,
			    const struct space_map *new)
{
	const struct space_map *old = space_find(&process->space, new->start);
	scoped(procfs_maps_free) struct procfs_maps maps = {0};

	if (!old || new->end > old->end || collector->codes.at[old->module].kind != CODE_FILE)
		return false;
	if (old->module == process->program)
		return true;
	error_discard(procfs_read_maps(collector->images.at[process->image].pid, &maps));

	const struct procfs_map *now = procfs_find_map(&maps, new->start);

	return now && now->file_start &&
	       text_after(now->path, collector->codes.at[old->module].module->path);
}

void collector_map_code(struct collector *collector, struct process *process,
			const struct sink_mapping *mapping)
{
	const struct module_user user = user_of(collector, process, mapping->start);
	struct space_map map = {mapping->start, mapping->start + mapping->size, mapping->offset,
				code_of(collector, mapping, user)};

	if (mapping->file_start) {
		const struct module *module = open_code(collector, map.module, user);

		if (!module || !module_offset(module, map.start - mapping->file_start, &map.offset))
			map.module = CODE_ID_ANONYMOUS;
	}
	if (map.end <= map.start ||
	    (map.module == CODE_ID_ANONYMOUS && is_copy_of_file(collector, process, &map)))
		return;
	process->program = process->program ?: map.module;
	space_add(&process->space, map);
}

static bool is_first_use(struct collector *collector, const struct process *process, uint32_t code)
{
	const uint32_t key[] = {process->image, code};
	const size_t before = collector->code_uses.keys.len;

	return intern_add(&collector->code_uses, key, sizeof(key)) == before;
}

uint32_t collector_resolve(struct collector *collector, const struct process *process,
			   uint64_t address)
{
	const struct space_map *map = space_find(&process->space, address);
	const struct module_user user = user_of(collector, process, address);

	if (!map || map->module == CODE_ID_ANONYMOUS)
		return add_frame(collector,
				 add_fileless(collector, CODE_GENERATED, user.pid, "[jit]"),
				 address, map);

	/* Holding the file from its first sample on keeps its names if it is later replaced. */
	struct module *module = open_code(collector, map->module, user);

	if (module && module->fd >= 0 && is_first_use(collector, process, map->module))
		module_add_process(module, user);
	return add_frame(collector, map->module, address - map->start + map->offset, true);
}

uint32_t collector_kernel_frame(struct collector *collector, uint64_t address)
{
	return add_frame(collector, CODE_ID_KERNEL, address, true);
}
