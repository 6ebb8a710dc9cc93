/* pprof files. pmutool-report(1) describes the layout, which every later release must read. */
#pragma once

#include "profile/profile.h"

enum {
	PPROF_FORMAT = 1,            /* raised only by a change that older readers would misread */
	PPROF_MAX_BYTES = 192 << 20, /* of one file, before and after gzip */
	PPROF_MAX_ENTRIES = 1 << 21, /* of each of a file's tables */
	PPROF_MAX_TEXT = 1 << 16,
	PPROF_MAX_LABELS = 64,
	PPROF_MAX_COMMENTS = 1 << 16,
	PPROF_MAX_FRAMES = 1 << 18, /* of one stack, with the inlined ones */

	/* These hold for a file, and for the merger of many. */
	PPROF_MAX_FUNCTIONS = 1 << 20,
	PPROF_MAX_LINES = 1 << 22, /* over all distinct locations */
	PPROF_MAX_MEMORY = 704 << 20,
};

/* Thins the profile, if need be, to keep it within the limits of memory. */
struct error *pprof_make_room(struct profile *profile);

/* The same, and also until its file is one that can be read. Call it before writing. */
struct error *pprof_fit(struct profile *profile);

/* Writes it with gzip. Write errors stay in the stream. */
void pprof_write(const struct profile *profile, FILE *out);
/* The file's size before gzip. */
size_t pprof_size(const struct profile *profile);

/*
 * Adds a file's samples to the profile, from its contents with or without gzip. `name` is for
 * messages. Samples of negative weight become the "before" side of a comparison. After an error the
 * profile is fit only to be freed.
 */
struct error *pprof_parse(const void *bytes, size_t size, const char *name,
			  struct profile *profile);
