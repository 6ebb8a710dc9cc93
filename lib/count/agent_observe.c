#include "count/agent_observe.h"

#include "base/clock.h"
#include "base/saturate.h"
#include "count/agent_readings.h"
#include "region/overlap.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

enum {
	/* Other threads are mentioned if they ran for this part of a region's time, and this long.
	 */
	BUSY_PART = 10,
	BUSY_NS = NS_PER_MS / 2,
};

/* What the sink has had of one of a thread's records. */
struct thread_record {
	uint64_t calls, pairs, time, overhead;
	uint64_t *words, *ended;
	bool has_run;
};

/* One region's threads together. */
struct region_crowd {
	const struct region *region; /* NULL until one has run it */
	uint64_t threads;
	uint64_t *sums, *ended; /* of their words */
	uint64_t *given, elapsed_given;
	struct region_overlap overlap;
	bool has_unlogged, has_news, has_spans, was_reset;
	uint64_t watched_ns, others_ns;
};

/* Raises `given` to `now`, and gives by how much. A call that is dropped takes nothing back. */
static uint64_t gain(uint64_t *given, uint64_t now)
{
	const uint64_t more = excess(now, *given);

	*given += more;
	return more;
}

static void gain_words(uint32_t count, uint64_t *given, const uint64_t *now, uint64_t *more)
{
	for (uint32_t i = 0; i < count; i++)
		more[i] = gain(&given[i], now[i]);
}

static void add_words(uint32_t count, uint64_t *sums, const uint64_t *words)
{
	for (uint32_t i = 0; i < count; i++)
		add_saturating(&sums[i], words[i]);
}

static const struct region_config *config_of(const struct agent_observer *observer)
{
	return &observer->plan->shared.config;
}

#define each_shared_group(group, config) \
	for (const struct region_group *group = (config)->groups; \
	     group < (config)->groups + (config)->group_count; group++) \
		if (group->method == REGION_SHARED)

static struct region_crowd *crowd_of(struct agent_observer *observer, const struct region *region)
{
	while (observer->crowds.len < region->number)
		vec_push(&observer->crowds, {0});
	return &observer->crowds.at[region->number - 1];
}

bool agent_observe_span(struct agent_observer *observer, const struct region *region,
			const struct agent_span *span)
{
	size_t count = span->word == WORD_TIME;

	each_shared_group(group, config_of(observer))
		count = group->word == span->word ? WORD_VALUES + (size_t)group->count : count;
	if (span->record.size != sizeof(*span) + count * sizeof(*span->ranges) ||
	    span->domain >= REGION_DOMAINS)
		return false;
	if (region) {
		struct region_crowd *crowd = crowd_of(observer, region);

		region_overlap_add(&crowd->overlap, span->word, span->domain, span->ranges, count,
				   false);
		crowd->has_spans = true;
	}
	return true;
}

void agent_observe_compact(struct agent_observer *observer)
{
	vec_each(crowd, &observer->crowds) {
		if (crowd->has_spans)
			region_overlap_compact(&crowd->overlap);
		crowd->has_spans = false;
	}
}

static struct observation observation_at(const struct agent_observer *observer,
					 const struct count_place *place)
{
	return (struct observation){observer->context->run, .place = place,
				    .round = observer->context->round};
}

static struct agent_words words_of(const struct agent_observer *observer, const uint64_t *words,
				   unsigned int kinds)
{
	return (struct agent_words){observer->context, observer->plan, words, kinds,
				    .elapsed = reading_exact(words[WORD_TIME], words[WORD_TIME])};
}

static void observe_quantity(const struct agent_observer *observer, struct observation seen,
			     enum quantity quantity, struct reading reading)
{
	const struct count_sink *sink = observer->context->sink;

	seen.quantity = quantity;
	seen.reading = reading;
	sink->observe(sink->arg, &seen);
}

/* The kernel stops an uncore group for good when its CPU goes offline. */
static void find_stops(const struct agent_observer *observer, struct region_total *total)
{
	const uint64_t time = total->words[WORD_TIME];
	const uint64_t ours = (uint64_t)region_costs_time(&observer->costs, total) +
			      total->pairs * observer->costs.pair[WORD_TIME];

	each_shared_group(group, config_of(observer)) {
		uint64_t *words = total->words + group->word;

		if (!words[WORD_GAP] &&
		    words[WORD_ENABLED] < excess(time, ours + time / STOPPED_PART + NS_PER_MS))
			words[WORD_GAP] = time - words[WORD_ENABLED];
	}
}

static void add_open_call(const struct region_config *config, struct region_crowd *crowd,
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
	crowd->has_spans = true;
}

