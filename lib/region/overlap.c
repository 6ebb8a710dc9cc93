#include "region/overlap.h"

#include "base/saturate.h"
#include "region/region.h"

struct overlap_sums {
	uint64_t ended, open; /* the ranges' lengths */
	uint64_t distinct;
};

struct overlap_word {
	struct overlap_sums readings, ticks;
};

/* Of one word in one domain. */
struct overlap_cover {
	struct cover cover;
	uint32_t word;
	bool of_ticks;
};

static struct overlap_sums *sums_of(const struct region_overlap *overlap,
				    const struct overlap_cover *cover)
{
	struct overlap_word *both = &overlap->words.at[cover->word];

	return cover->of_ticks ? &both->ticks : &both->readings;
}

static void add_range(struct region_overlap *overlap, uint32_t word, uint32_t domain, bool of_ticks,
		      struct region_range range, bool is_open)
{
	const uint32_t key[] = {word, domain, of_ticks};
	const uint32_t number = intern_add(&overlap->keys, key, sizeof(key));

	if (number == overlap->covers.len)
		vec_push(&overlap->covers, {.word = word, .of_ticks = of_ticks});
	while (overlap->words.len <= word)
		vec_push(&overlap->words, {0});

	struct overlap_sums *sums = sums_of(overlap, &overlap->covers.at[number]);

	cover_add(&overlap->covers.at[number].cover, range.from, range.to);
	add_saturating(is_open ? &sums->open : &sums->ended, excess(range.to, range.from));
}

void region_overlap_add(struct region_overlap *overlap, uint32_t word, uint32_t domain,
			const struct region_range *ranges, size_t count, bool is_open)
{
	const struct region_range ticks = {ranges->from >> REGION_TICK_SHIFT,
					   ranges->to >> REGION_TICK_SHIFT};
	const struct region_range time = {region_nanoseconds(ranges->from),
					  region_nanoseconds(ranges->to)};

	if (ticks.from < ticks.to)
		add_range(overlap, word, domain, true, ticks, is_open);
	for (uint32_t i = 0; i < count; i++)
		add_range(overlap, word + i, domain, false, i ? ranges[i] : time, is_open);
	overlap->is_settled = false;
}

void region_overlap_settle(struct region_overlap *overlap)
{
	if (overlap->is_settled)
		return;
	vec_each(each, &overlap->covers) {
		add_saturating(&sums_of(overlap, each)->distinct, cover_settle(&each->cover));
		cover_compact(&each->cover);
	}
	overlap->is_settled = true;
}

void region_overlap_forget_open(struct region_overlap *overlap)
{
	vec_each(word, &overlap->words)
		word->readings.open = word->ticks.open = 0;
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

	add_saturating(&sums.distinct, excess(ended, sums.ended));
	return sums.distinct;
}

uint64_t region_overlap_reach(const struct region_overlap *overlap)
{
	vec_each(each, &overlap->covers) {
		const struct cover *cover = &each->cover;

		if (each->word == WORD_TIME && !each->of_ticks && cover->len)
			return cover->at[cover->len - 1].to - cover->at[0].from;
	}
	return 0;
}

double region_overlap_share(const struct region_overlap *overlap, uint32_t word)
{
	const struct overlap_word both = word_of(overlap, word);
	const struct overlap_sums sums = both.ticks.distinct ? both.ticks : both.readings;
	const double all = (double)sums.ended + (double)sums.open;

	return (double)sums.distinct < all ? (double)sums.distinct / all : 1;
}

void region_overlap_free(struct region_overlap *overlap)
{
	vec_each(each, &overlap->covers)
		cover_free(&each->cover);
	vec_free(&overlap->covers);
	vec_free(&overlap->words);
	intern_free(&overlap->keys);
}
