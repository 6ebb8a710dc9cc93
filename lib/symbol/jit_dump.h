/*
 * perf's jitdump format: a header, and then records with times, of code that was loaded or moved
 * and of its source lines. A dump also holds the code itself, so it is never read whole.
 */
#pragma once

#include "symbol/jit.h"

struct jit_line {
	uint64_t distance; /* from the function's start */
	uint32_t line;
};

/* Set `fd`, which stays the caller's, and zero the rest. */
struct jit_dump {
	int fd;
	bool counter_times; /* its times are readings of the CPU's counter, not CLOCK_MONOTONIC */
	uint64_t bias;      /* what its writer adds to the addresses of lines */

	/* Of the function that was last asked about. */
	uint64_t lines_of;
	char *file;
	struct {
		VEC(struct jit_line);
	} lines;
};

/* Whether a mapping of that path announces a dump. If so, gives the process id in its name. */
bool jit_dump_is_named(const char *path, uint32_t *pid);

/* Reads the header. False if the file is no dump. */
bool jit_dump_start(struct jit_dump *dump);

/* Visits the entries, up to the end or to any damage. */
void jit_dump_read(struct jit_dump *dump, jit_visitor *visit, void *arg);

/*
 * After that, the line at a distance into one of the entries, or 0. The function's
 * source file is then in `file`, unless that is NULL.
 */
uint32_t jit_dump_line(struct jit_dump *dump, const struct jit_entry *entry, uint64_t distance);

void jit_dump_free(struct jit_dump *dump);
