/* Source lines and inlined functions, from a module's DWARF, or else from Go's own table. */
#pragma once

#include "base/intern.h"
#include "symbol/module.h"

/* The strings live as long as the module is open. */
struct source_frame {
	const char *function; /* as the linker spells it, where DWARF says; may be NULL */
	const char *folder;   /* what a relative `file` starts from; may be NULL */
	const char *file;     /* may be NULL */
	uint32_t line;
	/* The file that defines the function, in the form of `file`; NULL if it is global. */
	const char *home;
	bool is_global; /* false if nothing says */
};

/* Its file, from the root if the folder is known, or "". The caller frees it. */
char *lines_path(const struct source_frame *frame);

/* The same of its `home`. "." and ".." are resolved, so that a header has one path only. */
char *lines_home(const struct source_frame *frame);

struct lines;

/* Loads the DWARF of an open module. NULL if it has no lines. */
struct lines *lines_new(struct module *module);
void lines_freep(struct lines **lines);

/* Fills in the innermost inlined function first and the real one last. Gives how many, or 0. */
size_t lines_find(struct lines *lines, uint64_t address, struct source_frame *frames, size_t most);

/*
 * The functions that were inlined, named as in a source_frame. Of large DWARF it reads only a part,
 * which starts with the units that hold those addresses.
 */
struct intern lines_inlined(struct lines *lines, const struct addresses *first);
