/* pprof files. pmutool-report(1) describes the layout, which every later release must read. */
#pragma once

#include "profile/profile.h"

enum {
	PPROF_FORMAT = 1,            /* raised only by a change that older readers would misread */
	PPROF_MAX_BYTES = 128 << 20, /* of one file, before and after gzip */

	/* These hold for a file, and for the merger of many. */
	PPROF_MAX_TEXT = 1 << 16,
	PPROF_MAX_LABELS = 64,
	PPROF_MAX_COMMENTS = 1 << 16,
	PPROF_MAX_FUNCTIONS = 1 << 18,
	PPROF_MAX_LINES = 1 << 20,   /* over all distinct locations */
	PPROF_MAX_ENTRIES = 1 << 21, /* of any other table */
	PPROF_MAX_FRAMES = 1 << 25,  /* over all distinct stacks */
	PPROF_MAX_MEMORY = 256 << 20,
};

/* Writes it with gzip. Write errors stay in the stream. */
void pprof_write(const struct profile *profile, FILE *out);

/* Says so if the profile is past the limits of reading. */
struct error *pprof_check_size(const struct profile *profile);

/* Adds a file's samples to the profile. After an error the profile is fit only to be freed. */
struct error *pprof_read(const char *path, struct profile *profile);

/* The same from a file's contents, with or without gzip. `name` is for messages. */
struct error *pprof_parse(const void *bytes, size_t size, const char *name,
			  struct profile *profile);
