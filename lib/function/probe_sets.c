#include "function/probe_sets.h"

#include "base/text.h"
#include "symbol/exports.h"
#include "symbol/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define LINKER_HOOK "_dl_debug_state"
/* A static program's glibc calls this once its IFUNCs have chosen, and before any constructor. */
#define STATIC_HOOK "__libc_init_first"
/* LeakSanitizer's __sanitizer::StopTheWorld(), which traces every thread of its process. */
#define LEAK_CHECK_HOOK "_ZN11__sanitizer12StopTheWorldEPFvRKNS_20SuspendedThreadsListEPvES3_"

struct probed_file {
	struct module *module;
	bool is_usable, has_sought_hooks, has_sought_leak_check;
	uint64_t hooks[2], leak_check;
	struct addresses refused; /* the offsets of instructions that the kernel will not probe */
};

struct mapped_file {
	struct probed_file *file;
	uint64_t bias;
};

struct mapped_files {
	VEC(struct mapped_file);
};

static void mapped_files_free(struct mapped_files *files)
{
	vec_free(files);
}

static void probe_list_free(struct probe_list *probes)
{
	vec_free(probes);
}

static bool is_native(const struct module *module)
{
	GElf_Ehdr header;

	return gelf_getehdr(module->elf, &header) && header.e_machine == PROBE_MACHINE &&
	       header.e_ident[EI_CLASS] == ELFCLASS64;
}

static struct probed_file *find_file(struct prober *prober, const struct procfs_map *map, pid_t tid)
{
	const struct module_user user = {(uint32_t)tid, .address = map->start};
	const struct module_stamp stamp = module_stamp(map->path, user, map->inode);
	const uint32_t number = intern_add(&prober->file_keys, &stamp, sizeof(stamp));

	if (number < prober->files.len)
		return prober->files.at[number];

	struct probed_file *file = *vec_push(&prober->files, xcalloc(1, sizeof(*file)));
	struct module *module = file->module = module_new(map->path, "", stamp);
	const bool is_open = module_open_through(module, user);

	file->is_usable = is_open && is_native(module);
	if (file->is_usable)
		module_add_process(module, user);
	else if (is_open)
		strings_add(&prober->warnings,
			    "no function is counted in %s, which is for another kind of machine",
			    map->path);
	else if (module->failure->kind != ERROR_INPUT)
		strings_add(&prober->warnings, "no function is counted in %s: %s", map->path,
			    module->failure->message);
	return file;
}

static bool has_file(const struct probed_process *process, const struct procfs_map *map)
{
	vec_each(file, &process->files) {
		if ((*file)->module->stamp.inode == map->inode &&
		    text_equal((*file)->module->path, map->path))
			return true;
	}
	return false;
}

/* A mapping starts at a page, which may be before its segment does. */
static bool find_bias(const struct module *module, const struct procfs_map *map, uint64_t *bias)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(module->elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
		    map->offset < segment.p_offset + segment.p_filesz &&
		    segment.p_offset < map->offset + (map->end - map->start)) {
			*bias = map->start - map->offset - (segment.p_vaddr - segment.p_offset);
			return true;
		}
	}
	return false;
}

static uint64_t auxiliary(const struct bytes *vector, uint64_t type)
{
	Elf64_auxv_t entry;

	for (size_t at = 0; at + sizeof(entry) <= vector->len; at += sizeof(entry)) {
		memcpy(&entry, vector->at + at, sizeof(entry));
		if (entry.a_type == type)
			return entry.a_un.a_val;
	}
	return 0;
}

static bool holds(const struct mapped_file *mapped, uint64_t address)
{
	const struct module *module = mapped->file->module;

	return address - mapped->bias >= module->low && address - mapped->bias < module->high;
}

static bool is_listed(const struct probed_process *process, const struct mapped_files *files,
		      const struct probed_file *file)
{
	vec_each(known, &process->files) {
		if (*known == file)
			return true;
	}
	vec_each(mapped, files) {
		if (mapped->file == file)
			return true;
	}
	return false;
}

