#include "symbol/debugfile.h"

#include "base/mem.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

int debugfile_open(const char *path, struct stat *status)
{
	if (stat(path, status))
		return -1;
	if (!S_ISREG(status->st_mode)) {
		errno = ENOEXEC;
		return -1;
	}

	int fd = (int)TEMP_FAILURE_RETRY(open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK));

	if (fd >= 0 && fstat(fd, status))
		closep(&fd);
	return fd;
}

bool debugfile_may_download(void)
{
	const char *urls = getenv("DEBUGINFOD_URLS");

	return urls && *urls;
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

/* The places that gdb tries. */
static int find_by_link(Dwfl_Module *module, const char *file, const char *link, GElf_Word crc,
			char **found)
{
	static const char *const places[][2] = {{"", ""}, {"", ".debug/"}, {"/usr/lib/debug", ""}};
	const char *slash = strrchr(file, '/');

	for (size_t i = 0; slash && i < ARRAY_LEN(places); i++) {
		scoped(freep) char *path = xasprintf("%s%.*s/%s%s", places[i][0],
						     (int)(slash - file), file, places[i][1], link);
		struct stat status;
		int fd = strcmp(path, file) != 0 ? debugfile_open(path, &status) : -1;

		if (fd >= 0 && belongs_to(module, fd, crc)) {
			*found = take(path);
			return fd;
		}
		closep(&fd);
	}
	return -1;
}

/* libdwfl's standard search loads the debuginfod client, 5 ms, even when no server is set. */
int debugfile_find(Dwfl_Module *module, void **arg, const char *name, Dwarf_Addr base,
		   const char *file, const char *link, GElf_Word crc, char **found)
{
	if (debugfile_may_download())
		return dwfl_standard_find_debuginfo(module, arg, name, base, file, link, crc,
						    found);

	const int fd =
		dwfl_build_id_find_debuginfo(module, arg, name, base, file, link, crc, found);

	return fd >= 0 || !file || !link ? fd : find_by_link(module, file, link, crc, found);
}
