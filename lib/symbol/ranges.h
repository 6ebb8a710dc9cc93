/* Address ranges, which may overlap: add them all, seal, and then look up. */
#pragma once

#include "base/vec.h"

#include <stdint.h>

struct range {
	uint64_t start, end;
	uint64_t value;
	uint64_t reach; /* the highest end so far, once sealed */
};

struct ranges {
	VEC(struct range);
};

/* An empty range, or one that wraps, is dropped. */
void ranges_add(struct ranges *ranges, uint64_t start, uint64_t size, uint64_t value);
void ranges_seal(struct ranges *ranges);

/*
 * Of the ranges that hold the address, the one with the highest value; or NULL. `latest` starts as
 * 0, and spares the search when an address is near the one before.
 */
const struct range *ranges_find_near(const struct ranges *ranges, uint64_t address, size_t *latest);

static inline const struct range *ranges_find(const struct ranges *ranges, uint64_t address)
{
	return ranges_find_near(ranges, address, &(size_t){0});
}