/* The program is first. Libraries are mapped downwards, in the order in which they are searched. */
static struct mapped_files find_new_files(struct prober *prober,
					  const struct probed_process *process, pid_t tid,
					  uint64_t entry)
{
	scoped(procfs_maps_free) struct procfs_maps maps = {0};
	struct mapped_files files = {0};
	scoped(error_freep) struct error *error = procfs_read_maps((uint32_t)tid, &maps);

	if (error && error->errnum != ENOENT && error->errnum != ESRCH)
		strings_add(&prober->warnings, "some functions of a process may not be counted: %s",
			    error->message);
	for (size_t i = maps.len; i--;) {
		const struct procfs_map *map = &maps.at[i];

		if (!map->inode || map->shared || map->file_start || has_file(process, map))
			continue;

		struct mapped_file mapped = {.file = find_file(prober, map, tid)};

		if (!mapped.file->is_usable || is_listed(process, &files, mapped.file) ||
		    !find_bias(mapped.file->module, map, &mapped.bias))
			continue;
		vec_push(&files, mapped);
		if (holds(&mapped, entry)) {
			memmove(files.at + 1, files.at, (files.len - 1) * sizeof(mapped));
			files.at[0] = mapped;
		}
	}
	return files;
}

static struct probe_place place_of(const struct module *module, uint64_t address)
{
	const struct range *first = module->segments.at;
	struct probe_place place = {.file = module->fd};

	module_offset(module, address - (first->value - first->start), &place.offset);
	return place;
}

static int define(struct prober *prober, const struct uprobe *probes, size_t count, pid_t tid,
		  struct probe_event *event)
{
	scoped(freep) struct probe_place *places = xcalloc(count, sizeof(*places));

	for (size_t i = 0; i < count; i++)
		places[i] = probes[i].place;
	return probe_events_add(prober->events, places, count, (uint32_t)prober->probes.len, tid,
				event);
}

/* Gives 0 or an errno. */
static int find_set(struct prober *prober, const struct probe_list *probes, pid_t tid, uint64_t *id)
{
	const size_t size = probes->len * sizeof(*probes->at);
	uint32_t number = intern_find(&prober->set_keys, probes->at, size);

	if (number == INTERN_NONE) {
		struct probe_event event;
		const int errnum = define(prober, probes->at, probes->len, tid, &event);

		if (errnum)
			return errnum;
		number = intern_add(&prober->set_keys, probes->at, size);
		vec_push(&prober->sets, event);
		vec_each(probe, probes)
			vec_push(&prober->probes, *probe);
	}
	*id = prober->sets.at[number].id;
	return 0;
}

/* Its padding is zeroed too, since a list of them is a key. */
static struct uprobe *add_probe(struct probe_list *probes, const struct module *module,
				uint64_t address)
{
	const struct probe_place place = place_of(module, address);
	struct uprobe *probe = probes->len ? &probes->at[probes->len - 1] : NULL;

	if (probe && probe->place.file == place.file && probe->place.offset == place.offset)
		return probe;
	probe = memset(vec_push(probes, {0}), 0, sizeof(*probe));
	probe->place.file = place.file;
	probe->place.offset = place.offset;
	return probe;
}

static bool is_linker(const struct module *module)
{
	return module_export(module, LINKER_HOOK).address;
}

static void find_hook(struct prober *prober, struct probed_process *process,
		      const struct mapped_file *mapped, pid_t tid, bool is_dynamic)
{
	scoped(probe_list_free) struct probe_list probes = {0};
	struct probed_file *file = mapped->file;

	if (!file->has_sought_hooks) {
		file->hooks[0] = probe_find_function(file->module, LINKER_HOOK);
		file->hooks[1] = is_dynamic ? 0 : probe_find_function(file->module, STATIC_HOOK);
		file->has_sought_hooks = true;
	}
	process->linker = (struct loaded_module){file->module, mapped->bias};
	for (size_t i = 0; i < ARRAY_LEN(file->hooks); i++) {
		if (file->hooks[i])
			add_probe(&probes, file->module, file->hooks[i]);
	}

	uint64_t *id = &process->hooks.ids[HOOK_LINKER];
	const int errnum = probes.len ? find_set(prober, &probes, tid, id) : 0;

	if (is_dynamic && !*id && errnum != ESRCH)
		strings_add(&prober->warnings,
			    "no function is counted in the libraries that %s loads from now on: %s",
			    file->module->path,
			    errnum ? strerror(errnum) : "it has no " LINKER_HOOK);
}

