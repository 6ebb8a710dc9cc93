/* The machine on which samples were taken. It is not always this one, nor the present. */
#pragma once

#include "arch/unwind.h"
#include "base/identity.h"
#include "python/decode.h"

/* What the CPU's counter read at a time on the samples' clock, and how fast it goes. */
struct host_counter {
	uint64_t count, ns;
	double per_ns; /* 0 if not known */
};

/* Its strings must outlive whatever it is given to. */
struct sample_host {
	const struct unwind_arch *arch; /* NULL if its registers mean nothing to us */
	const char *name;               /* or NULL */
	const char *symfs;              /* a folder with copies of its files, or NULL */
	bool live;                      /* it is this machine, now: /proc shows the processes */
	bool only_files;                /* its source tells of no other code than the linker's */
	bool tells_kernel_functions;    /* its source sends every SINK_KERNEL_FUNCTION */
	bool stacks;                    /* they were asked for */

	const struct python_names *python; /* what its samples' Python frames refer to */

	/* Of a recording. */
	bool monotonic; /* its times are on CLOCK_MONOTONIC */
	struct host_counter counter;
	bool local;                    /* it has this machine's name and kernel release */
	uint64_t until_ns;             /* since 1970; the recording was over by then */
	const struct identity *author; /* whose rights count for its paths, or NULL for ours */
};
