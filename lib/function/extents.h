/*
 * How a file's code is divided. An extent is what a symbol or an unwind entry covers, or several
 * that overlap. So it is mostly one function, or the cold part that a compiler has moved out of
 * one.
 */
#pragma once

#include "function/frames.h"

struct code_extent {
	uint64_t start, end;
	/* Its cold part, or the reverse. Unless one of the two `is_cold`, that is a guess. */
	struct code_extent *partner;
	bool is_cold;
	bool is_second; /* of the two, and so the one that may be cold */
	bool is_named;
	bool has_labels; /* a table in the data holds addresses inside it */
	uint8_t local_entry;
	const char *flaw;  /* why its calls cannot be followed, or NULL */
	struct body *body; /* see body.h */
};

struct extents {
	VEC(struct code_extent); /* in order */
	struct code_image *image;
	struct frame_spans frames;
	struct addresses named; /* where each symbol is, but for a cold part's */
	struct addresses stored;
	bool has_stored;
	uint8_t *marks; /* see targets.c */
};

void extents_read(struct extents *extents, struct code_image *image);
/* The bodies are not freed. */
void extents_free(struct extents *extents);

struct code_extent *extents_find(const struct extents *extents, uint64_t address);

/* Fills in `has_labels`, and `stored` with each word of data that may be an address of code. */
void extents_read_stored(struct extents *extents);

/* The first instruction that every call of that address runs, and that may be replaced. */
uint64_t extents_entry_site(const struct extents *extents, uint64_t function);

static inline bool extent_holds(const struct code_extent *extent, uint64_t address)
{
	return extent && address >= extent->start && address < extent->end;
}

/* Whether it or its partner may have a label there. An impossible case has one at the end. */
static inline bool extent_may_label(const struct code_extent *extent, uint64_t address)
{
	return extent && (extent_holds(extent, address) || address == extent->end ||
			  extent_holds(extent->partner, address) ||
			  (extent->partner && address == extent->partner->end));
}
