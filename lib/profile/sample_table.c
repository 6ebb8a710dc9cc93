#include "profile/sample_table.h"

#include "base/saturate.h"

#include <string.h>

enum {
	FEWEST_ROWS = 64
};

struct sample_table sample_table_take(struct sample_table *table)
{
	const struct sample_table all = *table;

	*table = (struct sample_table){.width = all.width,
				       .timeline.most_bytes = all.timeline.most_bytes};
	return all;
}

void sample_table_free(struct sample_table *table)
{
	struct sample_table all = sample_table_take(table);

	vec_free(&all);
	vec_free(&all.values);
	vec_free(&all.waits);
	intern_free(&all.stacks);
	timeline_free(&all.timeline);
	free(all.slots);
}

/* The key's slot, or the empty one where it belongs. */
static inline uint32_t *slot_for(const struct sample_table *table, const struct profile_sample *key)
{
	const uint64_t both = ((uint64_t)(key->labels + (key->run << 12)) << 32) + key->stack +
			      ((uint64_t)key->cause << 16);

	for (size_t i = (both ^ both >> 21) * UINT64_C(0x9e3779b97f4a7c15) >> 32;; i++) {
		uint32_t *slot = &table->slots[i & (table->slot_count - 1)];

		if (!*slot)
			return slot;

		const struct profile_sample *held = &table->at[*slot - 1];

		if (held->stack == key->stack && held->labels == key->labels &&
		    held->cause == key->cause && held->run == key->run &&
		    held->negative == key->negative)
			return slot;
	}
}

/* All three arrays have room for the same number of samples. */
static void grow(struct sample_table *table, size_t cap)
{
	table->cap = cap;
	table->at = xreallocarray(table->at, table->cap, sizeof(*table->at));
	table->values.cap = table->cap * table->width;
	table->values.at = xreallocarray(table->values.at, table->values.cap, sizeof(uint64_t));
	memset(table->values.at + table->values.len, 0,
	       (table->values.cap - table->values.len) * sizeof(uint64_t));
	free(take(table->slots));
	table->slot_count = 2 * table->cap;
	table->slots = xcalloc(table->slot_count, sizeof(*table->slots));
	for (size_t i = 0; i < table->len; i++)
		*slot_for(table, &table->at[i]) = (uint32_t)i + 1;
}

void sample_table_reserve(struct sample_table *table, size_t samples, size_t stacks)
{
	size_t cap = table->cap ?: FEWEST_ROWS;

	while (cap < table->len + samples)
		cap *= 2;
	if (cap > table->cap)
		grow(table, cap);
	intern_reserve(&table->stacks, stacks);
}

static void point_at_stack(const struct sample_table *table, struct profile_sample *sample)
{
	const struct intern_key *stack = &table->stacks.keys.at[sample->stack];

	sample->locations = stack->bytes;
	sample->depth = stack->size / sizeof(*sample->locations) & 0xffffff;
}

uint32_t sample_table_find(struct sample_table *table, const struct profile_sample *key)
{
	if (table->len == table->cap)
		grow(table, 2 * table->cap ?: FEWEST_ROWS);

	uint32_t *slot = slot_for(table, key);

	if (!*slot) {
		table->at[table->len] = *key;
		point_at_stack(table, &table->at[table->len]);
		table->values.len += table->width;
		*slot = (uint32_t)++table->len;
	}
	return *slot - 1;
}

void sample_table_add_time(struct sample_table *table, size_t sample, uint64_t time_ns,
			   uint64_t length_ns, const uint64_t *values)
{
	table->timeline.width = table->width;
	timeline_add(&table->timeline, sample, time_ns, length_ns, values);
}

void sample_waits_add(struct sample_waits *sum, struct sample_waits more)
{
	add_saturating(&sum->count, more.count);
	sum->first_ns = sum->first_ns ?: more.first_ns;
	if (more.longest_ns <= sum->longest_ns)
		return;
	sum->longest_ns = more.longest_ns;
	sum->longest_at_ns = more.longest_at_ns;
}

void sample_table_add_waits(struct sample_table *table, size_t sample, struct sample_waits waits)
{
	if (!waits.count)
		return;
	while (table->waits.len <= sample)
		vec_push(&table->waits, {0});
	sample_waits_add(&table->waits.at[sample], waits);
}

static uint64_t scaled(struct sample_move *move, uint64_t value)
{
	if (move->scale == 1 || !value)
		return value;

	const double exact = (double)value * move->scale + move->carry;
	const uint64_t whole = (uint64_t)(exact + 0.5);

	move->carry = exact - (double)whole;
	return whole;
}