static void join_crowd(struct agent_observer *observer, const struct region_total *total,
		       struct thread_record *given, const uint64_t *more)
{
	const uint32_t words = config_of(observer)->words;
	struct region_crowd *crowd = crowd_of(observer, total->region);
	uint64_t ended[REGION_WORDS];

	if (!crowd->region) {
		crowd->region = total->region;
		crowd->sums = xcalloc(3, words * sizeof(uint64_t));
		crowd->ended = crowd->sums + words;
		crowd->given = crowd->ended + words;
	}
	crowd->threads += !given->has_run;
	crowd->has_unlogged |= total->has_unlogged;
	crowd->was_reset |= total->was_reset;
	crowd->has_news = true;
	gain_words(words, given->ended, total->ended, ended);
	add_words(words, crowd->sums, more);
	add_words(words, crowd->ended, ended);
	if (total->open)
		add_open_call(config_of(observer), crowd, total->open);
}

static void observe_words(const struct agent_observer *observer, const uint64_t *counts, bool froze,
			  struct observation seen)
{
	const bool apart = observer->context->request->per_thread;
	struct agent_words words =
		words_of(observer, counts, apart ? EVENTS_ALL : EVENTS_OF_THREAD);

	words.costs = &observer->costs;
	words.froze = froze;
	observe_quantity(observer, seen, QUANTITY_THREAD_TIME, reading_exact(counts[WORD_TIME], 1));
	if (apart)
		observe_quantity(observer, seen, QUANTITY_ELAPSED, words.elapsed);
	agent_words_observe(&words, seen);
}

static void observe_region(struct agent_observer *observer, struct region_total *total,
			   struct thread_record *given, struct observation seen, bool is_final)
{
	uint64_t more[REGION_WORDS] = {0};

	find_stops(observer, total);
	gain_words(config_of(observer)->words, given->words, total->words, more);

	/* A worker that is shown by itself has no other time than that which it joined. */
	const uint64_t time = excess(total->words[WORD_TIME],
				     observer->context->request->per_thread ? 0 : total->joined_ns);

	if (gain(&given->pairs, total->pairs) || more[WORD_TIME] || time > given->time) {
		const uint64_t overhead =
			(uint64_t)MIN(region_costs_time(&observer->costs, total), 0x1p63);

		join_crowd(observer, total, given, more);
		given->has_run = true;
		observe_quantity(observer, seen, QUANTITY_CALLS,
				 reading_exact(gain(&given->calls, total->calls), 1));
		observe_quantity(observer, seen, QUANTITY_TIME,
				 reading_exact(gain(&given->time, time), 1));
		observe_quantity(observer, seen, QUANTITY_OVERHEAD,
				 reading_exact(gain(&given->overhead, overhead), 1));
		observe_words(observer, more, total->froze, seen);
	}
	if (!is_final || !given->has_run)
		return;
	add_saturating(&crowd_of(observer, total->region)->watched_ns, total->watched_ns);
	add_saturating(&crowd_of(observer, total->region)->others_ns, total->others_ns);
	seen.is_recap = true;
	observe_words(observer, given->words, total->froze, seen);
}

static uint64_t time_so_far(const struct agent_observer *observer)
{
	return clock_ns(CLOCK_MONOTONIC) - observer->context->started;
}

static bool has_ebb(const struct agent_observer *observer)
{
	return config_of(observer)->groups[0].method == REGION_EBB;
}

/* What a thread did not save is taken to have lasted as long as it could have. */
static void observe_whole(struct agent_observer *observer, struct observed_thread *thread,
			  struct observation seen, bool is_final)
{
	const uint32_t count = config_of(observer)->words;
	const uint64_t *life = thread->now.at[REGION_LIFE].words;
	const uint64_t *root = thread->now.at[REGION_ROOT].words;
	uint64_t more[REGION_WORDS] = {0};

	for (uint32_t i = 0; i < count; i++)
		more[i] = gain(&thread->given.at[REGION_LIFE].words[i], excess(life[i], root[i]));

	struct agent_words words = words_of(observer, more, EVENTS_ALL);

	agent_words_pause(&words);
	gain_words(count, thread->given.at[REGION_ROOT].words, root, more);
	words = words_of(observer, more,
			 observer->context->request->per_thread ? EVENTS_ALL : EVENTS_OF_THREAD);
	if (is_final && !thread->now.finished)
		words.unseen_ns =
			excess(time_so_far(observer), MAX(root[WORD_TIME], life[WORD_TIME])) ?: 1;
	words.froze = thread->now.at[REGION_ROOT].froze;
	/* For the threads together, observe_missing() knows better. */
	words.unseen_cpu_ns = observer->context->request->per_thread ? words.unseen_ns : 0;
	observer->unfinished += words.unseen_ns != 0;
	if (is_final && has_ebb(observer))
		add_saturating(&observer->ebb_cpu_ns,
			       life[config_of(observer)->groups[0].word + WORD_ENABLED]);
	agent_words_observe(&words, seen);
}

