/* Functions of an open module that can be found even after it has been stripped. */
#pragma once

#include "symbol/module.h"

struct module_export {
	uint64_t address, size; /* the address is 0 if there is no such symbol */
};

/* What it offers to the dynamic linker under that name. */
struct module_export module_export(const struct module *module, const char *name);

/* The part of a function that gcc moved away as seldom run. This needs no symbol for it. */
struct module_export module_cold_part(struct module *module, uint64_t function);
