#include "symbol/module.h"

#include "base/clock.h"
#include "base/elfutils.h"
#include "base/text.h"
#include "base/untrusted.h"
#include "symbol/debugfile.h"
#include "symbol/go.h"
#include "symbol/namesake.h"
#include "symbol/procfs.h"

#include <errno.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/param.h>
#include <unistd.h>

enum {
	LARGEST_READ = 32 << 20,
	MOST_ATTEMPTS = 64,
};

/* The ways to a mapped file, in the order in which they are tried. */
enum module_route {
	ROUTE_ROOT,
	ROUTE_PROGRAM,
	ROUTE_MAPPING,
	ROUTE_PARENT_ROOT, /* for a process that has ended, in a container that has not */
	ROUTE_OWN_PATH,
	ROUTES,
};

/* Deleting a file moves its change time, which then says nothing about its contents. */
static struct module_stamp stamp_of(const struct stat *status)
{
	return (struct module_stamp){
		status->st_ino, (uint64_t)status->st_size, timespec_ns(status->st_mtim),
		timespec_ns(status->st_nlink ? status->st_ctim : status->st_mtim)};
}

/* An O_PATH descriptor, or -1 and errno. */
static int follow(enum module_route route, const char *path, struct module_user user)
{
	switch (route) {
	case ROUTE_ROOT:
		return procfs_reach_path(user.pid, path);
	case ROUTE_PROGRAM:
		return procfs_reach_program(user.pid);
	case ROUTE_MAPPING:
		return procfs_reach_mapping(user.pid, user.address);
	case ROUTE_PARENT_ROOT:
		return procfs_reach_path(user.parent, path);
	default:
		return open(path, O_PATH | O_CLOEXEC);
	}
}

struct module_stamp module_stamp(const char *path, struct module_user user, uint64_t inode)
{
	for (enum module_route route = inode ? ROUTE_ROOT : ROUTE_OWN_PATH; route < ROUTES;
	     route++) {
		scoped(closep) int fd = follow(route, path, user);
		struct stat status;

		if (fd >= 0 && !fstat(fd, &status) && (!inode || status.st_ino == inode))
			return stamp_of(&status);
	}
	return (struct module_stamp){0};
}

bool module_same_contents(struct module_stamp a, struct module_stamp b)
{
	return a.inode == b.inode && a.size == b.size && a.modified_ns == b.modified_ns;
}

char *module_format_build_id(const uint8_t *bytes, size_t size)
{
	char *text = xcalloc(size + 1, 2);

	for (size_t i = 0; i < size; i++)
		snprintf(text + 2 * i, 3, "%02x", bytes[i]);
	return text;
}

struct module *module_new(const char *path, const char *build_id, struct module_stamp stamp)
{
	struct module *module = xcalloc(1, sizeof(*module));

	*module = (struct module){
		.path = xstrdup(path), .build_id = xstrdup(build_id), .stamp = stamp, .fd = -1};
	return module;
}

void module_close(struct module *module)
{
	if (module->namesakes)
		namesakes_free(module->namesakes);
	free(module->namesakes);
	go_free(module->go);
	dwfl_end(module->session);
	elf_end(module->elf);
	closep(&module->fd);
	vec_free(&module->segments);
	vec_free(&module->symbols);
	vec_free(&module->variables);
	*module = (struct module){.path = module->path,
				  .build_id = module->build_id,
				  .stamp = module->stamp,
				  .failure = module->failure,
				  .user = module->user,
				  .attempts = module->attempts,
				  .was_asked = module->was_asked,
				  .identity = module->identity,
				  .symfs = module->symfs,
				  .refusal = module->refusal,
				  .fd = -1};
}

void module_free(struct module *module)
{
	if (!module)
		return;
	module_close(module);
	error_free(module->failure);
	error_free(module->refusal);
	free(module->identity);
	free(module->path);
	free(module->build_id);
	free(module);
}

void module_freep(struct module **module)
{
	module_free(take(*module));
}

/* Every 64-bit process gets the same vDSO. Its section headers come last. */
static Elf *read_vdso(void)
{
	const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)getauxval(AT_SYSINFO_EHDR);

	if (!header)
		return NULL;
	return elf_memory((char *)header, header->e_shoff + header->e_shnum * sizeof(ElfW(Shdr)));
}

static struct error *changed(const struct module *module)
{
	return error_new(ERROR_INPUT, "%s has changed since it ran", module->path);
}

static struct error *check_build_id(struct module *module)
{
	const void *bytes = NULL;
	const ssize_t size = module->elf ? dwelf_elf_gnu_build_id(module->elf, &bytes) : 0;
	scoped(freep) char *found = module_format_build_id(bytes, size > 0 ? (size_t)size : 0);

