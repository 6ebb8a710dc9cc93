/*
 * The files that `report` reads. A file is known by its contents, never by its name, and may be
 * under gzip. It holds a profile, as pprof, perf.data or folded stacks, or the counts that `stat`
 * saved.
 */
#pragma once

#include "base/file.h"
#include "sample/perf_data.h"

enum input_kind {
	INPUT_PPROF,
	INPUT_PERF_DATA,
	INPUT_FOLDED,
	INPUT_COUNTS,
};

struct input {
	const char *name; /* borrowed, for messages */
	uid_t author;     /* who may have written it */
	enum input_kind kind;
	struct bytes bytes;
	const char *text;    /* of folded stacks and counts: the bytes, which are UTF-8 by now */
	FILE *stream;        /* of perf.data, which may be too large to hold: all after its start */
	FILE *opened;        /* a stream that is ours to close */
	uint64_t written_ns; /* since 1970 */
};

/* Where a file cannot be parsed and looks like another profiler's, the hint says how to use it. */
struct error *input_open(const char *path, struct input *input);
/* The same from a stream, which stays open. */
struct error *input_read(FILE *in, const char *name, struct input *input);
void input_free(struct input *input);

/*
 * Adds its samples to *profile, which may start as NULL. After an error that is fit only to be
 * freed. `request` is for perf.data, whose samples can be added only once.
 */
struct error *input_add_samples(const struct input *input, const struct perf_data_request *request,
				struct profile **profile);
