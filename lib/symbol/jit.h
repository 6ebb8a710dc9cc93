/* Names of generated code, from the "START SIZE NAME" lines that runtimes write for perf. */
#pragma once

#include "base/file.h"
#include "symbol/ranges.h"

enum {
	JIT_MAX_BYTES = 64 << 20,
	JIT_MAX_NAME = 4096,
};

/* A zeroed one is empty. */
struct jit_map {
	struct bytes text;
	struct ranges ranges; /* each to its name's offset in the text, so that later lines win */
};

/*
 * Anyone can make a file in /tmp, so it must be a regular one of ours or root's, and not older
 * than `since_ns`, which would make it an earlier process's. A missing one is an empty map.
 */
struct error *jit_read(const char *path, uint64_t since_ns, struct jit_map *map);

/* Takes over the text. Lines that make no sense are skipped. */
void jit_parse(struct bytes text, struct jit_map *map);

const char *jit_find(const struct jit_map *map, uint64_t address);
void jit_free(struct jit_map *map);
