/* Seeded numbers that are the same on every machine. */
#pragma once

#include <stdint.h>
#include <stdlib.h>

struct random {
	unsigned short state[3];
};

static inline struct random random_seeded(uint32_t seed)
{
	return (struct random){{0x330e, (unsigned short)seed, (unsigned short)(seed >> 16)}};
}

static inline uint64_t random_next(struct random *random)
{
	const uint64_t high = (uint32_t)jrand48(random->state);

	return high << 32 | (uint32_t)jrand48(random->state);
}

static inline size_t random_below(struct random *random, size_t bound)
{
	return bound ? (size_t)((random_next(random) >> 8) % bound) : 0;
}
