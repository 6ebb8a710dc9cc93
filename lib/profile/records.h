/*
 * The collector's distinct stacks. Unlike `struct intern`, each key lies beside its values in one
 * array: a look-up misses the processor's cache twice and not four times, which doubles its speed.
 */
#pragma once

#include "base/vec.h"

#include <stdbool.h>
#include <stdint.h>

#define RECORDS_NONE UINT32_MAX

struct record_key {
	uint64_t data_address;
	uint32_t thread, depth;
	uint32_t frames[]; /* followed by a 0 if the depth is odd */
};

/* A record is known by the index of its first word. Zero one and set `width` to start. */
struct records {
	VEC(uint64_t);
	size_t width; /* a record is this many values, and then its key */
	struct record_slot *slots;
	size_t slot_count, count;
};

/* Adds the key if it is new and `may_add`. The key needs room for one more frame. */
uint32_t records_find(struct records *records, struct record_key *key, bool may_add);
void records_free(struct records *records);

static inline struct record_key *records_key(const struct records *records, size_t record)
{
	return (struct record_key *)&records->at[record + records->width];
}

static inline size_t records_key_words(const struct record_key *key)
{
	return sizeof(*key) / sizeof(uint64_t) + (key->depth + 1) / 2;
}

/* The last record's next is `len`. */
static inline size_t records_next(const struct records *records, size_t record)
{
	return record + records->width + records_key_words(records_key(records, record));
}
