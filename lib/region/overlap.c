#include "region/overlap.h"

#include "base/saturate.h"
#include "region/region.h"

struct overlap_sums {
	uint64_t all, distinct;
};

struct overlap_word {
	struct overlap_sums readings, ticks;
};

static void add_range(struct region_overlap *overlap, uint32_t word, uint32_t domain, bool of_ticks,
		      struct region_range range, bool is_open)
{
	const uint32_t key[] = {word, domain, of_ticks};
	const uint32_t number = intern_add(&overlap->keys, key, sizeof(key));

	if (number == overlap->covers.len)
		vec_push(&overlap->covers, {0});
	while (overlap->words.len <= word)
		vec_push(&overlap->words, {0});

	struct overlap_word *both = &overlap->words.at[word];
	struct overlap_sums *sums = of_ticks ? &both->ticks : &both->readings;

	add_saturating(&sums->distinct,
		       cover_add(&overlap->covers.at[number], range.from, range.to));
	add_saturating(&sums->all, is_open ? 0 : excess(range.to, range.from));
}

void region_overlap_add(struct region_overlap *overlap, uint32_t word, uint32_t domain,
			const struct region_range *ranges, size_t count, bool is_open)
{
	const struct region_range ticks = {ranges->from >> REGION_TICK_SHIFT,
					   ranges->to >> REGION_TICK_SHIFT};
	const struct region_range time = {region_nanoseconds(ranges->from),
					  region_nanoseconds(ranges->to)};

	if (!is_open && ticks.from < ticks.to)
		add_range(overlap, word, domain, true, ticks, false);
	for (uint32_t i = 0; i < count; i++)
		add_range(overlap, word + i, domain, false, i ? ranges[i] : time, is_open);
}

void region_overlap_compact(struct region_overlap *overlap)
{
	vec_each(cover, &overlap->covers)
		cover_compact(cover);
}

static struct overlap_word word_of(const struct region_overlap *overlap, uint32_t word)
{
	return word < overlap->words.len ? overlap->words.at[word] : (struct overlap_word){0};
}

uint64_t region_overlap_logged(const struct region_overlap *overlap, uint32_t word)
{
	return word_of(overlap, word).readings.distinct;
}

uint64_t region_overlap_most(const struct region_overlap *overlap, uint32_t word, uint64_t ended)
{
	struct overlap_sums sums = word_of(overlap, word).readings;

	add_saturating(&sums.distinct, excess(ended, sums.all));
	return sums.distinct;
}

double region_overlap_share(const struct region_overlap *overlap, uint32_t word)
{
	const struct overlap_word both = word_of(overlap, word);
	const struct overlap_sums sums = both.ticks.all ? both.ticks : both.readings;

	return sums.distinct < sums.all ? (double)sums.distinct / (double)sums.all : 1;
}

void region_overlap_free(struct region_overlap *overlap)
{
	vec_each(cover, &overlap->covers)
		vec_free(cover);
	vec_free(&overlap->covers);
	vec_free(&overlap->words);
	intern_free(&overlap->keys);
}
