#include "query/comparison.h"

#include "base/text.h"

static bool is_event(const struct profile *profile, size_t column)
{
	const char *name = profile_text(profile, profile->columns[column].name);

	return !text_equal(name, COLUMN_SAMPLES) && !text_after(name, COLUMN_SAMPLES_OF) &&
	       !text_equal(name, COLUMN_BRANCHES) && !text_equal(name, COLUMN_MISPREDICTED);
}

/* "cycles" also finds "cycles:u", if no other event starts so. */
static struct error *find_event(const struct profile *profile, const char *name, size_t *column)
{
	scoped(strings_free) struct strings names = {0};
	size_t matches = 0;

	for (size_t i = 0; i < profile->column_count; i++) {
		const char *event = profile_text(profile, profile->columns[i].name);
		const char *rest = text_after(event, name);

		if (rest && !*rest) {
			*column = i;
			return NULL;
		}
		if (!is_event(profile, i) && i != profile->weight)
			continue;
		strings_add(&names, "%.80s", event);
		if (rest && strchr(":/", *rest) && !matches++)
			*column = i;
	}

	scoped(freep) char *list = strings_join(&names, ", ");

	return matches == 1
		       ? NULL
		       : error_hint(error_new(ERROR_NOT_FOUND, "-e: the profile has %s event '%s'",
					      matches ? "more than one" : "no", name),
				    "name one of: %s", list);
}

/* A counter that was only read at another event's samples shares their count. */
static int find_count(const struct profile *profile, size_t weight)
{
	scoped(freep) char *name = xasprintf(COLUMN_SAMPLES_OF "%s",
					     profile_text(profile, profile->columns[weight].name));
	const int own = profile_find_column(profile, name);

	return own >= 0 ? own : profile_find_column(profile, COLUMN_SAMPLES);
}

static struct error *add_side(const struct profile *profile, size_t weight, size_t first,
			      size_t end, bool negative, struct query **result)
{
	struct query *query = *result = xcalloc(1, sizeof(*query));

	*query = (struct query){.profile = profile,
				.first_run = first,
				.weight = weight,
				.count = find_count(profile, weight),
				.end_slice = UINT64_MAX};
	for (size_t run = first; run < end && !negative; run++)
		TRY(profile_info_add(&query->info, profile_run(profile, run)));
	/* Those describe the samples of the profile's own event. */
	if (weight != profile->weight)
		query->info.period = 0;
	if (query->count != find_count(profile, profile->weight))
		query->info.rate = 0;
	for (size_t i = 0; i < profile->samples.len; i++) {
		const struct profile_sample *sample = profile_sample(profile, i);

		if (sample->run < first || sample->run >= end || sample->negative != negative)
			continue;
		vec_push(query, {sample, profile_values(profile, i)});
		for (size_t column = 0; column < profile->column_count; column++)
			query->totals[column] += profile_values(profile, i)[column];
	}
	query->timed = !query_weight(query) || query_has_timeline(query);
	return NULL;
}

struct error *query_new(const struct profile *profile, const struct query_request *request,
			struct query **result)
{
	const size_t runs = profile->earlier_runs.len + 1;
	const size_t before = request ? request->runs_before : 0;
	scoped(query_freep) struct query *query = NULL;
	size_t weight = profile->weight;

	if (request && request->event)
		TRY(find_event(profile, request->event, &weight));
	TRY(add_side(profile, weight, before, runs, false, &query));
	if (before) {
		TRY(add_side(profile, weight, 0, before, false, &query->base));
		query->runs = (unsigned int)(runs - before);
		query->base->runs = (unsigned int)before;
		comparison_settle(query);
	} else if (profile->negatives) {
		TRY(add_side(profile, weight, 0, runs, true, &query->base));
	}
	if (request && request->filter)
		TRY(filter_apply(request->filter, query));
	*result = take(query);
	return NULL;
}

void query_freep(struct query **pointer)
{
	struct query *query = take(*pointer);

	if (!query)
		return;
	query_freep(&query->base);
	profile_info_free(&query->info);
	vec_free(&query->module_aliases);
	vec_free(&query->name_aliases);
	vec_free(query);
	free(query->trimmed);
	free(query->unlike);
	free(query);
}

size_t query_time_index(const struct query *query, const struct query_sample *sample,
			uint64_t slice)
{
	const struct timeline *timeline = &query->profile->samples.timeline;

	if (slice == UINT64_MAX)
		return timeline_count(timeline, query_track(query, sample));
	return slice ? timeline_find(timeline, query_track(query, sample), slice) : 0;
}

bool query_has_timeline(const struct query *query)
{
	uint64_t weight = 0;

	if (!query->profile->samples.timeline.len)
		return false;
	vec_each(sample, query) {
		query_each_time(entry, query, sample)
			weight += entry->values[query->weight];
	}
	return weight && weight == query_weight(query);
}

struct error *query_need_timeline(const struct query *query, const char *option)
{
	if (query->timed && (!query->base || query->base->timed))
		return NULL;
	return error_hint(
		error_new(ERROR_INPUT, "%s: %s", option,
			  query->profile->samples.timeline.len
				  ? "only some of the samples say when they were taken"
				  : "the profile does not say when its samples were taken"),
		"profile the program again with --timeline");
}

const char *query_event(const struct query *query)
{
	return profile_text(query->profile, query->profile->columns[query->weight].name);
}

const char *query_unit(const struct query *query)
{
	return profile_text(query->profile, query->profile->columns[query->weight].unit);
}

bool query_weighs_time(const struct query *query)
{
	return text_equal(query_unit(query), "nanoseconds");
}

bool query_is_extra(const struct query *query, size_t column)
{
	return column != query->weight && is_event(query->profile, column);
}

uint32_t query_alias(const struct query_aliases *aliases, uint32_t before)
{
	vec_each(alias, aliases) {
		if (alias->before == before)
			return alias->after;
	}
	return before;
}
