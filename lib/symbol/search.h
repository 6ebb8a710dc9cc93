/* Finds a file that ran earlier, or on another machine. */
#pragma once

#include "symbol/clue.h"

struct module_search {
	const char *path;     /* where it was when it ran */
	const char *build_id; /* "" if it is not known */
	/* A folder with copies or debug files, or NULL. It must outlive the module. */
	const char *symfs;
	const struct identity *user; /* whose rights count at `path`, or NULL for our own */
	const struct clue *clue;     /* which then stands for `path`; or NULL */
	bool debug_file_will_do;     /* names are wanted, and not the code itself */

	/* Without a build ID, these are all that can show that a file is the one that ran. */
	uint64_t until_ns; /* at `path`, it was not written later, unless that is 0 */
	uint64_t inode;    /* at `path`, it has this inode, unless that is 0 */
	bool elsewhere;    /* it ran on another machine, so whatever is at `path` is not it */
};

/*
 * Looks under `symfs`, at the old path, in the current folder, in perf's cache and at debuginfod.
 * The module that it gives is open, and has the path of what was found.
 */
struct error *module_search(const struct module_search *search, struct module **module);

/* Whether what was found is known to be the file that ran. */
bool module_is_proven(const struct module_search *search, const struct module *module);

/* The folder in which perf keeps copies of what it has profiled. The caller frees it. */
char *module_perf_cache(void);
