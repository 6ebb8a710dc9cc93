/* `pmutool top` samples as `record` does, and shows the last few seconds again and again. */
#pragma once

#include "cmd/sampling.h"

struct top_options {
	struct sampling sampling;
	uint64_t window_ns;
	uint64_t updates; /* after which it ends, or 0 */
	bool stdio;
};

/* Prints any error, and gives the exit status. */
int top_run(struct top_options *options);
