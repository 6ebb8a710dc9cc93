#include "region/totals.h"

#include "base/saturate.h"
#include "region/borrow.h"

#include <string.h>
#include <sys/param.h>

/* What is kept of a table while it is read. */
struct table_reading {
	const struct region_config *config;
	struct region_table table;
	struct thread_totals totals;
	struct indexes parents;
	bool is_live;
};

static void tidy_words(const struct region_config *config, uint64_t *words)
{
	/* POWER takes back events that were counted on a wrong path, which can end below 0. */
	for (uint32_t i = 0; i < config->words; i++)
		words[i] = (int64_t)words[i] < 0 ? 0 : words[i];
	words[WORD_TIME] = region_nanoseconds(words[WORD_TIME]);
	for (uint32_t i = 0; i < config->group_count; i++) {
		uint64_t *gap = &words[config->groups[i].word + WORD_GAP];

		*gap = region_nanoseconds(*gap);
	}
}

/* The middle of what duration_bucket() puts there. */
static uint64_t bucket_time(unsigned int bucket)
{
	const unsigned int shift = MAX(bucket >> DURATION_STEP_BITS, 1) - 1;

	return ((uint64_t)(bucket - (shift << DURATION_STEP_BITS)) << shift) +
	       ((uint64_t)1 << shift) / 2;
}

static void add_function(const struct table_reading *reading, const struct region_record *record,
			 struct region_total *total)
{
	const struct region_durations *durations =
		(const void *)((const char *)record +
			       region_durations_offset(reading->config->words));

	total->function = reading->config->has_functions && total->region
				  ? region_function_of(record->name)
				  : -1;
	if (total->function < 0)
		return;
	add_saturating(&total->calls, record->reentries);
	add_saturating(&total->calls, record->strays);
	total->has_leaves = record->leaves;
	total->has_strays = record->strays;
	if (~durations->least_inverted > durations->most)
		return;
	distribution_reach(&total->durations, region_nanoseconds(~durations->least_inverted));
	distribution_reach(&total->durations, region_nanoseconds(durations->most));
	for (unsigned int i = 0; i < DURATION_BUCKETS; i++) {
		if (durations->buckets[i])
			vec_push(&total->durations,
				 {region_nanoseconds(bucket_time(i)), durations->buckets[i]});
	}
}

struct distribution region_durations_since(const struct distribution *now,
					   struct distribution *given)
{
	struct distribution more = {0};
	size_t old = 0;

	vec_each(bucket, now) {
		while (old < given->len && given->at[old].value < bucket->value)
			old++;

		const bool is_old = old < given->len && given->at[old].value == bucket->value;
		const uint64_t count = excess(bucket->count, is_old ? given->at[old].count : 0);

		if (count)
			vec_push(&more, {bucket->value, count});
	}

	/* Only the extremes of all the calls are known exactly. */
	const bool has_least = now->has_ends && (!given->has_ends || now->least < given->least);
	const bool has_most = now->has_ends && (!given->has_ends || now->most > given->most);

	if (has_least)
		distribution_reach(&more, now->least);
	if (has_most)
		distribution_reach(&more, now->most);
	vec_each(bucket, &more) {
		if (!(has_least && bucket->value == now->at[0].value) &&
		    !(has_most && bucket->value == now->at[now->len - 1].value))
			distribution_reach(&more, MIN(MAX(bucket->value, now->least), now->most));
	}
	distribution_merge(given, &more);
	return more;
}

