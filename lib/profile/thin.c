#include "profile/thin.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

enum {
	WAIT_DEPTH = 10 /* the mark, the scheduler's frames and their caller */
};

/* A stack or a sample that may be paired. */
struct thin_entry {
	/* Partners agree in all of this. Otherwise one event, or one run, would pay for another. */
	struct thin_class {
		uint32_t key; /* a stack's leaf, or a sample's stack */
		uint32_t columns, first_run, last_run, signs;
	} class;
	uint32_t number;
	uint32_t head[2]; /* the first of what it is sorted by, to spare fetching the rest */
	const struct profile_sample *sample;
	double weight, other_weight;
};

/* Stacks go from the leaf outwards, so that neighbours have their nearest callers in common. */
static int compare_entries(const void *left, const void *right)
{
	const struct thin_entry *a = left;
	const struct thin_entry *b = right;

	/* Most differ in these, and a call of memcmp() would take far longer. */
	if (a->class.key != b->class.key)
		return COMPARE(a->class.key, b->class.key);
	return memcmp(&a->class, &b->class, sizeof(a->class))
		       ?: COMPARE(a->head[0], b->head[0]) ?: COMPARE(a->head[1], b->head[1])
		       ?: memcmp(a->sample->locations, b->sample->locations,
				 MIN(a->sample->depth, b->sample->depth) * sizeof(uint32_t))
		       ?: COMPARE(a->number, b->number);
}

static void add_sample(struct thin_entry *entry, const struct sample_table *table, size_t number,
		       size_t weight_column)
{
	const struct profile_sample *sample = &table->at[number];
	const uint64_t *values = sample_table_values(table, number);
	struct thin_class *class = &entry->class;

	class->first_run = entry->sample ? MIN(class->first_run, sample->run) : sample->run;
	class->last_run = MAX(class->last_run, sample->run);
	class->signs |= 1U << sample->negative;
	entry->sample = sample;
	for (size_t i = 0; i < table->width; i++) {
		class->columns |= (uint32_t)(values[i] != 0) << i;
		*(i == weight_column ? &entry->weight : &entry->other_weight) +=
			fabs((double)(int64_t)values[i]);
	}
}

/* Gives the number of pairs, and the entry that takes each entry's values. */
static size_t pair_up(struct thin_entry *entries, size_t count, uint32_t *winners)
{
	unsigned short seed[3] = {1, (unsigned short)count, (unsigned short)(count >> 16)};
	const struct thin_entry *single = NULL;
	double sums[2] = {0}, counts[2] = {0};
	size_t pairs = 0;

	for (const struct thin_entry *entry = entries; entry < entries + count; entry++) {
		sums[entry->weight > 0] += entry->weight > 0 ? entry->weight : entry->other_weight;
		counts[entry->weight > 0]++;
	}
	qsort(entries, count, sizeof(*entries), compare_entries);
	for (struct thin_entry *entry = entries; entry < entries + count; entry++) {
		const bool weighed = entry->weight > 0;

		entry->weight = weighed ? entry->weight : entry->other_weight;
		/* At most half of the entries can be above twice the mean. */
		if (entry->weight > 2 * sums[weighed] / counts[weighed])
			continue;
		if (!single || memcmp(&single->class, &entry->class, sizeof(entry->class)) != 0) {
			single = entry;
			continue;
		}

		const bool first =
			erand48(seed) * (single->weight + entry->weight) < single->weight;

		winners[single->number] = winners[entry->number] = (first ? single : entry)->number;
		single = NULL;
		pairs++;
	}
	return pairs;
}

static void change_stack(const void *winners, size_t sample, struct profile_sample *key)
{
	(void)sample;
	key->stack = ((const uint32_t *)winners)[key->stack];
}

bool thin_stacks(struct sample_table *table, size_t weight_column, uint32_t marks)
{
	scoped(intern_free) struct intern leaves = {0};
	const size_t count = table->stacks.keys.len;
	scoped(freep) struct thin_entry *entries = xcalloc(count + 1, sizeof(*entries));
	scoped(freep) uint32_t *winners = xcalloc(count + 1, sizeof(*winners));
	size_t kept = 0;

	for (size_t i = 0; i < table->len; i++)
		add_sample(&entries[table->at[i].stack], table, i, weight_column);
	for (uint32_t i = 0; i < count; i++) {
		struct thin_entry entry = entries[i];

		winners[i] = entry.number = i;
		/* A stack of two may be a recorded branch, and would save little. */
		if (!entry.sample || entry.sample->depth <= 2)
			continue;

		const size_t shared =
			*entry.sample->locations < marks ? MIN(entry.sample->depth, WAIT_DEPTH) : 1;

		entry.class.key =
			intern_add(&leaves, entry.sample->locations, shared * sizeof(uint32_t));
		memcpy(entry.head, entry.sample->locations + 1, sizeof(entry.head));
		entries[kept++] = entry;
	}
	if (pair_up(entries, kept, winners) <= count / 16)
		return false;
	free(take(entries));
	sample_table_rekey(table, change_stack, winners);
	return true;
}

struct label_draw {
	const struct sample_table *table;
	const uint32_t *winners;
};

static void change_labels(const void *arg, size_t sample, struct profile_sample *key)
{
	const struct label_draw *draw = arg;

	*key = draw->table->at[draw->winners[sample]];
}

bool thin_labels(struct sample_table *table, size_t weight_column, const uint32_t *kinds)
{
	scoped(freep) struct thin_entry *entries = xcalloc(table->len + 1, sizeof(*entries));
	scoped(freep) uint32_t *winners = xcalloc(table->len + 1, sizeof(*winners));

	for (uint32_t i = 0; i < table->len; i++) {
		add_sample(&entries[i], table, i, weight_column);
		winners[i] = entries[i].number = i;
		entries[i].class.key = table->at[i].stack;
		entries[i].head[0] = kinds[table->at[i].labels];
	}
	if (pair_up(entries, table->len, winners) <= table->len / 16)
		return false;
	free(take(entries));
	sample_table_rekey(table, change_labels, &(struct label_draw){table, winners});
	return true;
}
