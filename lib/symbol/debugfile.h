/* Separate debug files. */
#pragma once

#include "symbol/module.h"

/* As untrusted_open_in(), for a file that the module names. It notes a refusal in the module. */
int debugfile_try(struct module *module, int root, const char *path);

/* Whether the user has set up debuginfod, so that finding a file may mean a download. */
bool debugfile_may_download(void);

/* libdwfl's find_debuginfo callback: by build ID, then by debuglink, then from debuginfod. */
int debugfile_find(Dwfl_Module *module, void **arg, const char *name, Dwarf_Addr base,
		   const char *file, const char *link, GElf_Word crc, char **found);

/* What keeps some of a module's DWARF from being read, or NULL. The caller frees it. */
char *debugfile_unread(struct module *module);
