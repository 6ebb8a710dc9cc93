#include "query/filter.h"

#include "base/clock.h"
#include "base/pattern.h"
#include "base/text.h"
#include "profile/shown.h"
#include "query/breakdown.h"

enum {
	KERNEL_NAME_LENGTH = 15, /* the kernel cuts a task's name at this length */
};

/* What is known of a function, a location or a stack. */
enum {
	FOCUSED = 1 << 0,
	IGNORED = 1 << 1,
	CUT = 1 << 2,
};

/* What a filter comes to in one profile, which holds for both sides. */
struct filter_tests {
	const bool *label_sets;
	uint8_t *locations; /* or NULL, if no stack is tested */
	bool focuses, ignores;
	bool turned; /* the samples that fail are kept */
};

static void free_patterns(struct filter_patterns *patterns)
{
	vec_each(pattern, patterns) {
		regfree(*pattern);
		free(*pattern);
	}
	vec_free(patterns);
}

void filter_free(struct filter *filter)
{
	free_patterns(&filter->focus);
	free_patterns(&filter->ignore);
	strings_free(&filter->names);
	strings_free(&filter->words);
	vec_free(&filter->pids);
	vec_free(&filter->tids);
}

struct error *filter_add_pattern(struct filter_patterns *patterns, const char *text)
{
	scoped(freep) regex_t *pattern = xcalloc(1, sizeof(*pattern));

	TRY(pattern_compile(pattern, text, REG_NOSUB));
	vec_push(patterns, take(pattern));
	patterns->name_files |= strchr(text, SHOWN_AT) != NULL;
	return NULL;
}

bool filter_matches(const struct filter_patterns *patterns, const char *text)
{
	vec_each(pattern, patterns) {
		if (regexec(*pattern, text, 0, NULL, 0) == 0)
			return true;
	}
	return false;
}

/* A pattern with an @ sees the function's file too, even where reports do not show that file. */
static bool matches_function(const struct filter_patterns *patterns, const struct profile *profile,
			     const struct profile_function *function)
{
	const char *bare = profile_text(profile, shown_bare(function));
	const char *former = shown_formerly(profile, function);
	scoped(freep) char *placed = patterns->name_files
					     ? xasprintf("%s%c%s", bare, SHOWN_AT,
							 basename(shown_source(profile, function)))
					     : NULL;

	return filter_matches(patterns, bare) ||
	       (former != bare && filter_matches(patterns, former)) ||
	       (placed && (filter_matches(patterns, placed) ||
			   filter_matches(patterns, profile_text(profile, function->name))));
}

/* For each text, as a function's name. What holds for one of its spellings holds on both sides. */
static uint8_t *test_names(const struct filter *filter, const struct profile *profile)
{
	uint8_t *names = xcalloc(profile->texts.keys.len, 1);

	for (uint32_t i = 0; i < profile->functions.keys.len; i++) {
		const struct profile_function *function = profile_function(profile, i);

		names[function->name] |=
			(matches_function(&filter->focus, profile, function) ? FOCUSED : 0) |
			(matches_function(&filter->ignore, profile, function) ? IGNORED : 0);
	}
	return names;
}

static uint8_t test_location(const struct profile *profile, const struct profile_location *location,
			     const uint8_t *names)
{
	uint8_t found = 0;

	for (size_t i = 0; i < location->count; i++)
		found |= names[profile_function(profile, location->lines[i].function)->name];
	return found;
}

static bool is_named(const struct profile *profile, uint32_t own, const char *name)
{
	const char *text = profile_text(profile, own);

	return strlen(text) == KERNEL_NAME_LENGTH ? text_after(name, text) != NULL
						  : own && text_equal(name, text);
}

static bool is_numbered(const struct profile *profile, uint32_t labels, const char *key,
			const struct indexes *wanted)
{
	const struct profile_label *label = profile_find_label(profile, labels, key);

	return !wanted->len || indexes_have(wanted, label ? label->number : 0);
}

static bool test_labels(const struct filter *filter, const struct query *query, uint32_t labels)
{
	const struct profile *profile = query->profile;
	const struct task_key task = breakdown_task(query, labels, BY_THREAD | BY_PROCESS);
	bool named = !filter->names.len;

	vec_each(name, &filter->names)
		named |= is_named(profile, task.process, *name) ||
			 is_named(profile, task.thread, *name);
	return named && is_numbered(profile, labels, LABEL_PID, &filter->pids) &&
	       is_numbered(profile, labels, LABEL_TID, &filter->tids);
}

static uint8_t test_stack(const struct profile_sample *sample, const uint8_t *locations)
{
	uint8_t found = 0;

	for (size_t i = 0; locations && i < sample->depth; i++)
		found |= locations[sample->locations[i]];
	return found;
}

static bool passes(const struct filter_tests *tests, uint8_t found)
{
	return (!tests->focuses || found & FOCUSED) && !(found & IGNORED);
}

/* Whether the frames that a stack lacks could have changed the outcome. */
static bool is_unseen(const struct filter_tests *tests, uint8_t found)
{
	return found & CUT && !(found & IGNORED) && (tests->ignores || !passes(tests, found));
}

/* The boundary between slices that is nearest to a time. */
static uint64_t nearest_slice(const struct timeline *timeline, uint64_t time_ns)
{
	return time_ns / timeline->slice_ns +
	       (time_ns % timeline->slice_ns > timeline->slice_ns / 2);
}

