/*
 * The collector's distinct stacks. Unlike `struct intern`, each key lies beside its values in one
 * array: a look-up misses the processor's cache twice and not four times, which doubles its speed.
 */
#pragma once

#include "base/vec.h"

#include <stdbool.h>
#include <stdint.h>

#define LEDGER_NONE UINT32_MAX

struct ledger_key {
	uint64_t data_address;
	uint32_t thread, depth;
	uint32_t frames[]; /* followed by a 0 if the depth is odd */
};

/* A record is known by the index of its first word. Zero one and set `width` to start. */
struct ledger {
	VEC(uint64_t);
	size_t width; /* a record is this many values, and then its key */
	struct ledger_slot *slots;
	size_t slot_count, count;
};

/* Adds the key if it is new and `may_add`. The key needs room for one more frame. */
uint32_t ledger_find(struct ledger *ledger, struct ledger_key *key, bool may_add);
void ledger_free(struct ledger *ledger);

static inline struct ledger_key *ledger_key(const struct ledger *ledger, size_t record)
{
	return (struct ledger_key *)&ledger->at[record + ledger->width];
}

static inline size_t ledger_key_words(const struct ledger_key *key)
{
	return sizeof(*key) / sizeof(uint64_t) + (key->depth + 1) / 2;
}

/* The last record's next is `len`. */
static inline size_t ledger_next(const struct ledger *ledger, size_t record)
{
	return record + ledger->width + ledger_key_words(ledger_key(ledger, record));
}