	if (*module->build_id && !text_equal(module->build_id, found))
		return changed(module);
	free(module->build_id);
	module->build_id = take(found);
	return NULL;
}

static struct error *open_checked(struct module *module, const struct identity *user,
				  const char *name)
{
	struct stat status;

	module->fd = untrusted_open(user, name, &status);
	if (module->fd < 0)
		return untrusted_error(errno, user, module->path);
	if (!*module->build_id && !module_same_contents(module->stamp, stamp_of(&status)))
		return changed(module);
	/* Not mapped during the run: that would kill us with SIGBUS if the file were truncated. */
	module->elf = elf_begin(module->fd, ELF_C_READ, NULL);
	TRY(check_build_id(module));
	module->stamp = stamp_of(&status);
	module->owner = status.st_uid;
	return NULL;
}

/* Our own rights count, since the file must prove to be the one that the process had in memory. */
static struct error *open_route(struct module *module, enum module_route route)
{
	scoped(closep) int place = follow(route, module->path, module->user);

	if (place < 0)
		return error_errno(errno, "cannot open %s", module->path);

	scoped(freep) char *name = untrusted_name(place, module->path);

	return open_checked(module, NULL, name);
}

/* The failure that is told is that of the path itself. */
static struct error *open_file(struct module *module)
{
	bool needs_root = false;

	for (enum module_route route = ROUTE_ROOT;; route++) {
		scoped(error_freep) struct error *error = open_route(module, route);

		if (error && route == ROUTE_OWN_PATH && needs_root)
			return error_new(error->kind,
					 "%s, and only root may read the file that was mapped",
					 error->message);
		if (!error || route == ROUTE_OWN_PATH)
			return take(error);
		needs_root |= route == ROUTE_MAPPING && error->errnum == EPERM;
		module_close(module);
	}
}

/* libdwfl gets a counted reference to the file that was checked, and never opens it by name. */
static int lend_elf(Dwfl_Module *handle, void **module_arg, const char *name, Dwarf_Addr base,
		    char **file_name, Elf **elf)
{
	const struct module *module = *module_arg;

	(void)handle, (void)name, (void)base;
	*file_name = xstrdup(module->path);
	*elf = module->fd < 0 ? read_vdso() : elf_begin(module->fd, ELF_C_READ, module->elf);
	return -1;
}

/*
 * objcopy leaves a debug file's segments empty, and moves their offsets. The linker put each at the
 * first offset after the one before that suits its address, so the old offsets can be worked out.
 */
static void restore_offset(GElf_Phdr *header, uint64_t end)
{
	header->p_offset = end + ((header->p_vaddr - end) & (MAX(header->p_align, 1) - 1));
	header->p_filesz = header->p_memsz;
}

static bool has_empty_code(const struct module *module)
{
	GElf_Phdr header;

	for (int i = 0; gelf_getphdr(module->elf, i, &header); i++) {
		if (header.p_type == PT_LOAD && header.p_flags & PF_X &&
		    header.p_filesz < header.p_memsz)
			return true;
	}
	return false;
}

/* Reports the module at its own link addresses, so that libdwfl adds no bias. */
static struct error *start_session(struct module *module)
{
	static const Dwfl_Callbacks callbacks = {.find_elf = lend_elf,
						 .find_debuginfo = debugfile_find};
	uint64_t end = 0; /* of the segment before, in the file */
	GElf_Phdr header;
	GElf_Shdr text;
	void **arg = NULL;

	module->is_debug_file =
		module_section(module, ".text", &text) && text.sh_type == SHT_NOBITS;

	const bool moved = module->is_debug_file && has_empty_code(module);

	for (int i = 0; gelf_getphdr(module->elf, i, &header); i++) {
		if (header.p_type != PT_LOAD)
			continue;
		if (moved)
			restore_offset(&header, end);
		end = header.p_offset + header.p_filesz;
		module->low = module->high ? module->low : header.p_vaddr & -header.p_align;
		module->high = MAX(module->high, header.p_vaddr + header.p_memsz);
		ranges_add(&module->segments, header.p_offset, header.p_filesz, header.p_vaddr);
	}
	if (!module->segments.len)
		return error_new(ERROR_INPUT, "%s is not an ELF program", module->path);
	ranges_seal(&module->segments);
	module->session = mem_check(dwfl_begin(&callbacks));
	module->handle = mem_check(
		dwfl_report_module(module->session, module->path, module->low, module->high));
	dwfl_module_info(module->handle, &arg, NULL, NULL, NULL, NULL, NULL, NULL);
	*arg = module;
	dwfl_report_end(module->session, NULL, NULL);
	return NULL;
}