void agent_observe_thread(struct agent_observer *observer, struct observed_thread *thread,
			  bool is_final)
{
	const struct count_context *context = observer->context;
	const uint32_t words = config_of(observer)->words;
	struct count_place place = {
		.cpu = -1,
		.thread = context->request->per_thread ? &thread->id : context->target->threads.at};
	struct observation seen = observation_at(observer, &place);
	bool is_worker = false;

	if (!thread->now.len)
		return;
	seen.thread = thread->number = thread->number ?: ++observer->threads;
	while (thread->given.len < thread->now.len) {
		uint64_t *both = xcalloc(2, words * sizeof(*both));

		vec_push(&thread->given, {.words = both, .ended = both + words});
	}
	region_costs_update(&observer->costs, &thread->now, words);
	observe_whole(observer, thread, seen, is_final);
	for (size_t i = REGION_FIRST; context->request->regions && i < thread->now.len; i++) {
		place.region = thread->now.at[i].region;
		is_worker |= thread->now.at[i].joined_ns != 0;
		if (place.region)
			observe_region(observer, &thread->now.at[i], &thread->given.at[i], seen,
				       is_final);
	}
	observer->workers += is_final && is_worker;
}

/* A thread may have had the region's others beside it, or OpenMP's workers, which spin when idle.
 */
static bool had_strangers(const struct agent_observer *observer, const struct region_crowd *crowd)
{
	const double watched = (double)crowd->watched_ns;

	return (double)crowd->others_ns -
		       (double)MAX(crowd->threads - 1, observer->workers) * watched >
	       MAX(watched / BUSY_PART, BUSY_NS);
}

static bool is_estimated(const struct agent_observer *observer, const struct region_crowd *crowd)
{
	return !observer->context->request->per_thread && crowd->threads > 1 && crowd->has_unlogged;
}

static void warn_of_regions(const struct agent_observer *observer,
			    bool (*applies)(const struct agent_observer *observer,
					    const struct region_crowd *crowd),
			    const char *what)
{
	const struct region *first = NULL;
	size_t count = 0;

	vec_each(crowd, &observer->crowds) {
		if (crowd->region && applies(observer, crowd) && !count++)
			first = crowd->region;
	}
	if (!first)
		return;

	scoped(freep) char *path = region_path(first);
	scoped(freep) char *more = count > 1 ? xasprintf(" (and %zu more)", count - 1) : NULL;

	count_log_warn(observer->context->log, "region '%s'%s: %s", path, more ?: "", what);
}

static void observe_missing(struct agent_observer *observer, uint64_t missed)
{
	const bool apart = observer->context->request->per_thread;
	const struct count_place place = {.cpu = -1,
					  .thread = observer->context->target->threads.at};
	const struct workload *command = &observer->context->target->command;
	const uint64_t nothing[REGION_WORDS] = {0};
	const bool only_first[REGION_GROUPS] = {true};
	const uint64_t unseen = (apart ? 0 : missed) + !observer->threads;
	struct agent_words words =
		words_of(observer, nothing, apart ? EVENTS_ALL : EVENTS_OF_THREAD);

	words.unseen_ns = unseen * time_so_far(observer);
	words.unseen_cpu_ns = excess(command->user_ns + command->system_ns, observer->ebb_cpu_ns);
	if (!unseen && !apart && observer->unfinished && has_ebb(observer)) {
		words.unseen_ns = 1;
		words.groups = only_first;
	}
	if (words.unseen_ns)
		agent_words_observe(&words, observation_at(observer, &place));
}

void agent_observe_finish(struct agent_observer *observer, uint64_t missed)
{
	observe_missing(observer, missed);
	warn_of_regions(observer, had_strangers,
			"other threads were busy meanwhile, and are left out; to count a thread, "
			"begin the region in it too");
	warn_of_regions(observer, is_estimated,
			"its threads made too many short calls to log, so the time in which "
			"any was inside is estimated from a sample");
}

/* What the region's threads saw of a shared word, together: for certain, and in all. */
struct united {
	uint64_t certain, all;
};

static struct united unite(const struct region_crowd *crowd, uint32_t first, uint32_t word)
{
	const struct region_overlap *overlap = &crowd->overlap;
	const uint64_t sum = crowd->sums[word];

	if (crowd->threads == 1)
		return (struct united){sum, sum};

