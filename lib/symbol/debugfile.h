/* Separate debug files. */
#pragma once

#include "symbol/module.h"

/* As untrusted_open_in(), for a file that the module names. It notes a refusal in the module. */
int debugfile_try(struct module *module, int root, const char *path);

/* Whether the user has set up debuginfod, so that finding a file may mean a download. */
bool debugfile_may_download(void);

/* Why the servers could not be reached, if this process has tried and failed; or NULL. To free. */
char *debugfile_server_failure(void);

/* Fetches a file or its debug file from debuginfod. Gives the copy's path to free, or NULL. */
char *debugfile_download(const char *build_id, bool debug_file);

/* Adds the places of a file's debug file, as gdb tries them. `link` is its debuglink, or NULL. */
void debugfile_list_own(const char *file, const char *build_id, const char *link,
			struct strings *places);
/* Adds those in a folder of copies, if that is not NULL. */
void debugfile_list_copies(const char *symfs, const char *build_id, const char *name,
			   struct strings *places);

/* libdwfl's find_debuginfo callback: by build ID, then by debuglink, then from debuginfod. */
int debugfile_find(Dwfl_Module *module, void **arg, const char *name, Dwarf_Addr base,
		   const char *file, const char *link, GElf_Word crc, char **found);

/* What keeps some of a module's DWARF from being read, or NULL. The caller frees it. */
char *debugfile_unread(struct module *module);