/* Whether the module is the vDSO, which is then read from our own memory. */
static bool open_vdso(struct module *module)
{
	elf_version(EV_CURRENT);
	if (text_equal(module->path, MODULE_VDSO))
		module->elf = read_vdso();
	return module->elf;
}

struct error *module_open_as(struct module *module, const struct identity *user)
{
	TRY(open_vdso(module) ? check_build_id(module) : open_checked(module, user, module->path));
	return start_session(module);
}

static struct error *open_module(struct module *module)
{
	TRY(open_vdso(module) ? check_build_id(module) : open_file(module));
	return start_session(module);
}

bool module_open(struct module *module)
{
	if (!module->handle && !module->failure) {
		module->failure = open_module(module);
		if (module->failure)
			module_close(module);
	}
	return module->handle;
}

bool module_open_through(struct module *module, struct module_user user)
{
	if (module->handle || (module->failure && (user.pid == module->user.pid ||
						   module->attempts++ >= MOST_ATTEMPTS)))
		return module->handle;
	error_free(take(module->failure));
	module->user = user;
	return module_open(module);
}

bool module_is_at_path(const struct module *module)
{
	struct stat status;

	return !stat(module->path, &status) &&
	       module_same_contents(module->stamp, stamp_of(&status));
}

/*
 * libdw reads every DWARF section whole, which for a large file takes far longer than its use. The
 * mapping is private, as are libdwfl's own of debug files, since discarded.c writes to it.
 */
static void map_instead(struct module *module)
{
	int fd = module->fd;
	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP_PRIVATE, NULL);

	if (!elf)
		return;
	module->fd = -1;
	module_close(module);
	module->fd = fd;
	module->elf = elf;
	module->failure = start_session(module);
}

bool module_recheck(struct module *module)
{
	struct stat status;

	if (module->fd >= 0 &&
	    (fstat(module->fd, &status) || !module_same_contents(module->stamp, stamp_of(&status))))
		module_close(module);
	return module_open(module);
}

bool module_reopen(struct module *module)
{
	/* Another user could truncate a file of theirs while we had it mapped. */
	if (module_recheck(module) && module->stamp.size > LARGEST_READ &&
	    (!module->owner || module->owner == geteuid()))
		map_instead(module);
	return module->handle;
}

bool module_address(const struct module *module, uint64_t offset, uint64_t *address)
{
	const struct range *segment = ranges_find(&module->segments, offset);

	if (segment)
		*address = segment->value + (offset - segment->start);
	return segment;
}

bool module_offset(const struct module *module, uint64_t distance, uint64_t *offset)
{
	const struct range *first = module->segments.at;
	const uint64_t address = first->value - first->start + distance;
	const uint64_t page_mask = (uint64_t)getpagesize() - 1;

	/* A segment is mapped from the start of its first page, which it may share. */
	for (size_t i = module->segments.len; i--;) {
		const struct range *segment = &module->segments.at[i];

		*offset = segment->start + (address - segment->value);
		if (address >= (segment->value & ~page_mask))
			return *offset < segment->end;
	}
	return false;
}

/* The vDSO has no file, and is in our own memory. */
static size_t read_file(const struct module *module, uint64_t offset, void *bytes, size_t size)
{
	size_t whole = 0;
	const char *image = module->fd < 0 ? elf_rawfile(module->elf, &whole) : NULL;

	if (!image) {
		const long got = TEMP_FAILURE_RETRY(pread(module->fd, bytes, size, (off_t)offset));

		return got > 0 ? (size_t)got : 0;
	}
	if (offset >= whole)
		return 0;
	size = MIN(size, whole - offset);
	memcpy(bytes, image + offset, size);
	return size;
}

size_t module_read(const struct module *module, uint64_t address, void *bytes, size_t size)
{
	vec_each(segment, &module->segments) {
		const uint64_t at = address - segment->value,
			       length = segment->end - segment->start;

		if (at < length && !module->is_debug_file)
			return read_file(module, segment->start + at, bytes,
					 MIN(size, length - at));
	}
	return 0;
}

Elf_Scn *module_elf_section(Elf *elf, const char *name, GElf_Shdr *header)
{
	size_t names = 0;

	elf_getshdrstrndx(elf, &names);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (gelf_getshdr(section, header) &&
		    text_equal(elf_strptr(elf, names, header->sh_name) ?: "", name))
			return section;
	}
	return NULL;
}
