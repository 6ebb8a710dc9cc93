/* The records of a perf.data file: expanded if they are compressed, and put in order of time. */
#pragma once

#include "sample/perf_header.h"

/* How the reading went. */
struct perf_records_outcome {
	uint64_t damaged_at; /* the offset of the first record that could not be read, or 0 */
	bool cut_short;
	uint64_t late_changes; /* that had to be taken after later samples, for want of memory */
	const char *trace;     /* the kind of hardware trace that was skipped, or NULL */
};

/*
 * Gives the records from the file's position on to the header and its decoder. `outcome` is kept up
 * to date meanwhile. With a `size` of 0 they go on to the end. `offset` is that of the first.
 */
struct error *perf_records_read(FILE *in, uint64_t offset, uint64_t size,
				struct perf_header *header, struct perf_records_outcome *outcome);
