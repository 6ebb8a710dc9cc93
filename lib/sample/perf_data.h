/*
 * What `perf record` wrote, as a source of samples: a file, or the stream that it writes to a pipe,
 * with or without -z. The records go through the same decoder and collector as our own.
 */
#pragma once

#include "profile/naming.h"

#include <stdio.h>

/* How every file starts. */
struct perf_data_start {
	char magic[8];
	uint64_t header_size;
};

/* Whether it is that of perf.data, from a machine of either byte order. Text never is. */
bool perf_data_is_start(const struct perf_data_start *start);

struct perf_data_request {
	const char *symfs; /* or NULL */
	const char *event; /* one that must be kept if not all fit, or NULL */
	bool keep_times;
	struct naming_request naming;
};

/*
 * Reads on from just after the start. `author` may have written it, and did so by `written_ns`,
 * since 1970. A file that is cut short or damaged gives what it holds, with a warning.
 */
struct error *perf_data_read(const struct perf_data_start *start, FILE *in, uid_t author,
			     uint64_t written_ns, const struct perf_data_request *request,
			     struct profile **profile);