static void add_record(struct table_reading *reading, const struct region_record *record)
{
	const uint32_t words = reading->config->words;
	struct thread_totals *totals = &reading->totals;
	const size_t index = totals->len;
	/* A pause adds a part of its call, which is left out with the call if that never ends. */
	const bool has_words = index < REGION_FIRST || record->calls || record->state;
	struct region_total *total = vec_push(
		totals,
		{reading->table.regions.at[index], excess(record->calls, record->joins),
		 record->calls, .ended = xcalloc(2, words * sizeof(uint64_t)),
		 .has_unlogged = record->flags & REGION_AMONG_THREADS &&
				 record->accounted_time < record->words[WORD_TIME],
		 .froze = record->flags & REGION_FROZE, .is_spare = record->flags & REGION_SPARE,
		 .overlaps = record->flags & REGION_OVERLAPS,
		 .was_reset = record->flags & REGION_RESET,
		 .joined_ns = reading->is_live && record->flags & REGION_JOINED
				      ? UINT64_MAX
				      : region_nanoseconds(record->joined_time),
		 .was_paused = record->flags & REGION_PAUSED,
		 .is_out_of_step = record->flags & REGION_OUT_OF_STEP ||
				   (!reading->is_live && record->team_call > record->calls),
		 .missed_ns = region_nanoseconds(record->missed_time),
		 .watched_ns = region_nanoseconds(record->watched_time),
		 .others_ns = record->others_ns,
		 .record = record->state ? xmemdup(record, region_durations_offset(words)) : NULL});

	vec_push(&reading->parents, index < REGION_FIRST ? REGION_LIFE : record->parent);
	add_function(reading, record, total);
	total->words = total->ended + words;
	memcpy(total->ended, record->words, has_words ? words * sizeof(uint64_t) : 0);
	tidy_words(reading->config, total->ended);
	memcpy(total->words, total->ended, words * sizeof(uint64_t));
	for (uint32_t i = 0; index == REGION_AROUND && i < reading->config->group_count; i++)
		totals->had_no_counters |=
			total->ended[reading->config->groups[i].word + WORD_GAP] != 0;
	if (index == REGION_ROOT) {
		totals->finished = record->flags & REGION_FINISHED;
		totals->fell_back = record->flags & REGION_FELL_BACK;
	}
	/* A crash sets no flag, but leaves regions that have not ended even once. */
	if (total->region && (record->flags & REGION_LEFT_OPEN ||
			      (!totals->finished && !record->calls && !total->has_strays &&
			       !(record->flags & (REGION_MISMATCHED | REGION_ABANDONED)))))
		totals->left_open = total->region;
}

/* A call that was open when its thread finished, as main()'s is in exit(), ends there. */
static void add_cut_record(struct table_reading *reading, union region_record_copy *copy)
{
	const struct region_config *config = reading->config;
	const struct region_range *cut = (void *)(copy->bytes + region_cut_offset(config->words));
	uint64_t so_far[REGION_WORDS] = {0};

	for (uint32_t i = 0; i < config->words; i++)
		so_far[i] = cut[i].to - cut[i].from;
	for (uint32_t i = 0; i < config->group_count; i++)
		so_far[config->groups[i].word + WORD_GAP] = 0;
	copy->record.calls++;
	region_durations_add((void *)(copy->bytes + region_durations_offset(config->words)),
			     excess(cut->to, cut->from));
	add_record(reading, &copy->record);

	struct region_total *total = &reading->totals.at[reading->totals.len - 1];

	tidy_words(config, so_far);
	for (uint32_t i = 0; i < config->words; i++)
		add_saturating(&total->words[i], so_far[i]);
	total->open = xmemdup(cut, config->words * sizeof(*cut));
}

/* Whether the call that the record showed was still open, from the same start, after `now`. */
static bool is_still_open(const struct table_reading *reading, uint32_t index)
{
	const struct region_record *first = reading->totals.at[index].record;
	const uint32_t words = reading->config->words;
	union region_record_copy again;

	return region_table_copy(&reading->table, index, &again) &&
	       again.record.state == first->state && again.record.calls == first->calls &&
	       memcmp(again.record.words + words, first->words + words, words * sizeof(uint64_t)) ==
		       0;
}

static void add_open_call(struct table_reading *reading, uint32_t index, const uint64_t *now)
{
	const struct region_config *config = reading->config;
	struct region_total *total = &reading->totals.at[index];
	const uint64_t *start = total->record->words + config->words;
	const bool held = total->record->state == REGION_HELD;
	uint64_t so_far[REGION_WORDS];

	for (uint32_t i = 0; i < config->words; i++)
		so_far[i] = (held ? 0 : now[i]) - start[i];
	for (uint32_t i = 0; i < config->group_count; i++) {
		const uint32_t word = config->groups[i].word + WORD_GAP;

		if (!held && so_far[word])
			return; /* its start is of another descriptor */
		so_far[word] = 0;
	}
	tidy_words(config, so_far);
	/* The thread saves its own life and root now and then, and a region's calls are added. */
	for (uint32_t i = 0; i < config->words; i++)
		add_saturating(&total->words[i],
			       total->region ? so_far[i] : excess(so_far[i], total->words[i]));
	if (held || !total->region)
		return;
	total->open = xcalloc(config->words, sizeof(*total->open));
	for (uint32_t i = 0; i < config->words; i++)
		total->open[i] = (struct region_range){start[i], now[i]};
}

