#include "query/comparison.h"

#include "base/text.h"

/* Any column goes by its exact name, and an event also as it does in a formula. */
static struct error *find_event(const struct profile *profile, const char *name, size_t *column)
{
	scoped(strings_free) struct strings names = {0};
	const int exact = profile_find_column(profile, name);
	bool rival = false;
	const int found = exact >= 0 ? exact : measures_find(profile, name, &rival);

	*column = (size_t)found;
	if (found >= 0 && !rival)
		return NULL;
	for (size_t i = 0; i < profile->column_count; i++)
		if (column_is_event(profile, i) || i == profile->weight)
			strings_add(&names, "%.80s", profile_column_name(profile, i));

	scoped(freep) char *list = strings_join(&names, ", ");

	return error_hint(error_new(ERROR_NOT_FOUND, "-e: the profile has %s event '%s'",
				    rival ? "more than one" : "no", name),
			  "name one of: %s", list);
}

int query_count_column(const struct profile *profile, size_t weight)
{
	const int own = profile_find_own_count(profile, weight);

	return own >= 0 ? own : profile_find_column(profile, COLUMN_SAMPLES);
}

static struct error *add_side(const struct profile *profile, size_t weight, size_t first,
			      size_t end, bool negative, struct query **result)
{
	struct query *query = *result = xcalloc(1, sizeof(*query));

	*query = (struct query){.profile = profile,
				.first_run = first,
				.weight = weight,
				.count = query_count_column(profile, weight),
				.end_slice = UINT64_MAX};
	for (size_t run = first; run < end && !negative; run++)
		TRY(profile_info_add(&query->info, profile_run(profile, run)));
	/* Those describe the samples of the profile's own event. */
	if (weight != profile->weight)
		query->info.period = 0;
	if (query->count != query_count_column(profile, profile->weight))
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

/* `no_event` is why the request's event is none of the profile's, so that it may be a metric. */
static struct error *add_metrics(struct query *query, const struct query_request *request,
				 struct error **no_event)
{
	struct query_request wanted = *request;

	query_each_side(side, query)
		side->measures = measures_make(side);
	wanted.event = *no_event ? request->event : NULL;
	TRY(query_metrics_choose(query, &wanted));
	if (request->colouring)
		query->colouring = query_metrics_find(&query->metrics, request->colouring);
	if (!*no_event)
		return NULL;
	query->ranking = query_metrics_find(&query->metrics, request->event);
	if (query->ranking)
		return NULL;
	vec_each(metric, &query->metrics)
		error_hint(*no_event, "%s, %.80s", (*no_event)->hint, metric->stored->name);
	return take(*no_event);
}

struct error *query_new(const struct profile *profile, const struct query_request *request,
			struct query **result)
{
	const struct query_request all = {0};

	request = request ?: &all;

	const size_t runs = profile->earlier_runs.len + 1;
	const size_t before = request->runs_before;
	scoped(query_freep) struct query *query = NULL;
	const int of_data = request->by_data ? measures_data_event(profile, profile->weight) : -1;
	const size_t usual = of_data < 0 ? profile->weight : (size_t)of_data;
	size_t column = usual;
	scoped(error_freep) struct error *no_event =
		request->event ? find_event(profile, request->event, &column) : NULL;
	const size_t weight = no_event ? usual : column;

	TRY(add_side(profile, weight, before, runs, false, &query));
	if (before) {
		TRY(add_side(profile, weight, 0, before, false, &query->base));
		query->runs = (unsigned int)(runs - before);
		query->base->runs = (unsigned int)before;
		comparison_settle(query);
	} else if (profile->negatives) {
		TRY(add_side(profile, weight, 0, runs, true, &query->base));
	}
	query_each_side(side, query)
		side->verdicts = request->verdicts ?: &query->own_verdicts;
	TRY(add_metrics(query, request, &no_event));
	if (request->filter)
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
	query_metrics_free(&query->metrics);
	free(query->measures.at);
	profile_info_free(&query->info);
	vec_free(&query->module_aliases);
	vec_free(&query->name_aliases);
	vec_free(query);
	free(query->trimmed);
	free(query->own_verdicts);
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
	return column != query->weight && query->measures.at[column].is_event;
}

uint32_t query_alias(const struct query_aliases *aliases, uint32_t before)
{
	vec_each(alias, aliases) {
		if (alias->before == before)
			return alias->after;
	}
	return before;
}