/* Leaves each sample only what falls in the filter's time. */
static void keep_time(const struct filter *filter, struct query *query)
{
	const struct timeline *timeline = &query->profile->samples.timeline;
	const size_t width = query->profile->column_count;
	uint64_t *values = query->trimmed = xcalloc(query->len * width + 1, sizeof(*values));

	query->first_slice = nearest_slice(timeline, filter->from_ns);
	query->end_slice = nearest_slice(timeline, filter->to_ns);
	vec_each(sample, query) {
		query_each_time(entry, query, sample) {
			for (size_t i = 0; i < width; i++)
				values[i] += entry->values[i];
		}
		sample->values = values;
		values += width;
	}
}

/* Gives the weight of the samples whose stacks were cut off too early to be judged for sure. */
static uint64_t narrow_side(const struct filter_tests *tests, struct query *query)
{
	const uint64_t count = query->count < 0 ? 0 : query->totals[query->count];
	uint64_t unseen = 0;
	size_t kept = 0;

	memset(query->totals, 0, sizeof(query->totals));
	vec_each(sample, query) {
		const bool labelled = tests->label_sets[sample->key->labels];
		const uint8_t found = labelled ? test_stack(sample->key, tests->locations) : 0;

		unseen += is_unseen(tests, found) ? sample->values[query->weight] : 0;
		if ((labelled && passes(tests, found)) == tests->turned)
			continue;
		for (size_t i = 0; i < query->profile->column_count; i++)
			query->totals[i] += sample->values[i];
		query->at[kept++] = *sample;
	}
	query->len = kept;
	query->info.unseen += unseen;
	query->info.dropped += query->count < 0 ? 0 : count - query->totals[query->count];
	return unseen;
}

static uint64_t whole_weight(const struct query *query)
{
	return query_weight(query) + (query->base ? query_weight(query->base) : 0);
}

static void describe(const char *words, struct query *query, uint64_t before, uint64_t unseen)
{
	scoped(freep) char *earlier = query->info.filter;
	scoped(freep) char *earlier_words = query->info.filtered_by;

	query->info.filtered_by =
		xasprintf("%s%s%s", earlier_words ?: "", earlier_words ? " " : "", words);
	query->info.filter = xasprintf(
		"%s%s%s keeps %.1f%% of %s", earlier ?: "", earlier ? "; then " : "", words,
		percent_of(whole_weight(query), before), earlier ? "that" : "the profile");
	if (percent_of(unseen, before) >= 0.05)
		warnings_add(&query->info.warnings,
			     "%s could not see the whole stack of %.1f%% of the profile, since "
			     "those stacks are cut off",
			     words, percent_of(unseen, before));
	if (before && !whole_weight(query))
		warnings_add(&query->info.warnings, "no sample passes %s", words);
}

static void narrow(const struct filter_tests *tests, const char *words, struct query *query)
{
	const struct profile *profile = query->profile;
	const uint64_t before = whole_weight(query);
	uint64_t unseen = 0;

	for (uint32_t i = 0; tests->locations && i < profile->locations.keys.len; i++)
		tests->locations[i] |= breakdown_is_cut(profile, i) ? CUT : 0;
	query_each_side(side, query)
		unseen += narrow_side(tests, side);
	describe(words, query, before, unseen);
}

void filter_choose(const struct filter_choice *choice, struct query *query)
{
	const size_t count = query->profile->locations.keys.len;
	scoped(freep) uint8_t *locations = choice->locations ? xcalloc(count + 1, 1) : NULL;

	for (size_t i = 0; locations && i < count; i++)
		locations[i] = choice->locations[i] ? FOCUSED : 0;
	narrow(&(struct filter_tests){choice->label_sets, locations, locations,
				      .turned = choice->drop},
	       choice->words, query);
}

struct error *filter_apply(const struct filter *filter, struct query *query)
{
	const struct profile *profile = query->profile;
	const uint64_t slice_ns = profile->samples.timeline.slice_ns;

	if (!filter->words.len || !whole_weight(query))
		return NULL;
	if (filter->to_ns)
		TRY(query_need_timeline(query, "--time"));

	scoped(freep) char *words = strings_join(&filter->words, " ");
	scoped(freep) uint8_t *names = test_names(filter, profile);
	scoped(freep) uint8_t *locations = xcalloc(profile->locations.keys.len + 1, 1);
	scoped(freep) bool *label_sets = xcalloc(profile->label_sets.keys.len, sizeof(bool));

	for (uint32_t i = 0; i < profile->locations.keys.len; i++)
		locations[i] = test_location(profile, profile_location(profile, i), names);
	for (uint32_t i = 0; i < profile->label_sets.keys.len; i++)
		label_sets[i] = test_labels(filter, query, i);
	query_each_side(side, query) {
		if (filter->to_ns)
			keep_time(filter, side);
	}
	narrow(&(struct filter_tests){label_sets, locations, filter->focus.len,
				      .ignores = filter->ignore.len},
	       words, query);
	if (filter->to_ns && (filter->from_ns % slice_ns ||
			      (filter->to_ns != UINT64_MAX && filter->to_ns % slice_ns)))
		warnings_add(&query->info.warnings,
			     "--time was rounded to the timeline's slices of %g s",
			     (double)slice_ns / NS_PER_SECOND);
	return NULL;
}