static void add_open_calls(struct table_reading *reading, pid_t pid)
{
	struct thread_totals *totals = &reading->totals;
	const struct region_record *life = totals->at[REGION_LIFE].record;
	uint64_t now[REGION_WORDS];

	if (!life || !region_borrow(reading->config, pid, life->words + reading->config->words, now,
				    &totals->denied))
		return;
	for (uint32_t i = 0; i < totals->len; i++) {
		if (!totals->at[i].record || !is_still_open(reading, i))
			continue;
		add_open_call(reading, i, now);
		totals->is_current |= i == REGION_ROOT;
	}
}

/* A thread that saved no total, or lost its counters, did at least its outermost regions. */
static void add_up_tree(struct table_reading *reading)
{
	const uint32_t words = reading->config->words;
	struct region_total *totals = reading->totals.at;
	scoped(freep) uint64_t *inside = xcalloc(reading->totals.len, words * sizeof(*inside));

	for (size_t i = reading->totals.len; i-- > REGION_FIRST;) {
		const size_t parent = reading->parents.at[i];
		const uint64_t *own =
			totals[i].words[WORD_TIME] ? totals[i].words : &inside[i * words];

		add_saturating(&totals[parent].inner_pairs, totals[i].inner_pairs);
		add_saturating(&totals[parent].inner_pairs, totals[i].pairs);
		for (uint32_t j = 0; j < words && !totals[i].overlaps; j++)
			add_saturating(&inside[parent * words + j], own[j]);
	}
	for (uint32_t i = 0; i < words; i++)
		totals[REGION_ROOT].words[i] =
			MAX(totals[REGION_ROOT].words[i], inside[REGION_ROOT * words + i]);
}

struct thread_totals thread_totals_read(const struct region_config *config,
					struct region_tree *tree, int fd, uint64_t offset,
					pid_t pid, enum totals_kind kind)
{
	struct table_reading reading = {config, .table = {fd, offset, .config = config},
					.is_live = kind != TOTALS_FINAL};
	union region_record_copy copy;

	while ((kind != TOTALS_WHOLE_SO_FAR || reading.totals.len <= REGION_ROOT) &&
	       region_table_next(&reading.table, tree, &copy)) {
		copy.record.state = reading.is_live ? copy.record.state : REGION_CLOSED;
		if (!reading.is_live && config->has_functions &&
		    copy.record.cut_call > copy.record.calls)
			add_cut_record(&reading, &copy);
		else
			add_record(&reading, &copy.record);
	}
	if (reading.totals.len > REGION_ROOT) {
		add_open_calls(&reading, pid);
		add_up_tree(&reading);
	} else {
		thread_totals_free(&reading.totals);
	}
	reading.totals.damaged = reading.table.damaged;
	region_table_free(&reading.table);
	vec_free(&reading.parents);
	return reading.totals;
}

void thread_totals_free(struct thread_totals *totals)
{
	vec_each(total, totals) {
		free(total->ended);
		distribution_free(&total->durations);
		free(total->open);
		free(total->record);
	}
	vec_free(totals);
}

void region_costs_update(struct region_costs *costs, const struct thread_totals *totals,
			 uint32_t words)
{
	if (totals->len < REGION_FIRST || totals->had_no_counters)
		return;

	const uint64_t *around = totals->at[REGION_AROUND].ended,
		       *empty = totals->at[REGION_EMPTY].ended;

	if (!around[WORD_TIME] ||
	    (costs->known && excess(around[WORD_TIME], empty[WORD_TIME]) >= costs->pair[WORD_TIME]))
		return;
	costs->known = true;
	for (uint32_t i = 0; i < words; i++) {
		costs->inside[i] = empty[i];
		costs->pair[i] = excess(around[i], empty[i]);
	}
}

double region_costs_time(const struct region_costs *costs, const struct region_total *total)
{
	return (double)total->pairs * (double)costs->inside[WORD_TIME] +
	       (double)total->inner_pairs * (double)costs->pair[WORD_TIME];
}
