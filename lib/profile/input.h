/*
 * The files that `report` reads. A file is known by its contents, never by its name, and may be
 * under gzip. It holds a profile, as pprof or as folded stacks, or the counts that `stat` saved.
 */
#pragma once

#include "base/file.h"
#include "profile/profile.h"

enum input_kind {
	INPUT_PPROF,
	INPUT_FOLDED,
	INPUT_COUNTS,
};

struct input {
	const char *name; /* borrowed, for messages */
	uid_t author;     /* who may have written it */
	enum input_kind kind;
	struct bytes bytes;
	const char *text; /* unless it is pprof: the bytes, which are UTF-8 by now */
};

/* Where a file cannot be parsed and looks like another profiler's, the hint says how to use it. */
struct error *input_open(const char *path, struct input *input);
/* The same from a stream, which stays open. */
struct error *input_read(FILE *in, const char *name, struct input *input);
void input_free(struct input *input);

/* Adds its samples. After an error the profile is fit only to be freed. */
struct error *input_add_samples(const struct input *input, struct profile *profile);
