/*
 * Names of generated code. A runtime writes them for perf: as a map, of "START SIZE NAME" lines, or
 * as a dump (jit_dump.h). Both are logs, in which a later entry may reuse an earlier one's address.
 * So an entry counts from a moment on: in a dump that is a time, and in a map, which has no times,
 * it is the size of the file. jit_watch.h says how large a map was at a sample, and jit_match.h
 * finds the entry for an address at a moment.
 */
#pragma once

#include "base/file.h"
#include "base/identity.h"

#include <stdint.h>
#include <sys/types.h>

enum {
	JIT_MAX_BYTES = 64 << 20, /* of a map */
	JIT_MAX_NAME = 4096,
};

/* Stands for a moment that is not known. The last entry then wins. */
#define JIT_SOME_TIME UINT64_MAX

struct jit_entry {
	uint64_t start, size; /* never empty, and never wrapping */
	const char *name;     /* lasts only for the call */
	uint64_t moment;
	uint64_t lines; /* for jit_dump_line(), or 0 */
};

typedef void jit_visitor(void *arg, const struct jit_entry *entry);

/* Where a process writes its map: in its own /tmp, under the id that it knows itself by. */
struct jit_source {
	char *path;
	int folder; /* its /tmp, held so that it outlives a container; -1 if that is ours */
	struct identity *user; /* the process's */
	uint64_t since_ns;     /* an older file is an earlier process's */
	uint32_t inner_pid;
	bool contained; /* it has another root folder; `user` leaves that out, for `folder` */
};

/*
 * Call it while the process runs. One that has ended is taken to have had our user and our /tmp,
 * and to have started at `since_ns`.
 */
struct jit_source jit_source_of(uint32_t pid, uint64_t since_ns);
/* For a recording: the map in /tmp under `root`, which must be the user's, ours or root's. */
struct jit_source jit_source_under(const char *root, uint32_t pid, const struct identity *user);
void jit_source_free(struct jit_source *source);

/*
 * Opens one of the process's files, under the open folder `root` or AT_FDCWD. Anyone can make a
 * file in /tmp, so it must be a regular one, and the process's user's, ours or root's. A missing
 * one is no error, and leaves -1.
 */
struct error *jit_open(const struct jit_source *source, int root, const char *path, int *fd);
struct error *jit_open_map(const struct jit_source *source, int *fd);
/* One system call, which checks nothing. */
bool jit_stat_map(const struct jit_source *source, struct stat *status);

/* Visits the entries of the map, if there is one. */
struct error *jit_read_map(const struct jit_source *source, jit_visitor *visit, void *arg);

/*
 * Parses in place the part of a map that starts at `offset`, and gives the offset after its last
 * whole line. Lines that make no sense are skipped.
 */
uint64_t jit_parse(struct bytes text, uint64_t offset, jit_visitor *visit, void *arg);
