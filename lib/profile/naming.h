/*
 * From offsets in files to locations with functions and lines. This happens to the collector's
 * frames at each snapshot, and again to a saved profile whose debug files have turned up since.
 */
#pragma once

#include "profile/naming_kernel.h"
#include "profile/profile.h"
#include "symbol/module.h"

/* Which modules' DWARF is read, for lines and inlined functions. */
enum naming_lines {
	LINES_NONE,
	LINES_HOT, /* those with a fifth of the samples */
	LINES_ALL,
};

/* What one naming leaves for the next, where one follows every second. A zeroed one is empty. */
struct naming_cache {
	struct kernel_names kernel;
	struct {
		VEC(struct module *);
	} files; /* that naming_improve() has found. A collector keeps its own open. */
};

void naming_cache_free(struct naming_cache *cache);

struct naming_request {
	enum naming_lines lines;
	/* Called often while naming, if not NULL. */
	void (*progress)(void *arg, const char *what, size_t done, size_t total);
	void *arg;
	struct naming_cache *cache; /* or NULL */
};

/* Names a saved profile's offsets, from any files that can be found. `symfs` may be NULL. */
void naming_improve(struct profile *profile, const char *symfs,
		    const struct naming_request *request);

/* The rest is for this folder. */

#define NAMING_OFFSETS ", so its code is shown as offsets"
#define NAMING_OFFSETS_WARNING "%s" NAMING_OFFSETS
#define NAMING_UNPROVEN_WARNING "%s has no build ID to prove that it is the file that ran"

struct naming_item {
	uint64_t offset;
	uint32_t file;   /* items that have the same are named together */
	uint32_t number; /* its index in `locations` */
};

struct naming_items {
	VEC(struct naming_item);
};

struct namer {
	struct profile *profile;
	const struct naming_request *request;
	uint32_t *locations; /* the result for each item */
	bool only_better;    /* an item is left alone unless it gets a name or a line */
	size_t done, total;
	struct {
		VEC(uint32_t);
	} demangled; /* each symbol is demangled once: the name of each text, or 0 */
};

/* Sorts the items, and calls `name` for those of each file. */
void namer_run(struct namer *namer, struct naming_items *items,
	       void (*name)(void *arg, const struct naming_item *first,
			    const struct naming_item *end),
	       void *arg);

/* Whether code with that part of all the weight gets its lines. */
bool namer_wants_lines(const struct namer *namer, uint64_t part, uint64_t whole);

/* Names items of the profile's `module`. With a `file` that is not open, they become offsets. */
void namer_name_file(struct namer *namer, struct module *file, uint32_t module,
		     const struct naming_item *first, const struct naming_item *end,
		     bool with_lines);

/* Each gives a function. */
uint32_t namer_add_symbol(struct namer *namer, const char *symbol, uint32_t source);
uint32_t namer_add_plain(struct profile *profile, const char *name);

/* Puts an item in a function, with no line. */
void namer_place(struct namer *namer, const struct naming_item *item, uint32_t module,
		 uint32_t function);
