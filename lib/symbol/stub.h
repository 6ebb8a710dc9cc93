/* The stubs that a linker puts among the code, for calls to other modules and for far ones. */
#pragma once

#include "symbol/module.h"

/* The one name of them all. */
#define STUB_NAME "[plt]"

bool stub_is_symbol(const char *name);

/* Whether the code at the address is a stub, by its instructions. Gives where that starts. */
bool stub_find(const struct module *module, uint64_t address, uint64_t *start);
