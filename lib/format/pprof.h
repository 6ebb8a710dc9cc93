/* pprof files. pmutool-report(1) describes the layout, which every later release must read. */
#pragma once

#include "base/file.h"
#include "query/query.h"

enum {
	PPROF_FORMAT = 1,            /* raised only by a change that older readers would misread */
	PPROF_MAX_BYTES = 192 << 20, /* of one file, before and after gzip */
	PPROF_MAX_ENTRIES = 1 << 21, /* of each of a file's tables */
	PPROF_MAX_TEXT = 1 << 16,
	PPROF_MAX_LABELS = 64,
	PPROF_MAX_COMMENTS = 1 << 16,
	PPROF_MAX_FRAMES = 1 << 20, /* of one stack, with the inlined ones */

	/* These hold for a file, and for the merger of many. */
	PPROF_MAX_FUNCTIONS = 1 << 20,
	PPROF_MAX_LINES = 1 << 22, /* over all distinct locations */
	PPROF_MAX_MEMORY = 704 << 20,
};

/* Thins the profile, if need be, to keep it within the limits of memory. */
struct error *pprof_make_room(struct profile *profile);

/* Whether the query's file would be small enough to be read again. */
bool pprof_fits(const struct query *query);
/* Thins the profile a step, for a file that would not. */
struct error *pprof_shrink(struct profile *profile);

/* Writes the query's samples, with gzip. Write errors stay in the stream. */
void pprof_write(const struct query *query, FILE *out);

/* As "samples (count), cycles (count)". The caller frees it. */
char *pprof_describe_columns(const struct profile *profile, const struct profile_column *columns,
			     size_t count);

/* The whole profile as a file, without gzip. The caller frees it. */
struct error *pprof_encode(const struct profile *profile, struct bytes *file);

/* Adds one profile to another, as if it had been saved and read. */
struct error *pprof_merge(const struct profile *from, const char *name, struct profile *to);

/*
 * Adds a file's samples to the profile, from its contents with or without gzip. `name` is for
 * messages. Samples of negative weight are kept apart, as `negative`. After an error the
 * profile is fit only to be freed.
 */
struct error *pprof_parse(const void *bytes, size_t size, const char *name,
			  struct profile *profile);
