/* The kernel's symbols, for naming its frames: the running kernel's, or those of a recording's. */
#pragma once

#include "kernel/kallsyms.h"
#include "process/processes.h"

/* A zeroed one has not been read. */
struct kernel_names {
	struct kernel_symbols symbols; /* in order of address; none after a failure */
	struct error *failure;
	uint64_t shift; /* how far the symbols are from the samples */
	uint64_t scheduler, scheduler_end;
	uint64_t read_ns;
	uint32_t modules; /* a hash of those that were loaded */
};

void kernel_names_read(struct kernel_names *names, const struct processes *processes);
void kernel_names_free(struct kernel_names *names);

/* Whether the running kernel may have loaded other code for some frame since they were read. */
bool kernel_names_are_stale(const struct kernel_names *names, const struct processes *processes);
