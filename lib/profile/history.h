/*
 * A thread's past waits, for when it ends another's and we ask what it was doing meanwhile.
 *
 * It holds a fixed number of entries. When they run out, waits that are alike are joined, as long
 * as they lie close together for their age. So a thousand short writes under one lock take a few
 * entries, and are still told from the sleep before them.
 */
#pragma once

#include "base/vec.h"

#include <stdint.h>

/* A kind of wait, and the time that it took. The two numbers are those of causes.h. */
struct history_part {
	uint32_t step, cause;
	uint64_t ns;
	uint32_t point; /* a hash of its user frames, or 0 */
};

struct history_entry {
	struct history_part part;
	uint64_t from_ns, to_ns; /* the time is spread evenly between these */
};

/* A zeroed one is empty. Waits that were joined across causes have an unknown one. */
struct history {
	VEC(struct history_entry); /* in order of their ends */
	uint64_t since_ns;         /* it knows nothing before this */
};

enum {
	HISTORY_ENTRIES = 64
};

struct history_parts {
	size_t len;
	struct history_part at[HISTORY_ENTRIES + 1];
};

void history_add(struct history *history, struct history_entry entry);

/* Gives the time in each kind of wait between those two moments. */
void history_between(const struct history *history, uint64_t from_ns, uint64_t to_ns,
		     struct history_parts *parts);

/* Adds to the part that is of the same kind, or else as a new one. */
void history_parts_add(struct history_parts *parts, struct history_part more);
