/*
 * Patching the modules whose functions are counted. All of it runs in a callback of
 * dl_iterate_phdr(), with signals blocked.
 */
#pragma once

#include "agent/patch_protocol.h"
#include "agent/redirect.h"

#pragma GCC visibility push(hidden)

/* patch_request.c */

/*
 * Has the launcher patch all the modules but the first `old`. `at_start` says that the program is
 * starting, so that none of their code has run.
 */
void patches_request(unsigned long long old, bool at_start);

/* modules.c */

bool modules_hold(const struct dl_phdr_info *info, uintptr_t address);
/* Fills in which file it is, and where. */
void modules_describe(const struct dl_phdr_info *info, struct request_module *module);

/* patches.c */

bool patches_are_in(const struct dl_phdr_info *module);
void patches_forget_unloaded(void);
/* These two carry out an order. If the second fails, it gives an errno, and unmaps the stubs. */
char *patches_map(const struct patch_order *order);
int patches_install(const struct dl_phdr_info *module, const struct patch_order *order,
		    const char *request);
/* Looks at a module that has just been loaded, which may be the unwinder. */
void patches_attach(const struct dl_phdr_info *module);

#pragma GCC visibility pop
