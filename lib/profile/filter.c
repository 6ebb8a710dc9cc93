#include "profile/filter.h"

#include "base/clock.h"
#include "base/pattern.h"
#include "base/text.h"
#include "profile/breakdown.h"

enum {
	KERNEL_NAME_LENGTH = 15, /* it cuts a task's name there */
};

/* What is known of a function or a stack. */
enum {
	TESTED = 1 << 0,
	FOCUSED = 1 << 1,
	IGNORED = 1 << 2,
	CUT = 1 << 3,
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
}

struct error *filter_add_pattern(struct filter_patterns *patterns, const char *text)
{
	scoped(freep) regex_t *pattern = xcalloc(1, sizeof(*pattern));

	TRY(pattern_compile(pattern, text, REG_NOSUB));
	vec_push(patterns, take(pattern));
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

static uint8_t test_location(const struct filter *filter, const struct profile *profile,
			     const struct profile_location *location, uint8_t *functions)
{
	uint8_t found = 0;

	for (size_t i = 0; i < location->count; i++) {
		const uint32_t function = location->lines[i].function;
		const char *name = profile_text(profile, profile_function(profile, function)->name);

		if (!functions[function])
			functions[function] = TESTED |
					      (filter_matches(&filter->focus, name) ? FOCUSED : 0) |
					      (filter_matches(&filter->ignore, name) ? IGNORED : 0);
		found |= functions[function];
	}
	return found;
}

static bool is_named(const struct profile *profile, uint32_t labels, const char *key,
		     const char *name)
{
	const struct profile_label *label = profile_find_label(profile, labels, key);
	const char *text = label ? profile_text(profile, label->text) : "";

	return strlen(text) == KERNEL_NAME_LENGTH ? text_after(name, text) != NULL
						  : label && text_equal(name, text);
}

static bool test_labels(const struct filter *filter, const struct profile *profile, uint32_t labels)
{
	const struct profile_label *pid = profile_find_label(profile, labels, LABEL_PID);
	bool named = !filter->names.len;
	bool numbered = !filter->pids.len;

	vec_each(name, &filter->names)
		named |= is_named(profile, labels, LABEL_PROCESS, *name) ||
			 is_named(profile, labels, LABEL_THREAD, *name);
	vec_each(number, &filter->pids)
		numbered |= pid && pid->number == *number;
	return named && numbered;
}

static uint8_t test_stack(const struct filter *filter, const struct profile *profile,
			  const struct profile_sample *sample, uint8_t *stacks, uint8_t *functions)
{
	uint8_t *found = &stacks[sample->stack];

	if (*found)
		return *found;
	for (size_t i = 0; i < sample->depth; i++)
		*found |= test_location(filter, profile,
					profile_location(profile, sample->locations[i]), functions);
	if (breakdown_is_cut(profile, sample->locations[sample->depth - 1]))
		*found |= CUT;
	return *found;
}

static bool passes(const struct filter *filter, uint8_t found)
{
	return (!filter->focus.len || found & FOCUSED) && !(found & IGNORED);
}

/* Whether the frames that a stack lacks could have changed the outcome. */
static bool is_unseen(const struct filter *filter, uint8_t found)
{
	return found & CUT && !(found & IGNORED) && (filter->ignore.len || !passes(filter, found));
}

/* The boundary between slices that is nearest to a time. */
static uint64_t nearest_slice(const struct timeline *timeline, uint64_t time_ns)
{
	return time_ns / timeline->slice_ns +
	       (time_ns % timeline->slice_ns > timeline->slice_ns / 2);
}

/* Leaves a sample only what falls in those slices. */
static void keep_slices(struct profile *profile, size_t sample, uint64_t first, uint64_t end)
{
	uint64_t *totals = profile->totals[profile_sample(profile, sample)->in_base];
	uint64_t *values = &profile->values.at[sample * profile->column_count];

	timeline_trim(&profile->timeline, sample, first, end);
	for (size_t i = 0; i < profile->column_count; i++) {
		totals[i] -= values[i];
		values[i] = 0;
		timeline_each(entry, &profile->timeline, sample)
			values[i] += entry->values[i];
		totals[i] += values[i];
	}
}

static uint64_t whole_weight(const struct profile *profile)
{
	return profile->totals[0][profile->weight] + profile->totals[1][profile->weight];
}

static void describe(const struct filter *filter, struct profile *profile, uint64_t before,
		     uint64_t unseen)
{
	const uint64_t slice_ns = profile->timeline.slice_ns;
	scoped(freep) char *words = strings_join(&filter->words, " ");
	scoped(freep) char *earlier = profile->info.filter;
	scoped(freep) char *earlier_words = profile->info.filtered_by;

	profile->info.filtered_by =
		xasprintf("%s%s%s", earlier_words ?: "", earlier_words ? " " : "", words);
	profile->info.filter = xasprintf("%s%s%s keeps %.1f%% of the profile", earlier ?: "",
					 earlier ? "; then " : "", words,
					 percent_of(whole_weight(profile), before));
	if (percent_of(unseen, before) >= 0.05)
		profile_warn(profile,
			     "%s could not see the whole stack of %.1f%% of the profile, since "
			     "those stacks are cut off",
			     words, percent_of(unseen, before));
	if (before && !whole_weight(profile))
		profile_warn(profile, "no sample passes %s", words);
	if (filter->to_ns && (filter->from_ns % slice_ns ||
			      (filter->to_ns != UINT64_MAX && filter->to_ns % slice_ns)))
		profile_warn(profile, "--time was rounded to the timeline's slices of %g s",
			     (double)slice_ns / NS_PER_SECOND);
}

struct error *filter_apply(const struct filter *filter, struct profile *profile)
{
	const uint64_t before = whole_weight(profile);

	if (!filter->words.len || !before)
		return NULL;
	if (filter->to_ns)
		TRY(profile_need_timeline(profile, "--time"));

	scoped(freep) uint8_t *functions = xcalloc(profile->functions.keys.len, 1);
	scoped(freep) uint8_t *stacks = xcalloc(profile->stacks.keys.len, 1);
	scoped(freep) bool *label_sets = xcalloc(profile->label_sets.keys.len, sizeof(bool));
	const int counts = profile_find_column(profile, COLUMN_SAMPLES);
	uint64_t unseen = 0;

	for (uint32_t i = 0; i < profile->label_sets.keys.len; i++)
		label_sets[i] = test_labels(filter, profile, i);
	for (size_t i = 0; i < profile->samples.keys.len; i++) {
		const struct profile_sample *sample = profile_sample(profile, i);
		const uint64_t *values = profile_values(profile, i);
		const uint64_t count = counts < 0 ? 0 : values[counts];
		const uint8_t found = test_stack(filter, profile, sample, stacks, functions);
		struct profile_info *info = sample->in_base ? &profile->base_info : &profile->info;

		if (!label_sets[sample->labels])
			keep_slices(profile, i, 0, 0);
		else if (filter->to_ns)
			keep_slices(profile, i, nearest_slice(&profile->timeline, filter->from_ns),
				    nearest_slice(&profile->timeline, filter->to_ns));
		if (is_unseen(filter, found)) {
			unseen += values[profile->weight];
			info->unseen += values[profile->weight];
		}
		if (!passes(filter, found))
			keep_slices(profile, i, 0, 0);
		info->dropped += counts < 0 ? 0 : count - values[counts];
	}
	describe(filter, profile, before, unseen);
	return NULL;
}