static void move_values(struct sample_moves *moves, const uint64_t *values, uint64_t *sums)
{
	vec_each(move, moves) {
		const uint64_t value = scaled(move, values[move->from]);

		sums[move->to] += value;
		move->moved += value;
	}
}

static bool moves_nothing(const struct sample_moves *moves, size_t width)
{
	for (size_t i = 0; moves && i < moves->len; i++)
		if (moves->at[i].from != i || moves->at[i].to != i || moves->at[i].scale != 1)
			return false;
	return !moves || moves->len == width;
}

/* Each entry is rounded by itself, and the sample gets their sum, so that the two agree. */
static void move_times(struct sample_table *to, uint32_t number, const struct sample_table *from,
		       size_t sample, struct sample_moves *moves)
{
	const struct timeline *times = &from->timeline;
	uint64_t values[SAMPLE_TABLE_MAX_WIDTH], untimed[SAMPLE_TABLE_MAX_WIDTH];
	uint64_t *sums = sample_table_values(to, number);

	memcpy(untimed, sample_table_values(from, sample), from->width * sizeof(*untimed));
	timeline_each(entry, times, sample) {
		memset(values, 0, to->width * sizeof(*values));
		move_values(moves, entry->values, values);
		sample_table_add_time(to, number, entry->slice * times->slice_ns, 0, values);
		for (size_t i = 0; i < to->width; i++)
			sums[i] += values[i];
		for (size_t i = 0; i < from->width; i++)
			untimed[i] -= entry->values[i];
	}
	move_values(moves, untimed, sums);
}

void sample_table_copy(struct sample_table *to, const struct profile_sample *key,
		       const struct sample_table *from, size_t sample, struct sample_moves *moves)
{
	const uint32_t number = sample_table_find(to, key);
	const struct timeline *times = &from->timeline;
	const uint64_t *values = sample_table_values(from, sample);
	const bool timed = timeline_count(times, sample);

	sample_table_add_waits(to, number, sample_table_waits(from, sample));
	if (timed) {
		timeline_widen(&to->timeline, times->slice_ns);
		to->timeline.width = to->width;
	}
	if (timed && !moves_nothing(moves, to->width)) {
		move_times(to, number, from, sample, moves);
		return;
	}
	if (moves)
		move_values(moves, values, sample_table_values(to, number));
	for (size_t i = 0; !moves && i < from->width; i++)
		sample_table_values(to, number)[i] += values[i];
	if (!timed || timeline_copy(&to->timeline, number, times, sample))
		return;
	timeline_each(entry, times, sample)
		sample_table_add_time(to, number, entry->slice * times->slice_ns, 0, entry->values);
}

static void drop_unused_stacks(struct sample_table *table)
{
	const size_t count = table->stacks.keys.len;
	scoped(freep) uint32_t *numbers = xcalloc(count + 1, sizeof(*numbers));

	memset(numbers, 0xff, count * sizeof(*numbers));
	vec_each(sample, table)
		numbers[sample->stack] = 0;
	intern_keep(&table->stacks, numbers);
	vec_each(sample, table)
		sample->stack = numbers[sample->stack];
}

void sample_table_rekey(struct sample_table *table,
			void (*change)(const void *arg, size_t sample, struct profile_sample *key),
			const void *arg)
{
	for (size_t i = 0; i < table->len; i++)
		change(arg, i, &table->at[i]);
	drop_unused_stacks(table);

	scoped(sample_table_free) struct sample_table old = sample_table_take(table);

	table->stacks = old.stacks;
	old.stacks = (struct intern){0};
	free(take(old.slots));
	/* Each old track goes as soon as it is copied, since memory is short. */
	for (size_t i = 0; i < old.len; i++) {
		sample_table_copy(table, &old.at[i], &old, i, NULL);
		if (i < old.timeline.len)
			vec_free(&old.timeline.at[i]);
	}
}

size_t sample_table_row_bytes(const struct sample_table *table)
{
	const size_t values = table->width * sizeof(uint64_t);
	/* A track's first entry is here. The timeline has a limit of its own for the others. */
	const size_t track = sizeof(struct timeline_track) + 2 * (sizeof(uint64_t) + values);

	return table->len * (sizeof(*table->at) + values + 3 * sizeof(*table->slots)) +
	       table->timeline.len * track + table->waits.len * sizeof(*table->waits.at);
}

size_t sample_table_bytes(const struct sample_table *table)
{
	return sample_table_row_bytes(table) + intern_bytes(&table->stacks);
}
