#include "region/combined.h"

#include "base/clock.h"
#include "base/saturate.h"

#include <math.h>
#include <sys/param.h>

enum {
	/* Other threads matter if they ran for a tenth of a region's time, and for this long. */
	BUSY_PART = 10,
	BUSY_NS = NS_PER_MS / 2,
	/* The kernel adds up a running thread's CPU time only at its tick, at most this long. */
	KERNEL_TICK_NS = 10 * NS_PER_MS,
};

static void add_open_call(struct region_combined *combined, const struct region_config *config,
			  struct region_range *open)
{
	region_overlap_add(&combined->overlap, WORD_TIME, 0, open, 1, true);
	each_shared_group(group, config) {
		struct region_range *ranges = open + group->word;
		const union region_descriptor where = {ranges[WORD_GAP].from};

		ranges[WORD_GAP] = open[WORD_TIME];
		if (where.word)
			region_overlap_add(&combined->overlap, group->word, where.domain, ranges,
					   WORD_VALUES + (size_t)group->count, true);
	}
}

void region_combined_add(struct region_combined *combined, const struct region_config *config,
			 const struct region_total *total, struct combined_gain gain)
{
	if (!combined->sums) {
		combined->sums = xcalloc(2, config->words * sizeof(uint64_t));
		combined->ended = combined->sums + config->words;
	}
	combined->threads += gain.is_new;
	combined->callers += gain.is_new_caller;
	combined->has_unlogged |= total->has_unlogged;
	combined->was_reset |= total->was_reset;
	combined->workers_ran_alone |= total->was_paused || total->is_out_of_step;
	add_saturating(&combined->calls_ns, gain.calls_ns);
	for (uint32_t i = 0; i < config->words; i++) {
		add_saturating(&combined->sums[i], gain.words[i]);
		add_saturating(&combined->ended[i], gain.ended[i]);
	}
	if (total->open)
		add_open_call(combined, config, total->open);
}

void region_combined_add_watch(struct region_combined *combined, const struct region_total *total)
{
	const double watched_calls = 2 + log2((double)total->pairs + 1);

	combined->watched_ns += (double)total->watched_ns;
	combined->others_ns += (double)total->others_ns;
	combined->stale_ns += watched_calls * KERNEL_TICK_NS;
}

static struct shared_count exactly(uint64_t count)
{
	return (struct shared_count){count, count};
}

struct shared_count region_combined_count(const struct region_combined *combined, uint32_t first,
					  uint32_t word)
{
	const struct region_overlap *overlap = &combined->overlap;
	const uint64_t sum = combined->sums[word];

	if (combined->threads == 1)
		return exactly(sum);
	/* Workers are inside only while the thread that they work for is. */
	if (word == WORD_TIME && combined->callers == 1 && !combined->workers_ran_alone)
		return exactly(combined->calls_ns);

	uint64_t most = MIN(region_overlap_most(overlap, word, combined->ended[word]), sum);
	const uint64_t least = MIN(region_overlap_logged(overlap, word), most);
	const uint64_t estimate =
		(uint64_t)MIN((double)sum * region_overlap_share(overlap, first), 0x1p63);

	/* The spans of cleared calls still tell how far threads overlap, but no more. */
	if (combined->was_reset)
		return (struct shared_count){excess(sum / combined->threads, 1),
					     MAX(estimate, sum / combined->threads)};
	if (!combined->has_unlogged)
		return exactly(most);
	if (word == WORD_TIME)
		most = MIN(most, region_overlap_reach(overlap));
	return (struct shared_count){least, MAX(MIN(estimate, most), least)};
}

/*
 * Some of the other threads' CPU time is expected: that of the region's own threads, or that of
 * OpenMP's workers, which spin when they are idle. Only what is beyond that was left out.
 */
bool region_combined_left_out_threads(const struct region_combined *combined, uint64_t workers)
{
	const double known = (double)MAX(combined->threads - 1, workers);

	return combined->others_ns - known * (combined->watched_ns + combined->stale_ns) >
	       MAX(combined->watched_ns / BUSY_PART, BUSY_NS);
}

void region_combined_free(struct region_combined *combined)
{
	free(combined->sums);
	region_overlap_free(&combined->overlap);
}
