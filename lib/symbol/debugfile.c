#include "symbol/debugfile.h"

#include "base/elfutils.h"
#include "base/untrusted.h"
#include "base/zlib.h"
#include "symbol/guard.h"
#include "symbol/procfs.h"

#include <dwarf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int debugfile_try(struct module *module, int root, const char *path)
{
	const struct identity user = module_identity(module);
	const int fd = untrusted_open_in(&user, root, path, 0, &(struct stat){0});
	const int errnum = errno;

	if (fd < 0 && (errnum == EACCES || errnum == ENOEXEC) && !module->refusal)
		module->refusal = untrusted_error(errnum, &user, path);
	errno = errnum;
	return fd;
}

bool debugfile_may_download(void)
{
	const char *urls = getenv("DEBUGINFOD_URLS");

	return urls && *urls;
}

/* The servers are the same for the whole process. */
static int server_errnum;

/* libdwfl passes on the client's result, which is a descriptor or a negative error number. */
static int note_result(int result)
{
	if (result < -1 && result != -ENOENT && result != -ENOSYS)
		server_errnum = -result;
	return result;
}

char *debugfile_server_failure(void)
{
	scoped(strings_free) struct strings urls = {0};

	if (!server_errnum || !debugfile_may_download())
		return NULL;
	strings_split(&urls, getenv("DEBUGINFOD_URLS"), " ");
	/* A URL may hold a password, and reports are passed around. */
	vec_each(url, &urls) {
		char *host = strstr(*url, "://");
		const char *at = strrchr(*url, '@');

		host = host ? host + strlen("://") : *url;
		if (at && at >= host)
			memmove(host, at + 1, strlen(at + 1) + 1);
	}

	scoped(freep) char *list = strings_join(&urls, " ");

	return xasprintf("debuginfod failed at %.200s (%s); check DEBUGINFOD_URLS", list,
			 strerror(server_errnum));
}

static bool has_crc(int fd, GElf_Word wanted)
{
	unsigned char block[16384];
	uLong crc = 0;
	ssize_t got = 0;

	while ((got = TEMP_FAILURE_RETRY(read(fd, block, sizeof(block)))) > 0)
		crc = crc32(crc, block, (uInt)got);
	return got == 0 && crc == wanted;
}

static bool belongs_to(Dwfl_Module *module, int fd, GElf_Word crc)
{
	const unsigned char *wanted = NULL;
	const int size = dwfl_module_build_id(module, &wanted, &(GElf_Addr){0});

	if (size <= 0)
		return has_crc(fd, crc);

	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	const void *found = NULL;
	const bool same = elf && dwelf_elf_gnu_build_id(elf, &found) == size &&
			  memcmp(found, wanted, (size_t)size) == 0;

	elf_end(elf);
	return same;
}

/* The path may be a container's, so it is tried under the process's root as well as ours. */
static int open_if_right(struct module *module, const char *path, GElf_Word crc)
{
	scoped(closep) int theirs = procfs_reach_root(module->user.pid);
	const int roots[] = {AT_FDCWD, theirs};

	for (size_t i = 0; i < ARRAY_LEN(roots); i++) {
		int fd = debugfile_try(module, roots[i], path);

		if (fd >= 0 && belongs_to(module->handle, fd, crc))
			return fd;
		closep(&fd);
	}
	return -1;
}

void debugfile_list_own(const char *file, const char *build_id, const char *link,
			struct strings *places)
{
	const char *slash = strrchr(file, '/');
	scoped(freep) char *usual = xasprintf("%s.debug", basename(file));

	if (strlen(build_id) > 2)
		strings_add(places, "/usr/lib/debug/.build-id/%.2s/%s.debug", build_id,
			    build_id + 2);
	if (slash) {
		const int folder = (int)(slash - file);

		strings_add(places, "%.*s/%s", folder, file, link ?: usual);
		strings_add(places, "%.*s/.debug/%s", folder, file, link ?: usual);
		strings_add(places, "/usr/lib/debug%.*s/%s", folder, file, link ?: usual);
	}
}

void debugfile_list_copies(const char *symfs, const char *build_id, const char *name,
			   struct strings *places)
{
	if (!symfs)
		return;
	if (strlen(build_id) > 2) {
		strings_add(places, "%s/usr/lib/debug/.build-id/%.2s/%s.debug", symfs, build_id,
			    build_id + 2);
		strings_add(places, "%s/.build-id/%.2s/%s.debug", symfs, build_id, build_id + 2);
	}
	strings_add(places, "%s/%s.debug", symfs, name);
	strings_add(places, "%s/%s", symfs, name);
}

/* A file under --symfs. Our own user chose that folder, so our own rights count there. */
static int open_copy(struct module *module, const char *path, GElf_Word crc)
{
	int fd = untrusted_open(NULL, path, &(struct stat){0});

	if (fd >= 0 && !belongs_to(module->handle, fd, crc))
		closep(&fd);
	return fd;
}

static int find_in_places(struct module *module, const char *link, GElf_Word crc, char **found)
{
	scoped(strings_free) struct strings paths = {0};

	debugfile_list_copies(module->symfs, module->build_id, basename(module->path), &paths);
	if (module->symfs && link)
		strings_add(&paths, "%s/%s", module->symfs, basename(link));

	const size_t copies = paths.len;

	debugfile_list_own(module->path, module->build_id, link, &paths);
	for (size_t i = 0; i < paths.len; i++) {
		const int fd = strcmp(paths.at[i], module->path) == 0
				       ? -1
				       : (i < copies ? open_copy : open_if_right)(module,
										  paths.at[i], crc);

		if (fd >= 0) {
			*found = take(paths.at[i]);
			return fd;
		}
	}
	return -1;
}