static void find_leak_check(struct prober *prober, struct probed_process *process,
			    struct probed_file *file, pid_t tid, bool is_program)
{
	scoped(probe_list_free) struct probe_list probes = {0};

	if (!file->has_sought_leak_check &&
	    (is_program || module_export(file->module, "__lsan_do_leak_check").address))
		file->leak_check = probe_find_function(file->module, LEAK_CHECK_HOOK);
	file->has_sought_leak_check = true;
	if (!file->leak_check)
		return;
	add_probe(&probes, file->module, file->leak_check);
	find_set(prober, &probes, tid, &process->hooks.ids[HOOK_LEAK_CHECK]);
}

/* The instruction after that one, if nothing else leads there; or 0. */
static uint64_t sole_successor(const struct module_sites *sites, uint64_t address)
{
	vec_each(each, &sites->bodies) {
		const struct code_body *body = *each;
		const size_t next = count_up_to(body->steps.at, body->steps.len, address, address);

		if (address >= body->start && address < body->end && next < body->steps.len)
			return body->steps.at[next].is_target ? 0 : body->steps.at[next].address;
	}
	return 0;
}

/* Adds the site to the probes, or gives the reason why it can have none. */
static const char *add_site(struct prober *prober, const struct probed_file *file,
			    const struct module_sites *sites, const struct code_site *site,
			    struct probe_list *probes)
{
	struct probed_instruction instruction;
	uint64_t address = site->address;

	for (;;) {
		const uint8_t *bytes = site_finder_bytes(prober->finder, file->module, address);

		instruction = probe_instruction(bytes);
		if (instruction.fit != PROBE_FITS_NEXT ||
		    !(address = sole_successor(sites, address)))
			break;
	}
	if (!address || instruction.fit == PROBE_MISREAD)
		return "the kernel's probes would misread its first instruction";
	if (instruction.fit == PROBE_UNDECIDED && site->code.kind != SITE_ENTRY)
		return "a probe cannot tell whether one of its conditional jumps is taken";

	struct uprobe *probe = add_probe(probes, file->module, address);

	vec_each(offset, &file->refused)
		instruction.fit = *offset == probe->place.offset ? PROBE_REFUSED : instruction.fit;
	if (instruction.fit == PROBE_REFUSED)
		return site->code.kind == SITE_ENTRY
			       ? "the kernel will not probe its first instruction"
			       : "the kernel will not probe an instruction by which it ends";
	if (probe->count == PROBE_SITES)
		return "too many functions begin at its first instruction";
	probe->instruction.has_popped = instruction.has_popped;
	probe->instruction.condition = instruction.condition;
	probe->sites[probe->count].code = site->code;
	probe->sites[probe->count++].has_loop = site->has_loop;
	return NULL;
}

/* False if it has barred some site. */
static bool list_probes(struct prober *prober, const struct mapped_files *files,
			struct modules_sites *modules, struct probe_list *probes)
{
	bool is_whole = true;

	probes->len = 0;
	for (size_t i = 0; i < modules->len; i++) {
		struct module_sites *sites = &modules->at[i];

		vec_each(site, &sites->sites) {
			const char *reason =
				site->code.kind == SITE_LOOP
					? NULL
					: add_site(prober, files->at[i].file, sites, site, probes);

			if (reason)
				vec_push(&sites->barred, {site->address, reason});
			is_whole &= !reason;
		}
	}
	return is_whole;
}

/* The kernel refuses a whole event, and does not say for which probe. Gives how many it found. */
static size_t find_refused(struct prober *prober, const struct uprobe *probes, size_t count,
			   pid_t tid, bool has_one)
{
	struct probe_event trial;
	const int errnum = has_one ? EINVAL : define(prober, probes, count, tid, &trial);

	if (!errnum)
		close(trial.anchor);
	if (!probe_is_refusal(errnum))
		return 0;
	if (count == 1) {
		vec_each(file, &prober->files) {
			if ((*file)->module->fd == probes->place.file)
				vec_push(&(*file)->refused, probes->place.offset);
		}
		return 1;
	}

	const size_t half = count / 2, found = find_refused(prober, probes, half, tid, false);

	return found + find_refused(prober, probes + half, count - half, tid, !found);
}

