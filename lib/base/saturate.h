/* Arithmetic on counts that stops at the ends of their range. */
#pragma once

#include <stdint.h>

/* How much `a` is above `b`, or 0. */
static inline uint64_t excess(uint64_t a, uint64_t b)
{
	return a > b ? a - b : 0;
}

static inline void add_saturating(uint64_t *total, uint64_t more)
{
	if (__builtin_add_overflow(*total, more, total))
		*total = UINT64_MAX;
}