/* libdwfl has the client, and calls it for any module that has a build ID. */
char *debugfile_download(const char *build_id, bool debug_file)
{
	const Dwfl_Callbacks callbacks = {.find_elf = dwfl_build_id_find_elf,
					  .find_debuginfo = dwfl_standard_find_debuginfo};
	unsigned char bytes[64];
	size_t size = 0;

	if (!debugfile_may_download())
		return NULL;
	for (; size < sizeof(bytes) && 2 * size + 1 < strlen(build_id); size++)
		bytes[size] = (unsigned char)strtoul(
			(char[]){build_id[2 * size], build_id[2 * size + 1], '\0'}, NULL, 16);

	Dwfl *session = mem_check(dwfl_begin(&callbacks));
	Dwfl_Module *handle = mem_check(dwfl_report_module(session, build_id, 0, 1));
	scoped(freep) char *name = NULL;
	void *arg = NULL;
	Elf *elf = NULL;

	dwfl_module_report_build_id(handle, bytes, size, 0);
	dwfl_report_end(session, NULL, NULL);

	scoped(closep) int fd =
		debug_file ? dwfl_standard_find_debuginfo(handle, &arg, build_id, 0, NULL, NULL, 0,
							  &name)
			   : dwfl_build_id_find_elf(handle, &arg, build_id, 0, &name, &elf);
	scoped(freep) char *link = xasprintf("/proc/self/fd/%d", fd);

	note_result(fd);
	elf_end(elf);
	dwfl_end(session);
	return fd < 0 ? NULL : realpath(link, NULL);
}

/* libdwfl's standard search loads the debuginfod client, 5 ms, even when no server is set. */
int debugfile_find(Dwfl_Module *module, void **arg, const char *name, Dwarf_Addr base,
		   const char *file, const char *link, GElf_Word crc, char **found)
{
	const int fd = (debugfile_may_download() ? dwfl_standard_find_debuginfo
						 : dwfl_build_id_find_debuginfo)(
		module, arg, name, base, file, link, crc, found);
	Dwarf_Addr bias = (Dwarf_Addr)-1;

	note_result(fd);
	/* With the debug file found already, libdwfl is asking for the part that dwz shares. */
	dwfl_module_info(module, NULL, NULL, NULL, &bias, NULL, NULL, NULL);
	return fd >= 0 || bias != (Dwarf_Addr)-1 ? fd : find_in_places(*arg, link, crc, found);
}

/* libdw passes over a section that it cannot expand as if it were not there. */
static bool has_unexpandable_section(Elf *elf)
{
	GElf_Chdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (gelf_getchdr(section, &header) && header.ch_type != ELFCOMPRESS_ZLIB)
			return elf_compress(section, 0, 0) < 0;
	}
	return false;
}

static bool debug_file_has_unexpandable_section(struct module *module)
{
	const struct identity user = module_identity(module);
	const char *path = NULL;

	dwfl_module_info(module->handle, NULL, NULL, NULL, NULL, NULL, NULL, &path);

	scoped(closep) int fd = path ? untrusted_open(&user, path, &(struct stat){0}) : -1;
	Elf *elf = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ_MMAP, NULL);
	const bool found = has_unexpandable_section(elf);

	elf_end(elf);
	return found;
}

/*
 * The name of the first unit's .dwo if libdw cannot find it. Others would each be a file to open.
 */
static const char *missing_split_unit(Dwarf *dwarf)
{
	Dwarf_Attribute name;
	Dwarf_Die die;
	Dwarf_Die split = {0};
	uint8_t type = 0;

	for (Dwarf_CU *unit = NULL;
	     dwarf_get_units(dwarf, unit, &unit, NULL, &type, &die, NULL) == 0;) {
		if (type != DW_UT_skeleton)
			continue;
		dwarf_cu_info(unit, NULL, NULL, NULL, &split, NULL, NULL, NULL);
		return split.addr ? NULL
				  : dwarf_formstring(
					    dwarf_attr(&die, DW_AT_dwo_name, &name)
						    ?: dwarf_attr(&die, DW_AT_GNU_dwo_name, &name));
	}
	return NULL;
}

/* NULL if no file was refused. */
static char *explain_refusal(const struct module *module)
{
	return module->refusal
		       ? xasprintf("a debug file was not read: %s", module->refusal->message)
		       : NULL;
}

char *debugfile_unread(struct module *module)
{
	GUARD_LIBDW(module);
	Dwarf *dwarf = dwfl_module_getdwarf(module->handle, &(Dwarf_Addr){0});
	const char *shared = NULL;

	if (has_unexpandable_section(module->elf) || debug_file_has_unexpandable_section(module))
		return xstrdup("its lines are not shown, since this libdw cannot expand its debug "
			       "sections: zstd needs elfutils 0.189, or convert them with 'objcopy "
			       "--compress-debug-sections=zlib'");
	if (!dwarf)
		return explain_refusal(module);
	if (dwelf_dwarf_gnu_debugaltlink(dwarf, &shared, &(const void *){0}) > 0 &&
	    !dwarf_getalt(dwarf))
		return explain_refusal(module)
			       ?: xasprintf("some inlined functions have no names, since %s is "
					    "missing",
					    shared);

	const char *split = missing_split_unit(dwarf);

	if (!split)
		return NULL;
	return explain_refusal(module)
		       ?: xasprintf(
				  "its inlined functions are not shown, since %s is missing or is "
				  "from another build (a .dwp package needs elfutils 0.191)",
				  split);
}
