/*
 * Samples added up by their stack and their labels. This is the one form in which stacks are held:
 * a saved profile has one table, and the collector has one for each event. The table gives the
 * numbers in a stack and the number of a label set no meaning; its owner does.
 */
#pragma once

#include "base/intern.h"
#include "profile/timeline.h"

enum {
	SAMPLE_TABLE_MAX_WIDTH = 256
};

/* What tells one row of the table from another. */
struct profile_sample {
	const uint32_t
		*locations; /* the leaf first; the table sets this and `depth` from `stack` */
	uint32_t stack, labels;
	uint32_t cause; /* of a wait, what ended it (profile.h); or 0 if that was not recorded */
	uint32_t run;   /* which of a profile's runs it is from */
	uint32_t depth : 24; /* at least 1 */
	bool negative;       /* a file that is a difference gave its values with the other sign */
};

/* What a sample's values cannot say of the waits that it stands for. */
struct sample_waits {
	uint64_t count;                     /* UINT64_MAX if that is not known */
	uint64_t longest_ns, longest_at_ns; /* its start, since that of the run */
	uint64_t first_ns; /* the length of one that starts with the run; for stitch.h, and not
			      saved */
};

void sample_waits_add(struct sample_waits *sum, struct sample_waits more);

/* A zeroed one is empty. Set `width` before adding to it. */
struct sample_table {
	VEC(struct profile_sample);
	size_t width; /* values of each sample */
	struct {
		VEC(uint64_t);
	} values;
	struct intern stacks;
	struct timeline timeline; /* a track for each sample; empty unless times were kept */
	struct {
		VEC(struct sample_waits);
	} waits;         /* for each sample, as far as any has one */
	uint32_t *slots; /* a hash table of the samples' numbers, plus one */
	size_t slot_count;
};

/* Moves all that it holds to the result. Both calls leave it empty, and ready to be added to. */
struct sample_table sample_table_take(struct sample_table *table);
void sample_table_free(struct sample_table *table);

/* Makes room for that many more, which spares growing step by step. */
void sample_table_reserve(struct sample_table *table, size_t samples, size_t stacks);

/* The stack's id. It is added if it is new. */
static inline uint32_t sample_table_stack(struct sample_table *table, const uint32_t *locations,
					  size_t depth)
{
	return intern_add(&table->stacks, locations, depth * sizeof(*locations));
}

/* The number of the sample with that key. A new one has values of 0. */
uint32_t sample_table_find(struct sample_table *table, const struct profile_sample *key);

static inline uint64_t *sample_table_values(const struct sample_table *table, size_t sample)
{
	return &table->values.at[sample * table->width];
}

/* Says when some of a sample's values occurred, as timeline_add() does. */
void sample_table_add_time(struct sample_table *table, size_t sample, uint64_t time_ns,
			   uint64_t length_ns, const uint64_t *values);

void sample_table_add_waits(struct sample_table *table, size_t sample, struct sample_waits waits);

static inline struct sample_waits sample_table_waits(const struct sample_table *table,
						     size_t sample)
{
	return sample < table->waits.len ? table->waits.at[sample] : (struct sample_waits){0};
}

/* Where a value goes in another table. */
struct sample_move {
	uint8_t from, to;
	double scale;
	double carry;   /* what rounding has left over, for the next sample */
	uint64_t moved; /* so far */
};

struct sample_moves {
	VEC(struct sample_move);
};

/* Adds a sample of another table, with its times and waits, under a new key. With NULL, no value
 * moves. */
void sample_table_copy(struct sample_table *to, const struct profile_sample *key,
		       const struct sample_table *from, size_t sample, struct sample_moves *moves);

/*
 * Gives the samples the keys that `change` makes of theirs, adds up those that are then alike, and
 * drops the stacks that none has. Samples and stacks get new numbers.
 */
void sample_table_rekey(struct sample_table *table,
			void (*change)(const void *arg, size_t sample, struct profile_sample *key),
			const void *arg);

/* About how much memory the samples take, and how much they do together with their stacks. */
size_t sample_table_row_bytes(const struct sample_table *table);
size_t sample_table_bytes(const struct sample_table *table);
