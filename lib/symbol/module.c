#include "symbol/module.h"

#include "base/clock.h"
#include "base/text.h"
#include "symbol/debugfile.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/param.h>
#include <unistd.h>

enum {
	LARGEST_READ = 32 << 20
};

static uint64_t to_ns(struct timespec time)
{
	return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_nsec;
}

static struct module_stamp stamp_of(const struct stat *status)
{
	return (struct module_stamp){status->st_ino, (uint64_t)status->st_size,
				     to_ns(status->st_mtim), to_ns(status->st_ctim)};
}

struct module_stamp module_stamp(const char *path)
{
	struct stat status;

	return stat(path, &status) ? (struct module_stamp){0} : stamp_of(&status);
}

/* Renaming or removing a file moves its change time, so that is not compared. */
static bool same_contents(struct module_stamp a, struct module_stamp b)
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

static void close_module(struct module *module)
{
	dwfl_end(module->session);
	elf_end(module->elf);
	closep(&module->fd);
	vec_free(&module->segments);
	vec_free(&module->symbols);
	*module = (struct module){.path = module->path,
				  .build_id = module->build_id,
				  .stamp = module->stamp,
				  .failure = module->failure,
				  .fd = -1};
}

void module_free(struct module *module)
{
	if (!module)
		return;
	close_module(module);
	error_free(module->failure);
	free(module->path);
	free(module->build_id);
	free(module);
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

static struct error *open_file(struct module *module)
{
	struct stat status;

	module->fd = debugfile_open(module->path, &status);
	if (module->fd < 0)
		return error_errno(errno, "cannot open %s", module->path);
	if (!*module->build_id && !same_contents(module->stamp, stamp_of(&status)))
		return changed(module);
	module->stamp = stamp_of(&status);
	/* Not mapped during the run: that would kill us with SIGBUS if the file were truncated. */
	module->elf = elf_begin(module->fd, ELF_C_READ, NULL);
	return NULL;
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

/* Reports the module at its own link addresses, so that libdwfl adds no bias. */
static struct error *start_session(struct module *module)
{
	static const Dwfl_Callbacks callbacks = {.find_elf = lend_elf,
						 .find_debuginfo = debugfile_find};
	uint64_t low = 0;
	uint64_t high = 0;
	GElf_Phdr header;
	void **arg = NULL;

	for (int i = 0; gelf_getphdr(module->elf, i, &header); i++) {
		if (header.p_type != PT_LOAD)
			continue;
		low = high ? low : header.p_vaddr & -header.p_align;
		high = MAX(high, header.p_vaddr + header.p_memsz);
		ranges_add(&module->segments, header.p_offset, header.p_filesz, header.p_vaddr);
	}
	if (!module->segments.len)
		return error_new(ERROR_INPUT, "%s is not an ELF program", module->path);
	ranges_seal(&module->segments);
	module->session = mem_check(dwfl_begin(&callbacks));
	module->handle = mem_check(dwfl_report_module(module->session, module->path, low, high));
	dwfl_module_info(module->handle, &arg, NULL, NULL, NULL, NULL, NULL, NULL);
	*arg = module;
	dwfl_report_end(module->session, NULL, NULL);
	return NULL;
}

static struct error *open_module(struct module *module)
{
	elf_version(EV_CURRENT);
	if (text_equal(module->path, MODULE_VDSO))
		module->elf = read_vdso();
	else
		TRY(open_file(module));
	TRY(check_build_id(module));
	return start_session(module);
}

bool module_open(struct module *module)
{
	if (!module->handle && !module->failure) {
		module->failure = open_module(module);
		if (module->failure)
			close_module(module);
	}
	return module->handle;
}

/* libdw reads every DWARF section whole, which for a large file takes far longer than the use of
 * it. */
static void map_instead(struct module *module)
{
	int fd = module->fd;
	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);

	if (!elf)
		return;
	module->fd = -1;
	close_module(module);
	module->fd = fd;
	module->elf = elf;
	module->failure = start_session(module);
}

bool module_reopen(struct module *module)
{
	struct stat status;

	if (module->fd >= 0 &&
	    (fstat(module->fd, &status) || !same_contents(module->stamp, stamp_of(&status))))
		close_module(module);
	if (module_open(module) && module->stamp.size > LARGEST_READ)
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

bool module_section(const struct module *module, const char *name, GElf_Shdr *header)
{
	size_t names = 0;

	elf_getshdrstrndx(module->elf, &names);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(module->elf, section));) {
		if (gelf_getshdr(section, header) &&
		    text_equal(elf_strptr(module->elf, names, header->sh_name) ?: "", name))
			return true;
	}
	return false;
}
