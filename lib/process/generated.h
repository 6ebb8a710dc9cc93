/*
 * The code that one process generates, and the files that name it (symbol/jit.h).
 *
 * New code may take the place of old, so its frames also say when they ran. For a map that is the
 * size of the file. A dump has times, but may be written only at exit. So time is cut into slices,
 * an address has a frame in each, and that is named as of its first sample. Slices widen as they
 * use up frames.
 */
#pragma once

#include "process/processes.h"
#include "process/runtime.h"
#include "symbol/jit_watch.h"

/* Either may be JIT_SOME_TIME. */
struct generated_moment {
	uint64_t map_size, time_ns;
};

/* A forked child has its parent's code, as it was at the fork. */
struct generated_origin {
	struct generated *parent; /* which is held; or NULL */
	struct generated_moment fork;
};

struct generated {
	uint32_t pid;
	struct jit_source source; /* its path is NULL if the files cannot be had */
	struct generated_origin origin;
	struct runtime_use runtime;
	bool judged; /* the runtime has been looked for */

	char *dump_path; /* or NULL */
	int dump_fd;     /* or -1 */

	bool followed; /* it is known to have such code, and not only a stray address */
	struct jit_watch watch;
	uint64_t look_ns;
	uint64_t first_ns;        /* of its first sample */
	uint64_t slice, map_size; /* of its latest */
	size_t references, ancestors;
};

/* For a dump that is not held. `fd` must be -1. */
struct error *generated_open_dump(const struct processes *processes,
				  const struct generated *generated, int *fd);

/* When a frame of CODE_GENERATED ran. */
struct generated_moment generated_frame_moment(const struct processes *processes, uint32_t frame);

/* Turns the time of a sample into that of a dump, or into JIT_SOME_TIME if it cannot. */
struct generated_clock {
	bool known;
	struct host_counter line;
};

struct generated_clock generated_clock(const struct processes *processes, bool counter_times);
uint64_t generated_clock_read(const struct generated_clock *clock, uint64_t time_ns);
