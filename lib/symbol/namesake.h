/* What tells a function from others of its name in one module, as far as its symbol can. */
#pragma once

#include "base/intern.h"
#include "symbol/module.h"

struct symbol_place {
	const char *unit; /* the file that a local symbol is from, "" if unknown; NULL if global */
	bool has_namesake;
	uint32_t ordinal; /* from 1, by address, if a namesake has the same unit; or else 0 */
};

struct namesakes {
	struct intern starts; /* of the local functions, as numbers for the places */
	struct symbol_place *places;
	bool any; /* two of them have one name */
};

/* For the symbols that module_expect() has read. It lasts as long as the module is open. */
struct namesakes namesakes_find(struct module *module);
/* The same for all of its symbols. The module holds both them and the result until it is closed. */
const struct namesakes *namesakes_keep(struct module *module);
void namesakes_free(struct namesakes *namesakes);

struct symbol_place namesakes_place(const struct namesakes *namesakes, uint64_t start);
