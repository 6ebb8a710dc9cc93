/* What collector.c, which adds samples up, shares with the files that thin them and name them. */
#pragma once

#include "profile/collector.h"
#include "profile/wall.h"
#include "profile/windows.h"
#include "unwind/python.h"
#include "unwind/unwinder.h"

#include <pthread.h>

enum {
	/* Data addresses need not repeat, so they would crowd out all else. */
	MOST_DATA_CONTEXTS = 1 << 16,
	FLAT_CACHE_BITS = 14,
};

/* All that a sample says beside its stack and its values. Its number is the sample's `labels`. */
struct sample_context {
	struct thread *thread; /* which is held */
	uint64_t data;         /* an address, or with `name_data` a datum; or 0 */
	uint32_t region;       /* a number in `regions`, or 0 */
	uint32_t cpu;          /* plus one, or 0 */
};

/* The values in its table are the samples, the event's weight, and then the other counters. */
struct collected_event {
	struct strings names, units;
	struct sample_table table;
	bool read;
	uint32_t turn, lap;
	uint64_t period;
	double calibration;
	double squares; /* the sum of the squares of the samples' weights */
	uint64_t totals[1 + COLLECTOR_MAX_GROUP];
	bool in_windows;
	uint32_t first_part; /* the first event with its name, which holds the windows of all */
	uint32_t overflowed; /* a bit for each of those that had to leave something out */
};

/*
 * Counts flat samples by their address plus a salt for the thread. An EBB sample costs the program
 * some 40 instructions, so here it may cost little more than a comparison and an increment.
 */
struct flat_cache {
	struct flat_entry {
		uint64_t key, hits;
	} entries[1 << FLAT_CACHE_BITS];
	uint32_t samples[1 << FLAT_CACHE_BITS]; /* each entry's, in the first event's table */
	uint64_t weight;                        /* of each hit */
	bool used;
};

/*
 * Thinning takes longer than a ring of copied stacks lasts. So the events' tables are handed to a
 * thread, which touches nothing else, and new samples meanwhile go to empty tables.
 */
struct thinning {
	VEC(struct sample_table); /* one for each event, while it is under way */
	uint32_t *tids;           /* of each context */
	uint32_t marks;           /* for thin_stacks() */
	size_t goal, rest;        /* bytes: for those tables, and of all else when it began */
	pthread_t thread;
	bool has_thread, done;
	bool stacks, labels; /* were thinned */
};

struct collector {
	struct sink sink; /* first, so that a pointer to it is one to the collector */
	struct processes *processes;
	struct unwinder *unwinder;
	struct splicer *splicer;
	struct wall *wall; /* or NULL */
	struct causes causes;
	bool keep_times, name_data;
	uint64_t start_ns, latest_ns; /* of the profile, and of its latest sample */
	uint64_t from_ns;             /* earlier samples are dropped */
	uint64_t stop_ns;             /* or 0 */
	uint64_t cleared_running_ns;
	bool any_file; /* the answer of collector_any_file() so far */

	struct {
		VEC(struct collected_event);
	} events;
	struct sample_table branches; /* of stacks {to, from}: how often taken, and mispredicted */
	struct windows windows;
	struct intern regions, contexts;
	uint32_t region;
	struct sample_context latest_context; /* its thread is NULL if there is none */
	uint32_t latest_labels;
	size_t data_contexts;
	uint64_t dropped_data;

	size_t most_bytes;
	size_t thin_at;        /* more than that, if thinning could not get below it */
	size_t unchecked_rows; /* added since the memory was last looked at */
	struct thinning thinning;
	bool thinned_stacks, thinned_labels;
	struct flat_cache flat;
	uint32_t frames[UNWIND_MAX_DEPTH]; /* of the sample in hand */
};

static inline const struct sample_context *collector_context(const struct collector *collector,
							     uint32_t labels)
{
	return collector->contexts.keys.at[labels].bytes;
}

/* Moves the flat cache's hits to their samples, and empties it. */
void collector_settle_flat(struct collector *collector);

/* Thins the tables if they have passed the bound. That renumbers samples, stacks and contexts. */
void collector_make_room(struct collector *collector);

/* Frees the contexts that no sample has. */
void collector_drop_contexts(struct collector *collector);