	const uint64_t most = MIN(region_overlap_most(overlap, word, crowd->ended[word]), sum);
	const uint64_t least = MIN(region_overlap_logged(overlap, word), most);
	const double estimate = (double)sum * region_overlap_share(overlap, first);

	/* The spans of the calls that were cleared still tell how far the threads overlap. */
	if (crowd->was_reset)
		return (struct united){sum / crowd->threads,
				       MAX((uint64_t)MIN(estimate, 0x1p63), sum / crowd->threads)};
	if (!crowd->has_unlogged)
		return (struct united){most, most};
	return (struct united){least,
			       estimate < (double)most ? MAX((uint64_t)estimate, least) : most};
}

static void observe_crowd(const struct agent_observer *observer, struct region_crowd *crowd)
{
	const struct region_config *config = config_of(observer);
	const struct count_place place = {.cpu = -1,
					  .thread = observer->context->target->threads.at,
					  .region = crowd->region};
	const struct united time = unite(crowd, WORD_TIME, WORD_TIME);
	uint64_t now[REGION_WORDS] = {time.certain}, more[REGION_WORDS] = {0};

	/* As with an event that takes turns, the count is of the time for which it ran. */
	each_shared_group(group, config) {
		const uint32_t first = group->word;

		for (uint32_t i = WORD_RUNNING; i < WORD_VALUES + (uint32_t)group->count; i++)
			now[first + i] = unite(crowd, first, first + i).certain;
		now[first + WORD_ENABLED] = unite(crowd, first, first + WORD_ENABLED).all;
		now[first + WORD_GAP] = howmany(crowd->sums[first + WORD_GAP], crowd->threads);
	}
	gain_words(config->words, crowd->given, now, more);

	struct agent_words words = words_of(observer, more, EVENTS_OF_UNCORE | EVENTS_OF_CLOCK);

	words.costs = &observer->costs;
	words.elapsed.enabled = gain(&crowd->elapsed_given, time.all);
	observe_quantity(observer, observation_at(observer, &place), QUANTITY_ELAPSED,
			 words.elapsed);
	agent_words_observe(&words, observation_at(observer, &place));
}

/* An uncore event's whole run is read from the groups that we lend, one domain at a time. */
static struct error *observe_loans(struct agent_observer *observer, int owner, struct slice slice)
{
	const struct region_plan *plan = observer->plan;
	const struct count_place place = {.cpu = owner};
	uint64_t now[REGION_WORDS] = {0}, more[REGION_WORDS] = {0};
	bool lent[REGION_GROUPS] = {0};

	vec_each(loan, &plan->loans) {
		const uint32_t count = WORD_VALUES + (uint32_t)loan->group->count;

		if (loan->owner != owner)
			continue;
		if (perf_group_read(&loan->opened, 0, now, count * sizeof(*now)) < 0)
			return error_errno(errno, "cannot read an uncore group on CPU %d", owner);
		now[WORD_GAP] =
			excess(slice.end - slice.end / STOPPED_PART, now[WORD_ENABLED] + NS_PER_MS);
		gain_words(count, observer->loans_given + (loan - plan->loans.at) * REGION_WORDS,
			   now, more + loan->group->word);
		lent[loan->group - config_of(observer)->groups] = true;
	}

	struct agent_words words = words_of(observer, more, EVENTS_OF_UNCORE);

	words.groups = lent;
	agent_words_observe(&words, observation_at(observer, &place));
	return NULL;
}

struct error *agent_observe_shared(struct agent_observer *observer, struct slice slice)
{
	const struct region_plan *plan = observer->plan;
	struct cpuset owners = {0};

	if (observer->context->request->per_thread)
		return NULL;
	vec_each(crowd, &observer->crowds) {
		if (crowd->has_news)
			observe_crowd(observer, crowd);
		crowd->has_news = false;
	}
	observer->loans_given =
		observer->loans_given ?: xcalloc(plan->loans.len, REGION_WORDS * sizeof(uint64_t));
	vec_each(loan, &plan->loans) {
		if (!cpuset_has(&owners, loan->owner))
			TRY(observe_loans(observer, loan->owner, slice));
		cpuset_add(&owners, loan->owner);
	}
	return NULL;
}

void observed_thread_free(struct observed_thread *thread)
{
	vec_each(record, &thread->given)
		free(record->words);
	vec_free(&thread->given);
	thread_totals_free(&thread->now);
	*thread = (struct observed_thread){0};
}

void agent_observer_free(struct agent_observer *observer)
{
	vec_each(crowd, &observer->crowds) {
		free(crowd->sums);
		region_overlap_free(&crowd->overlap);
	}
	vec_free(&observer->crowds);
	free(take(observer->loans_given));
}
