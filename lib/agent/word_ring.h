/* Writes words to a ring, or to a plain array, up to a limit. */
#pragma once

#include <stdint.h>

/* Positions count words, and run on past the ring's end. */
struct word_ring {
	uint64_t *words;
	uint64_t mask; /* the ring's size less one, or UINT64_MAX for an array */
	uint64_t next, end;
};

static inline uint64_t word_ring_room(const struct word_ring *ring)
{
	return ring->end - ring->next;
}

static inline uint64_t *word_ring_at(const struct word_ring *ring, uint64_t position)
{
	return &ring->words[position & ring->mask];
}

/* There must be room. */
static inline void word_ring_put(struct word_ring *ring, uint64_t word)
{
	*word_ring_at(ring, ring->next++) = word;
}
