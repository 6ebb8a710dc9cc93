#include "region/totals.h"

#include "base/clock.h"
#include "base/saturate.h"

#include <string.h>
#include <sys/param.h>

/* What is kept of a table while it is read. */
struct region_reading {
	struct region_table table;
	uint64_t first[REGION_FIRST][REGION_WORDS]; /* the words of the records that open it */
	uint32_t root_flags;
	uint64_t outermost[REGION_WORDS]; /* the sum of the outermost regions that have ended */
	struct {
		VEC(struct region_visit);
	} visits;
	const struct region *left_open;
};

struct region_visit {
	uint32_t parent;
	size_t sum; /* or SIZE_MAX if the region never ended */
	uint64_t calls, inner_calls;
	bool is_counted; /* it, or a region around it, has ended */
};

static void add_words(const struct region_totals *totals, uint64_t *sums, const uint64_t *words)
{
	for (uint32_t i = 0; i < totals->config->words; i++)
		add_saturating(&sums[i], words[i]);
}

static void to_nanoseconds(const struct region_totals *totals, uint64_t *word)
{
	*word = (uint64_t)((unsigned __int128)*word * NS_PER_SECOND / totals->ticks_per_second);
}

static void tidy_words(const struct region_totals *totals, uint64_t *words)
{
	const struct region_config *config = totals->config;

	/* POWER takes back events that were counted on a wrong path, which can end below 0. */
	for (uint32_t i = 0; i < config->words; i++)
		words[i] = (int64_t)words[i] < 0 ? 0 : words[i];
	to_nanoseconds(totals, &words[WORD_TIME]);
	for (uint32_t i = 0; i < config->group_count; i++)
		to_nanoseconds(totals, &words[config->groups[i].word + WORD_GAP]);
}

static size_t find_sum(struct region_totals *totals, const struct region *region, uint32_t tid)
{
	const uint32_t key[] = {region ? region->number : 0, tid};
	const uint32_t number = intern_add(&totals->sum_numbers, key, sizeof(key));

	if (number == totals->sums.len)
		vec_push(&totals->sums,
			 {region, tid, .words = xcalloc(totals->config->words, sizeof(uint64_t))});
	return number;
}

static void add_record(struct region_totals *totals, struct region_reading *reading,
		       const struct region_record *record, uint32_t tid)
{
	const struct region *region = reading->table.regions.at[reading->visits.len];
	const bool inside_counted = reading->visits.at[record->parent].is_counted;
	struct region_visit *visit =
		vec_push(&reading->visits, {record->parent, SIZE_MAX, record->calls,
					    .is_counted = inside_counted || record->calls});

	/* A crash sets no flag, but leaves regions that have not ended even once. */
	if (record->flags & REGION_LEFT_OPEN ||
	    (!(reading->root_flags & REGION_FINISHED) && !record->calls &&
	     !(record->flags & (REGION_MISMATCHED | REGION_ABANDONED))))
		reading->left_open = region;
	if (!record->calls)
		return;
	visit->sum = find_sum(totals, region, tid);
	add_saturating(&totals->sums.at[visit->sum].calls, record->calls);
	add_words(totals, totals->sums.at[visit->sum].words, record->words);
	if (!inside_counted)
		add_words(totals, reading->outermost, record->words);
}

static void add_inner_calls(struct region_totals *totals, struct region_reading *reading)
{
	for (size_t i = reading->visits.len; i-- > REGION_FIRST;) {
		const struct region_visit *visit = &reading->visits.at[i];
		struct region_visit *parent = &reading->visits.at[visit->parent];

		add_saturating(&parent->inner_calls, visit->inner_calls);
		add_saturating(&parent->inner_calls, visit->calls);
		if (visit->sum != SIZE_MAX)
			add_saturating(&totals->sums.at[visit->sum].inner_calls,
				       visit->inner_calls);
	}
}

static void keep_least_cost(struct region_totals *totals, const struct region_reading *reading)
{
	const uint64_t *around = reading->first[REGION_AROUND],
		       *empty = reading->first[REGION_EMPTY];

	if (!around[WORD_TIME] ||
	    (totals->has_cost &&
	     excess(around[WORD_TIME], empty[WORD_TIME]) >= totals->pair_cost[WORD_TIME]))
		return;
	totals->has_cost = true;
	for (uint32_t i = 0; i < totals->config->words; i++) {
		totals->inside_cost[i] = empty[i];
		totals->pair_cost[i] = excess(around[i], empty[i]);
	}
}

static void add_whole(struct region_totals *totals, struct region_reading *reading, uint32_t tid)
{
	uint64_t *root = reading->first[REGION_ROOT];
	const size_t index = find_sum(totals, NULL, tid);
	struct region_sum *whole = &totals->sums.at[index];

	for (uint32_t i = 0; i < totals->config->words; i++) {
		add_saturating(&totals->paused[i], excess(reading->first[REGION_LIFE][i], root[i]));
		/* A thread that saved no total, or lost its counters, did at least its regions. */
		root[i] = MAX(root[i], reading->outermost[i]);
	}
	add_words(totals, whole->words, root);
	if (!(reading->root_flags & REGION_FINISHED)) {
		whole->unfinished++;
		add_saturating(&whole->unfinished_ns,
			       MAX(root[WORD_TIME], reading->first[REGION_LIFE][WORD_TIME]));
	}
	totals->threads++;
	totals->fell_back += (reading->root_flags & REGION_FELL_BACK) != 0;
	totals->damaged += reading->table.damaged;
	totals->left_open = totals->left_open ?: reading->left_open;
	totals->left_open_count += reading->left_open != NULL;
}

void region_totals_add(struct region_totals *totals, int fd, uint64_t offset, uint32_t tid)
{
	const uint32_t words = totals->config->words;
	struct region_reading reading = {.table = {fd, offset, .words = words}};
	union region_record_copy copy;

	while (region_table_next(&reading.table, totals->tree, &copy)) {
		const size_t index = reading.visits.len;

		tidy_words(totals, copy.record.words);
		if (index >= REGION_FIRST) {
			add_record(totals, &reading, &copy.record, tid);
			continue;
		}
		memcpy(reading.first[index], copy.record.words, words * sizeof(uint64_t));
		if (index == REGION_ROOT)
			reading.root_flags = copy.record.flags;
		vec_push(&reading.visits, {0});
	}
	if (reading.visits.len) {
		add_inner_calls(totals, &reading);
		keep_least_cost(totals, &reading);
		add_whole(totals, &reading, tid);
	}
	region_table_free(&reading.table);
	vec_free(&reading.visits);
}

double region_totals_cost(const struct region_totals *totals, const struct region_sum *sum,
			  uint32_t word)
{
	return (double)sum->calls * (double)totals->inside_cost[word] +
	       (double)sum->inner_calls * (double)totals->pair_cost[word];
}

void region_totals_free(struct region_totals *totals)
{
	vec_each(sum, &totals->sums)
		free(sum->words);
	vec_free(&totals->sums);
	intern_free(&totals->sum_numbers);
}
