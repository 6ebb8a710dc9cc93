/* An output file that is whole or untouched, and whose write errors are never lost. */
#pragma once

#include "base/error.h"

/* A zeroed one is closed. It must not move while it is open. */
struct outfile {
	FILE *stream;
	char *name;      /* for messages */
	char *target;    /* where the commit renames to, or NULL if written in place */
	char *temporary; /* the file's name until then, once it has one */
	bool in_memory;  /* its folder takes no new file, so the commit cannot be atomic */
	bool borrowed;
	struct undo undo;
};

/*
 * Proves that `path` can be written, and leaves what is there alone until the commit. A pipe or a
 * device is written in place, and a file that cannot be renamed over is overwritten at the commit.
 * A NULL path means `fallback`, which is stdout or stderr.
 */
struct error *outfile_open(struct outfile *file, const char *path, FILE *fallback);

/* For output that is read while it grows: truncates now and writes in place. */
struct error *outfile_open_live(struct outfile *file, const char *path, FILE *fallback);

/* In one call to write(2), so that others who append to the file cannot come in between. */
struct error *outfile_write_whole(struct outfile *file, const char *bytes, size_t size);

/* Reports any write error so far. */
struct error *outfile_flush(struct outfile *file);

/* Puts the file in place and closes it, whether or not that succeeds. */
struct error *outfile_commit(struct outfile *file);

/* Drops whatever was not committed. Suits scoped(). */
void outfile_close(struct outfile *file);