static void choose_indirect(const struct mapped_files *files, struct modules_sites *modules,
			    pid_t tid)
{
	for (size_t i = 0; i < modules->len; i++) {
		const struct loaded_module loaded = {modules->at[i].module, files->at[i].bias};

		vec_each(each, &modules->at[i].indirect)
			each->chosen =
				each->chosen ?: probe_find_chosen(loaded, tid, each->resolver);
	}
}

/* False if it has to wait until the process has been relocated. */
static bool add_set(struct prober *prober, struct probed_process *process,
		    const struct mapped_files *files, pid_t tid, bool can_wait)
{
	scoped(modules_sites_free) struct modules_sites modules = {0};
	scoped(probe_list_free) struct probe_list probes = {0};
	uint64_t id = 0;
	int errnum = 0;

	prober->finder = prober->finder ?: site_finder_new(prober->names);
	vec_each(mapped, files)
		vec_push(&modules, {.module = mapped->file->module});
	do {
		while (!site_finder_find(prober->finder, &modules)) {
			if (can_wait)
				return false;
			choose_indirect(files, &modules, tid);
		}
	} while (!list_probes(prober, files, &modules, &probes) ||
		 (probes.len && probe_is_refusal(errnum = find_set(prober, &probes, tid, &id)) &&
		  find_refused(prober, probes.at, probes.len, tid, true)));
	if (id)
		vec_push(&process->sets, id);
	else if (probes.len && errnum != ESRCH)
		strings_add(&prober->warnings,
			    "no function is counted in %s or what was loaded with it, since the "
			    "kernel refused their probes: %s",
			    files->at->file->module->path, strerror(errnum));
	return true;
}

void prober_update(struct prober *prober, struct probed_process *process, pid_t tid,
		   enum probe_moment moment)
{
	if (moment == MOMENT_AT_HOOK && process->hooks.ids[HOOK_LINKER] &&
	    probe_linker_is_busy(process->linker, tid))
		return;

	scoped(bytes_free) struct bytes vector = procfs_bytes((uint32_t)tid, "auxv");
	const uint64_t entry = auxiliary(&vector, AT_ENTRY), base = auxiliary(&vector, AT_BASE);
	scoped(mapped_files_free) struct mapped_files files =
		find_new_files(prober, process, tid, entry);

	vec_each(mapped, &files) {
		if (!process->linker.module && holds(mapped, base ?: entry))
			find_hook(prober, process, mapped, tid,
				  base || is_linker(mapped->file->module));
		find_leak_check(prober, process, mapped->file, tid, holds(mapped, entry));
	}

	/* A tail call is followed only into the modules that come in the same set. */
	const bool can_wait = moment == MOMENT_EXECUTED && process->hooks.ids[HOOK_LINKER];

	if (!files.len || (can_wait && (base || is_linker(process->linker.module))) ||
	    !add_set(prober, process, &files, tid, can_wait))
		return;
	vec_each(mapped, &files)
		vec_push(&process->files, mapped->file);
}

uint64_t prober_probe_self(struct prober *prober, const uintptr_t *addresses, struct uprobe *probes,
			   size_t count)
{
	scoped(procfs_maps_free) struct procfs_maps maps = {0};
	scoped(closep) int program = open("/proc/self/exe", O_PATH | O_CLOEXEC);
	uint64_t id = 0;

	error_discard(procfs_read_maps((uint32_t)getpid(), &maps));
	for (size_t i = 0; i < count; i++) {
		const struct procfs_map *map = procfs_find_map(&maps, addresses[i]);

		if (!map)
			return 0;
		probes[i].place =
			(struct probe_place){program, addresses[i] - map->start + map->offset};
	}
	errno = find_set(prober, &(struct probe_list){probes, .len = count}, 0, &id);
	return id;
}

void probed_process_free(struct probed_process *process)
{
	vec_free(&process->files);
	vec_free(&process->sets);
}

void prober_end_round(struct prober *prober)
{
	vec_each(set, &prober->sets)
		close(set->anchor);
	vec_free(&prober->sets);
	vec_free(&prober->probes);
	intern_free(&prober->set_keys);
}

void prober_free(struct prober *prober)
{
	prober_end_round(prober);
	if (prober->finder)
		site_finder_free(prober->finder);
	vec_each(file, &prober->files) {
		module_free((*file)->module);
		vec_free(&(*file)->refused);
		free(*file);
	}
	vec_free(&prober->files);
	intern_free(&prober->file_keys);
	strings_free(&prober->warnings);
}
