/*
 * When a profile's samples were taken. Time is cut into equal slices from the start of the run,
 * and each distinct sample has a track: its values in each slice where it occurs. Slices start at
 * 1 ms and are widened whenever there are too many, so a timeline does not grow with its run.
 */
#pragma once

#include "base/vec.h"

#include <stdbool.h>
#include <stdint.h>

enum {
	TIMELINE_MAX_SLICES = 10000,
	TIMELINE_MAX_BYTES = 16 << 20, /* of entries, beside the first of each track */
};

struct timeline_entry {
	uint64_t slice;
	uint64_t values[];
};

/* Entries end to end, in order of time. */
struct timeline_track {
	VEC(uint64_t);
};

/* A zeroed one is empty. Set `width` before adding to it. */
struct timeline {
	VEC(struct timeline_track);
	size_t width;      /* values in an entry */
	uint64_t slice_ns; /* 1, 5, 10, 50... ms, so that round times fall between slices */
	size_t repeats;    /* entries that are not the first of their track */
	size_t most_bytes; /* for those, if it is to be less than TIMELINE_MAX_BYTES */
};

void timeline_free(struct timeline *timeline);

/* Makes the slices at least this long. */
void timeline_widen(struct timeline *timeline, uint64_t slice_ns);

/* Adds values at a time since the start of the run, or spreads them over `length_ns` from then. */
void timeline_add(struct timeline *timeline, size_t track, uint64_t time_ns, uint64_t length_ns,
		  const uint64_t *values);

/* Copies a track of the same width, unless the slices differ or the new one has entries. */
bool timeline_copy(struct timeline *to, size_t track, const struct timeline *from,
		   size_t from_track);

/* The index of a track's first entry at or after the slice. */
size_t timeline_find(const struct timeline *timeline, size_t track, uint64_t slice);

static inline size_t timeline_count(const struct timeline *timeline, size_t track)
{
	return track < timeline->len ? timeline->at[track].len / (1 + timeline->width) : 0;
}

static inline struct timeline_entry *timeline_entry(const struct timeline *timeline, size_t track,
						    size_t index)
{
	return (struct timeline_entry *)&timeline->at[track].at[index * (1 + timeline->width)];
}

/* Loops with `entry` pointing at each of a track's in turn, from index `first` to before `end`. */
#define timeline_between(entry, timeline, track, first, end) \
	for (size_t index_ = (first), end_ = (end); index_ < end_; index_++) \
		for (const struct timeline_entry *entry = timeline_entry(timeline, track, index_); \
		     entry; (entry) = NULL)

#define timeline_each(entry, timeline, track) \
	timeline_between(entry, timeline, track, 0, timeline_count(timeline, track))
