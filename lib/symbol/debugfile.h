/* Separate debug files. */
#pragma once

#include <elfutils/libdwfl.h>
#include <stdbool.h>
#include <sys/stat.h>

/* Opens a regular file, and never a pipe or a device. Gives -1 and sets errno if it cannot. */
int debugfile_open(const char *path, struct stat *status);

/* Whether the user has set up debuginfod, so that finding a file may mean a download. */
bool debugfile_may_download(void);

/* libdwfl's find_debuginfo callback: by build ID, then by debuglink, then from debuginfod. */
int debugfile_find(Dwfl_Module *module, void **arg, const char *name, Dwarf_Addr base,
		   const char *file, const char *link, GElf_Word crc, char **found);

/* What keeps some of a module's DWARF from being read, or NULL. The caller frees it. */
char *debugfile_unread(Dwfl_Module *module, Elf *elf);
