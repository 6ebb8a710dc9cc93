/* The union of ranges of a number that only grows, such as a time, in bounded memory. */
#pragma once

#include "base/vec.h"

#include <stdint.h>

struct cover_block {
	uint64_t from, to;
	uint64_t covered; /* all of it, unless several ranges were merged to save room */
};

/* A zeroed one is empty. */
struct cover {
	VEC(struct cover_block); /* in order, and apart */
	struct {
		VEC(struct cover_block);
	} waiting; /* in any order */
};

/* Adds the range from `from` up to `to`. */
void cover_add(struct cover *cover, uint64_t from, uint64_t to);
/* Gives how much of the ranges that were added since the last call is new. */
uint64_t cover_settle(struct cover *cover);
/*
 * Merges old ranges into blocks whose size grows with their age. A later range that begins inside
 * such a block is far longer than the block, and is taken to meet an even share of its cover.
 */
void cover_compact(struct cover *cover);
void cover_free(struct cover *cover);
