/*
 * libdw opens the .dwo, .dwp, dwz and debug files that a module names by itself, with a plain
 * open(), and has no callback for most of them. So this program defines open(), and sends the calls
 * that come from libdw through untrusted_open().
 */
#pragma once

#include "symbol/module.h"

/* To the end of the scope, libdw has only the rights of the module's user. Scopes do not nest. */
#define GUARD_LIBDW(target) \
	scoped(guard_end) struct module *guarded_ __attribute__((unused)) = guard_begin(target)

struct module *guard_begin(struct module *module);
void guard_end(struct module **module);
