#include "count/agent_observe.h"

#include "base/clock.h"
#include "base/saturate.h"
#include "count/agent_readings.h"
#include "region/combined.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

enum {
	MOST_NAMED = 6 /* functions in one warning */
};

/* Each has a warning, in agent_observe_finish(). */
enum region_doubt {
	DOUBT_THREADS_LEFT_OUT = 1 << 0,
	DOUBT_ESTIMATED = 1 << 1,
	DOUBT_LEAVES = 1 << 2,
	DOUBT_STRAYS = 1 << 3,
	DOUBT_PAST_LIMIT = 1 << 4,
};

/* What the sink has had of one of a thread's records. */
struct thread_record {
	uint64_t calls, pairs, time, overhead;
	uint64_t *words, *ended;
	struct distribution durations;
	bool has_run;
};

/* One region, and what the sink has had of the counts that its threads share. */
struct observed_region {
	const struct region *region; /* NULL until a thread has run it */
	struct region_combined combined;
	uint64_t *given, elapsed_given;
	bool has_news, is_marked;
	unsigned int doubts; /* those that a thread's record has raised */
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

static const struct region_config *config_of(const struct agent_observer *observer)
{
	return &observer->plan->shared.config;
}

static struct observed_region *find_region(struct agent_observer *observer,
					   const struct region *region)
{
	while (observer->regions.len < region->number)
		vec_push(&observer->regions, {0});
	return &observer->regions.at[region->number - 1];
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
	if (region)
		region_overlap_add(&find_region(observer, region)->combined.overlap, span->word,
				   span->domain, span->ranges, count, false);
	return true;
}

void agent_observe_settle(struct agent_observer *observer)
{
	vec_each(each, &observer->regions)
		region_overlap_settle(&each->combined.overlap);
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

static void add_to_combined(struct agent_observer *observer, const struct region_total *total,
			    struct thread_record *given, const uint64_t *more, uint64_t calls_ns)
{
	const struct region_config *config = config_of(observer);
	struct observed_region *observed = find_region(observer, total->region);
	const bool is_function = total->function >= 0;
	uint64_t ended[REGION_WORDS];

	observed->region = total->region;
	observed->given = observed->given ?: xcalloc(config->words, sizeof(uint64_t));
	observed->has_news = true;
	observed->is_marked |= !is_function;
	observed->doubts |= (total->has_leaves ? DOUBT_LEAVES : 0) |
			    (total->has_strays ? DOUBT_STRAYS : 0) |
			    (total->is_spare ? DOUBT_PAST_LIMIT : 0);
	gain_words(config->words, given->ended, total->ended, ended);
	region_combined_add(
		&observed->combined, config, total,
		(struct combined_gain){more, ended, calls_ns, .is_new = !given->has_run,
				       .is_new_caller = calls_ns && calls_ns == given->time});
	given->has_run = true;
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

static void mark_out_of_step(struct agent_observer *observer, const struct region_total *total,
			     struct observation seen)
{
	const uint64_t nothing[REGION_WORDS] = {0};
	struct agent_words words = words_of(observer, nothing, EVENTS_OF_THREAD);

	find_region(observer, total->region)->combined.workers_ran_alone = true;
	words.unseen_ns = total->missed_ns ?: 1;
	seen.thread = 0;
	seen.trouble =
		"its OpenMP workers were counted at other times than its first thread, which "
		"resumed inside a block or left a call without its end";
	agent_words_observe(&words, seen);
}

static void observe_calls(const struct agent_observer *observer, const struct region_total *total,
			  struct thread_record *given, struct observation seen)
{
	scoped(distribution_free) struct distribution durations =
		region_durations_since(&total->durations, &given->durations);

	seen.durations = total->function >= 0 ? &durations : NULL;
	observe_quantity(observer, seen, QUANTITY_CALLS,
			 reading_exact(gain(&given->calls, total->calls), 1));
}

/* Whether the round has not met it before. */
static bool note_function(struct agent_observer *observer, uint32_t function)
{
	const size_t before = observer->called.keys.len;

	return intern_add(&observer->called, &function, sizeof(function)) == before;
}

static void observe_region(struct agent_observer *observer, struct region_total *total,
			   struct thread_record *given, struct observation seen, bool is_final)
{
	uint64_t more[REGION_WORDS] = {0};

	/* It has a record from its first entry on, whether or not that call has ended. */
	if (total->function >= 0) {
		function_names_called(observer->context->functions, (uint32_t)total->function);
		note_function(observer, (uint32_t)total->function);
	}
	find_stops(observer, total);
	gain_words(config_of(observer)->words, given->words, total->words, more);

	/* A worker that is shown by itself has no other time than that which it joined. */
	const uint64_t time = excess(total->words[WORD_TIME],
				     observer->context->request->per_thread ? 0 : total->joined_ns);

	if (gain(&given->pairs, total->pairs) || more[WORD_TIME] || time > given->time ||
	    total->calls > given->calls) {
		const uint64_t overhead =
			(uint64_t)MIN(region_costs_time(&observer->costs, total), 0x1p63);
		const uint64_t calls_ns = gain(&given->time, time);

		add_to_combined(observer, total, given, more, calls_ns);
		observe_calls(observer, total, given, seen);
		observe_quantity(observer, seen, QUANTITY_TIME, reading_exact(calls_ns, 1));
		observe_quantity(observer, seen, QUANTITY_OVERHEAD,
				 reading_exact(gain(&given->overhead, overhead), 1));
		if (total->function >= 0 && !total->pairs && !total->words[WORD_TIME])
			seen.trouble = "none of the function's calls was seen to end";
		observe_words(observer, more, total->froze, seen);
	}
	if (is_final && total->is_out_of_step)
		mark_out_of_step(observer, total, seen);
	if (!is_final || !given->has_run)
		return;
	region_combined_add_watch(&find_region(observer, total->region)->combined, total);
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

	/* The life and the root differ by the pauses only if both are of the same moment. */
	for (uint32_t i = 0; i < count && (is_final || thread->now.is_current); i++)
		more[i] = gain(&thread->given.at[REGION_LIFE].words[i], excess(life[i], root[i]));

	struct agent_words words = words_of(observer, more, EVENTS_ALL);

	agent_words_pause(&words);
	gain_words(count, thread->given.at[REGION_ROOT].words, root, more);
	words = words_of(observer, more,
			 observer->context->request->per_thread ? EVENTS_ALL : EVENTS_OF_THREAD);
	if (thread->now.is_current)
		thread->seen_at = time_so_far(observer);
	if (is_final && !thread->now.finished && (!thread->saw_end || has_ebb(observer)))
		words.unseen_ns =
			excess(time_so_far(observer),
			       MAX(thread->seen_at, MAX(root[WORD_TIME], life[WORD_TIME])))
				?: 1;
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
	for (size_t i = REGION_FIRST; count_has_regions(context->request) && i < thread->now.len;
	     i++) {
		place.region = thread->now.at[i].region;
		is_worker |= thread->now.at[i].joined_ns != 0;
		if (place.region)
			observe_region(observer, &thread->now.at[i], &thread->given.at[i], seen,
				       is_final);
	}
	observer->workers += is_final && is_worker;
}

static unsigned int doubts_of(const struct agent_observer *observer,
			      const struct observed_region *observed)
{
	const struct region_combined *combined = &observed->combined;
	const struct shared_count time = region_combined_count(combined, WORD_TIME, WORD_TIME);
	unsigned int doubts = observed->doubts;

	if (observed->is_marked && region_combined_left_out_threads(combined, observer->workers))
		doubts |= DOUBT_THREADS_LEFT_OUT;
	if (!observer->context->request->per_thread && !combined->was_reset &&
	    time.certain < time.all)
		doubts |= DOUBT_ESTIMATED;
	return doubts;
}

static void warn_of_some(const struct agent_observer *observer, const char *kind, const char *names,
			 size_t more, const char *what)
{
	scoped(freep) char *others = more ? xasprintf(" (and %zu more)", more) : NULL;

	count_log_warn(observer->context->log, "%s '%s'%s: %s", kind, names, others ?: "", what);
}

static void warn_of_regions(const struct agent_observer *observer, enum region_doubt doubt,
			    const char *what)
{
	const struct region *first = NULL;
	scoped(intern_free) struct intern functions = {0};
	scoped(strings_free) struct strings names = {0};
	size_t count = 0;

	vec_each(each, &observer->regions) {
		if (!each->region || !(doubts_of(observer, each) & doubt))
			continue;
		if (!each->is_marked)
			intern_add_text(&functions, each->region->name);
		else if (!count++)
			first = each->region;
	}
	vec_each(name, &functions.keys)
		strings_add(&names, "%s", (const char *)name->bytes);
	/* So that each run gives the same warning. */
	strings_sort(&names);
	while (names.len > MOST_NAMED)
		free(names.at[--names.len]);

	scoped(freep) char *list = strings_join(&names, "', '");
	scoped(freep) char *path = first ? region_path(first) : NULL;

	if (names.len)
		warn_of_some(observer, "function", list, functions.keys.len - names.len, what);
	if (first)
		warn_of_some(observer, "region", path, count - 1, what);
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

	words.unseen_ns = unseen * time_so_far(observer) + (apart ? 0 : observer->unseen_cpu_ns);
	words.unseen_cpu_ns = excess(command->user_ns + command->system_ns, observer->ebb_cpu_ns);
	if (!words.unseen_ns && !apart && observer->unfinished && has_ebb(observer)) {
		words.unseen_ns = 1;
		words.groups = only_first;
	}
	if (words.unseen_ns)
		agent_words_observe(&words, observation_at(observer, &place));
}

/* Its counts are exactly 0. A reading says so by having run, if only for a nanosecond. */
static void observe_uncalled(struct agent_observer *observer, const char *name)
{
	const struct count_place place = {.cpu = -1,
					  .thread = observer->context->target->threads.at,
					  .region = region_tree_add(observer->tree, NULL, name)};
	struct observation seen = observation_at(observer, &place);
	uint64_t counts[REGION_WORDS] = {[WORD_TIME] = 1};

	if (!place.region)
		return;
	vec_each(member, &observer->plan->members) {
		if (member->group)
			counts[member->group->word + WORD_ENABLED] =
				counts[member->group->word + WORD_RUNNING] = 1;
	}

	struct agent_words words = words_of(observer, counts, EVENTS_ALL);

	words.costs = &observer->costs;
	words.elapsed = reading_exact(0, 1);
	agent_words_observe(&words, seen);
	observe_quantity(observer, seen, QUANTITY_TIME, words.elapsed);
	observe_quantity(observer, seen, QUANTITY_ELAPSED, words.elapsed);
	seen.durations = &(struct distribution){0};
	observe_quantity(observer, seen, QUANTITY_CALLS, words.elapsed);
}

/* So that a script or the gate can tell no calls from no such function. */
static void observe_all_uncalled(struct agent_observer *observer)
{
	const struct function_names *names = observer->context->functions;
	scoped(indexes_free) struct indexes wanted = function_names_with_rows(names);

	vec_each(function, &wanted) {
		if (note_function(observer, (uint32_t)*function))
			observe_uncalled(observer, function_names_regions(names)->at[*function]);
	}
}

void agent_observe_finish(struct agent_observer *observer, uint64_t missed)
{
	observe_missing(observer, missed);
	if (observer->context->functions && !observer->context->request->per_thread)
		observe_all_uncalled(observer);
	warn_of_regions(observer, DOUBT_THREADS_LEFT_OUT,
			"other threads were busy meanwhile, and are left out; to count a thread, "
			"begin the region in it too");
	warn_of_regions(observer, DOUBT_ESTIMATED,
			"its threads made too many short calls to log, so the time in which "
			"any was inside is estimated from a sample");
	warn_of_regions(observer, DOUBT_LEAVES,
			"some calls ended at a tail call that cannot be followed, as one through a "
			"pointer, so what ran after that is not counted in them");
	warn_of_regions(observer, DOUBT_STRAYS,
			"the end of some calls was not seen, as after a switch of stacks, so they "
			"are in its calls but add nothing to its time and counts");
	warn_of_regions(observer, DOUBT_PAST_LIMIT,
			"a thread passed the limit on paths or on their depth, so its further "
			"calls are shown at the top level, and are also in their callers' counts");
}

static void observe_combined(const struct agent_observer *observer,
			     struct observed_region *observed)
{
	const struct region_combined *combined = &observed->combined;
	const struct region_config *config = config_of(observer);
	const struct count_place place = {.cpu = -1,
					  .thread = observer->context->target->threads.at,
					  .region = observed->region};
	const struct shared_count time = region_combined_count(combined, WORD_TIME, WORD_TIME);
	uint64_t now[REGION_WORDS] = {time.certain}, more[REGION_WORDS] = {0};

	/* As with an event that takes turns, the count is of the time for which it ran. */
	each_shared_group(group, config) {
		const uint32_t first = group->word;

		for (uint32_t i = WORD_RUNNING; i < WORD_VALUES + (uint32_t)group->count; i++)
			now[first + i] = region_combined_count(combined, first, first + i).certain;
		now[first + WORD_ENABLED] =
			region_combined_count(combined, first, first + WORD_ENABLED).all;
		now[first + WORD_GAP] =
			howmany(combined->sums[first + WORD_GAP], combined->threads);
	}
	gain_words(config->words, observed->given, now, more);

	struct agent_words words = words_of(observer, more, EVENTS_OF_UNCORE | EVENTS_OF_CLOCK);

	words.costs = &observer->costs;
	words.elapsed.enabled = gain(&observed->elapsed_given, time.all);
	observe_quantity(observer, observation_at(observer, &place), QUANTITY_ELAPSED,
			 words.elapsed);
	agent_words_observe(&words, observation_at(observer, &place));
}

/* An uncore event's whole run is read from our own groups, one domain at a time. */
static struct error *observe_uncore(struct agent_observer *observer, int owner, struct slice slice)
{
	const struct region_plan *plan = observer->plan;
	const struct count_place place = {.cpu = owner};
	uint64_t now[REGION_WORDS] = {0}, more[REGION_WORDS] = {0};
	bool lent[REGION_GROUPS] = {0};

	vec_each(uncore, &plan->uncore) {
		const uint32_t count = WORD_VALUES + (uint32_t)uncore->group->count;

		if (uncore->owner != owner)
			continue;
		if (perf_group_read(&uncore->opened, 0, now, count * sizeof(*now)) < 0)
			return error_errno(errno, "cannot read an uncore group on CPU %d", owner);
		now[WORD_GAP] =
			excess(slice.end - slice.end / STOPPED_PART, now[WORD_ENABLED] + NS_PER_MS);
		gain_words(count,
			   observer->uncore_given + (uncore - plan->uncore.at) * REGION_WORDS, now,
			   more + uncore->group->word);
		lent[uncore->group - config_of(observer)->groups] = true;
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
	agent_observe_settle(observer);
	vec_each(each, &observer->regions) {
		if (each->has_news)
			observe_combined(observer, each);
		each->has_news = false;
		region_overlap_forget_open(&each->combined.overlap);
	}
	observer->uncore_given =
		observer->uncore_given
			?: xcalloc(plan->uncore.len, REGION_WORDS * sizeof(uint64_t));
	vec_each(uncore, &plan->uncore) {
		if (!cpuset_has(&owners, uncore->owner))
			TRY(observe_uncore(observer, uncore->owner, slice));
		cpuset_add(&owners, uncore->owner);
	}
	return NULL;
}

void observed_thread_free(struct observed_thread *thread)
{
	vec_each(record, &thread->given) {
		distribution_free(&record->durations);
		free(record->words);
	}
	vec_free(&thread->given);
	thread_totals_free(&thread->now);
	*thread = (struct observed_thread){0};
}

void agent_observer_free(struct agent_observer *observer)
{
	vec_each(each, &observer->regions) {
		free(each->given);
		region_combined_free(&each->combined);
	}
	vec_free(&observer->regions);
	intern_free(&observer->called);
	free(take(observer->uncore_given));
}
