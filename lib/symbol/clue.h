/*
 * How a sampler came to a file that its path and build ID would not find again: one with no build
 * ID, a deleted one, or one in a container. A clue is good only on this machine, and is not saved.
 */
#pragma once

#include "base/file.h"
#include "symbol/module.h"

/* Clues lie end to end in a `struct bytes`, so that they pass whole to another process. */
struct clue {
	struct module_stamp stamp;
	struct module_user user;
	uint64_t size; /* from this to the next */
	char names[];  /* the path and then the build ID, each with its NUL */
};

/* Adds one if the module needs it. It need not be open, since it may still have a namesake. */
void clues_add(struct bytes *clues, const struct module *module);
void clues_append(struct bytes *clues, const struct bytes *more);

/* The latest; or NULL, as also if two files with no build ID have had the path. */
const struct clue *clues_find(const struct bytes *clues, const char *path, const char *build_id);
