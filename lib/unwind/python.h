/*
 * Puts Python's frames in the place of the interpreter's own.
 *
 * Each call of the interpreter's loop is one native frame, and runs one or more Python frames. So
 * the native stack main, loop, qsort, loop, memcpy and the runs {<module>, sort} and {compare} give
 * main, <module>, sort, qsort, compare, memcpy. The interpreter's other frames above the first loop
 * are left out, so that their time goes to the Python line that they worked for.
 */
#pragma once

#include "process/processes.h"

struct splicer;

/* The processes must outlive it, and keep their frames' numbers. */
struct splicer *splicer_new(struct processes *processes);
void splicer_free(struct splicer *splicer);

/* Changes the frames that unwinder_walk() gave for the sample, and gives how many there are now. */
size_t splicer_splice(struct splicer *splicer, const struct process *process,
		      const struct sink_sample *sample, uint32_t *frames, size_t depth);

/* Whether a Python frame would take the place of that one. */
bool splicer_replaces(struct splicer *splicer, uint32_t frame);
