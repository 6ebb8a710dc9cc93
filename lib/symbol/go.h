/*
 * The table that Go's runtime reads for its own tracebacks, .gopclntab, which stripping keeps. It
 * has each function's name, lines, inlined calls and frame size. These are the 64-bit layouts of
 * Go 1.16 and later.
 */
#pragma once

#include "symbol/lines.h"

struct go_table;

/* NULL if the file has none that can be read. It must not outlive the file. */
struct go_table *go_read(Elf *elf);
void go_free(struct go_table *table);

/* The table of an open module, stripped or not, which is read on first use; or NULL. */
struct go_table *module_go(struct module *module);

struct go_frame {
	/*
	 * How far the stack pointer is below where it was at the function's entry. On x86-64 the
	 * return address is at sp + size. Elsewhere it is at sp, or if the size is 0 in the link
	 * register.
	 */
	uint32_t size;
	bool is_top;    /* TOPFRAME: a stack ends here, as in runtime.goexit */
	bool writes_sp; /* SPWRITE: it may have moved to another stack, and `size` does not tell */
};

/* These three take a NULL table, and give false, no name or 0 for code that is not Go's. */
bool go_frame(const struct go_table *table, uint64_t address, struct go_frame *frame);

/* The name is spelled as in the symbol table, and lives as long as the table. */
struct module_function go_function(struct go_table *table, uint64_t address);

/* As lines_find(). */
size_t go_lines(struct go_table *table, uint64_t address, struct source_frame *frames, size_t most);
