/*
 * The one way to write a file. It is whole or untouched, and its write errors are never lost. It
 * is never reached through another user's link (entry.h), and a new one is for its owner alone.
 */
#pragma once

#include "base/entry.h"
#include "base/file.h"

enum {
	OUTFILE_PUBLIC = 1 << 0,   /* it holds nothing private, so a new one follows the umask */
	OUTFILE_APPEND = 1 << 1,   /* it is added to, perhaps by several runs at once */
	OUTFILE_LIVE = 1 << 2,     /* it is read while it grows, from outfile_start() on */
	OUTFILE_KEEP_OLD = 1 << 3, /* nobody asked to replace an earlier one: it becomes NAME.old */
	OUTFILE_RUN = 1 << 4,      /* it holds a run, which must not be lost */
};

/* A zeroed one is closed. It must not move while it is open. */
struct outfile {
	FILE *stream;
	char *name; /* for messages */
	unsigned int flags;
	struct folder_entry entry;
	enum {
		OUTFILE_IN_PLACE,    /* what is written is there at once */
		OUTFILE_REPLACEMENT, /* a new file, which has yet to get the name */
		OUTFILE_STALE,       /* the earlier file itself, which has yet to be emptied */
	} state;
	char *temporary;       /* a replacement's name until then, once it has one */
	struct outfile *spare; /* where a run goes once this file has failed */
	bool borrowed;
	struct undo undo;
};

/* Prints a piece. It may be called more than once, and leaves write errors to the stream. */
struct outfile_printer {
	void (*print)(void *arg, FILE *out);
	void *arg;
};

/*
 * Proves that `path` can be written and that its disk is not full, and leaves what is there alone.
 * A pipe or a device is written in place, and so in the end is a file that cannot be renamed over.
 * A file that is replaced keeps its mode and its owner, unless another user planted it.
 */
struct error *outfile_open(struct outfile *file, const char *path, unsigned int flags);

/* The same for stdout or stderr, which stay open and may be written to directly. */
void outfile_borrow(struct outfile *file, FILE *stream, unsigned int flags);

/* The same for a copy of a descriptor. */
struct error *outfile_duplicate(struct outfile *file, int fd, unsigned int flags);

/* Says that the run has begun. Only now does a live file take the place of the earlier one. */
struct error *outfile_start(struct outfile *file);

/*
 * Adds a piece to a live file. Others who append to the file cannot come in between. If the file
 * holds a run and fails, this piece and the later ones go to a spare file in a folder such as
 * /var/tmp. The error is then given once, and its hint names that file.
 */
struct error *outfile_add(struct outfile *file, struct outfile_printer printer);

/* The same for the last piece, or the only one. It puts the file in place and closes it. */
struct error *outfile_save(struct outfile *file, struct outfile_printer printer);

/* What the printer would write. The caller frees it. */
struct bytes outfile_to_memory(struct outfile_printer printer);

/* Reports any write error so far. */
struct error *outfile_flush(struct outfile *file);

/* Drops whatever was not saved. Suits scoped(). */
void outfile_close(struct outfile *file);
