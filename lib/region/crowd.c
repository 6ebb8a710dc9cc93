#include "region/crowd.h"

#include "base/clock.h"
#include "base/saturate.h"

#include <math.h>
#include <sys/param.h>

enum {
	/* Strangers matter if they ran for this part of a region's time, and for this long. */
	BUSY_PART = 10,
	BUSY_NS = NS_PER_MS / 2,
	/* The kernel adds up a running thread's CPU time only at its tick, at most this long. */
	KERNEL_TICK_NS = 10 * NS_PER_MS,
};

static void add_open_call(struct region_crowd *crowd, const struct region_config *config,
			  struct region_range *open)
{
	region_overlap_add(&crowd->overlap, WORD_TIME, 0, open, 1, true);
	each_shared_group(group, config) {
		struct region_range *ranges = open + group->word;
		const union region_descriptor where = {ranges[WORD_GAP].from};

		ranges[WORD_GAP] = open[WORD_TIME];
		if (where.word)
			region_overlap_add(&crowd->overlap, group->word, where.domain, ranges,
					   WORD_VALUES + (size_t)group->count, true);
	}
}

void region_crowd_add(struct region_crowd *crowd, const struct region_config *config,
		      const struct region_total *total, struct crowd_news news)
{
	if (!crowd->sums) {
		crowd->sums = xcalloc(2, config->words * sizeof(uint64_t));
		crowd->ended = crowd->sums + config->words;
	}
	crowd->threads += news.is_new;
	crowd->callers += news.is_new_caller;
	crowd->has_unlogged |= total->has_unlogged;
	crowd->was_reset |= total->was_reset;
	crowd->workers_ran_alone |= total->was_paused || total->is_out_of_step;
	add_saturating(&crowd->calls_ns, news.calls_ns);
	for (uint32_t i = 0; i < config->words; i++) {
		add_saturating(&crowd->sums[i], news.words[i]);
		add_saturating(&crowd->ended[i], news.ended[i]);
	}
	if (total->open)
		add_open_call(crowd, config, total->open);
}

void region_crowd_add_watch(struct region_crowd *crowd, const struct region_total *total)
{
	const double watched_calls = 2 + log2((double)total->pairs + 1);

	crowd->watched_ns += (double)total->watched_ns;
	crowd->others_ns += (double)total->others_ns;
	crowd->stale_ns += watched_calls * KERNEL_TICK_NS;
}

static struct crowd_count exactly(uint64_t count)
{
	return (struct crowd_count){count, count};
}

struct crowd_count region_crowd_count(const struct region_crowd *crowd, uint32_t first,
				      uint32_t word)
{
	const struct region_overlap *overlap = &crowd->overlap;
	const uint64_t sum = crowd->sums[word];

	if (crowd->threads == 1)
		return exactly(sum);
	/* Workers are inside only while the thread that they work for is. */
	if (word == WORD_TIME && crowd->callers == 1 && !crowd->workers_ran_alone)
		return exactly(crowd->calls_ns);

	uint64_t most = MIN(region_overlap_most(overlap, word, crowd->ended[word]), sum);
	const uint64_t least = MIN(region_overlap_logged(overlap, word), most);
	const uint64_t estimate =
		(uint64_t)MIN((double)sum * region_overlap_share(overlap, first), 0x1p63);

	/* The spans of cleared calls still tell how far threads overlap, but no more. */
	if (crowd->was_reset)
		return (struct crowd_count){excess(sum / crowd->threads, 1),
					    MAX(estimate, sum / crowd->threads)};
	if (!crowd->has_unlogged)
		return exactly(most);
	if (word == WORD_TIME)
		most = MIN(most, region_overlap_reach(overlap));
	return (struct crowd_count){least, MAX(MIN(estimate, most), least)};
}

/* Each thread may have had the region's others beside it, or the workers, which spin when idle. */
bool region_crowd_had_strangers(const struct region_crowd *crowd, uint64_t workers)
{
	const double known = (double)MAX(crowd->threads - 1, workers);

	return crowd->others_ns - known * (crowd->watched_ns + crowd->stale_ns) >
	       MAX(crowd->watched_ns / BUSY_PART, BUSY_NS);
}

void region_crowd_free(struct region_crowd *crowd)
{
	free(crowd->sums);
	region_overlap_free(&crowd->overlap);
}
