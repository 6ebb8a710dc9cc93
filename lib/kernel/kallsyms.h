/* The kernel's symbols, as /proc/kallsyms or a vmlinux lists them. */
#pragma once

#include "base/file.h"

#include <stdint.h>

/* A distribution's kernel with its modules lists some 15 MB. */
enum {
	KALLSYMS_MAX_BYTES = 128 << 20,
	KALLSYMS_MAX_SYMBOLS = 4 << 20,
};

struct kernel_symbol {
	const char *name;
	uint64_t address;
	uint64_t size;      /* 0 if unknown, as it always is in kallsyms */
	const char *module; /* with its brackets, or NULL */
};

/* A zeroed one is empty. */
struct kernel_symbols {
	VEC(struct kernel_symbol);
	struct bytes text; /* holds the names, unless they belong to a vmlinux */
};

/* Reads /proc/kallsyms. Hidden addresses are an error. */
struct error *kallsyms_read(struct kernel_symbols *symbols);

/* The same from a copy of that file. */
struct error *kallsyms_read_copy(const char *path, struct kernel_symbols *symbols);

/* Parses symbols->text, in place. */
struct error *kallsyms_parse(struct kernel_symbols *symbols);

/* The first of that name outside the modules, or NULL. */
const struct kernel_symbol *kernel_symbols_find(const struct kernel_symbols *symbols,
						const char *name);

/* Puts them in order of address, for kernel_symbols_at(). */
void kernel_symbols_sort(struct kernel_symbols *symbols);
/* The function at the address, or NULL. Of several names it takes the last, as perf does. */
const struct kernel_symbol *kernel_symbols_at(const struct kernel_symbols *symbols,
					      uint64_t address);

void kernel_symbols_free(struct kernel_symbols *symbols);
