/* Names of generated code, from the "START SIZE NAME" lines that runtimes write for perf. */
#pragma once

#include "base/file.h"
#include "base/identity.h"
#include "symbol/ranges.h"

#include <sys/types.h>

enum {
	JIT_MAX_BYTES = 64 << 20,
	JIT_MAX_NAME = 4096,
};

/* A zeroed one is empty. */
struct jit_map {
	struct bytes text;
	struct ranges ranges; /* each to its name's offset in the text, so that later lines win */
};

/* Where a process writes its map: in its own /tmp, under the id that it knows itself by. */
struct jit_source {
	char *path;
	int folder; /* its /tmp, held so that it outlives a container; -1 if that is ours */
	struct identity *user; /* the process's */
	uint64_t since_ns;     /* an older file is an earlier process's */
};

/* Ask while the process runs. If it has ended, it is taken to be like us, and to date from then. */
struct jit_source jit_source_of(uint32_t pid, uint64_t since_ns);
/* For a recording: the map in /tmp under `root`, which must be the user's, ours or root's. */
struct jit_source jit_source_under(const char *root, uint32_t pid, const struct identity *user);
void jit_source_free(struct jit_source *source);

/*
 * Anyone can make a file in /tmp, so it must be a regular one, and the process's user's, ours or
 * root's. A missing one is an empty map.
 */
struct error *jit_read(const struct jit_source *source, struct jit_map *map);

/* Takes over the text. Lines that make no sense are skipped. */
void jit_parse(struct bytes text, struct jit_map *map);

const char *jit_find(const struct jit_map *map, uint64_t address);
void jit_free(struct jit_map *map);
