/* One process's mappings of one kind as they are now. A zeroed one is empty. */
#pragma once

#include "base/vec.h"

#include <stdint.h>

struct space_map {
	uint64_t start, end;
	uint64_t offset; /* of `start` in the module's file */
	uint32_t module;
};

/* Sorted, and without overlaps. */
struct space {
	VEC(struct space_map);
};

/* As with mmap(), the new mapping replaces the parts of others that it covers. */
void space_add(struct space *space, struct space_map map);
const struct space_map *space_find(const struct space *space, uint64_t address);
/* The first mapping that holds the address or lies above it, or NULL. */
const struct space_map *space_above(const struct space *space, uint64_t address);
struct space space_copy(const struct space *space);
