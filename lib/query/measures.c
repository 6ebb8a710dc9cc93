#include "query/measures.h"

#include "base/clock.h"
#include "base/text.h"
#include "query/query.h"

#include <math.h>

bool column_is_event(const struct profile *profile, size_t column)
{
	const char *name = profile_column_name(profile, column);

	return !text_equal(name, COLUMN_SAMPLES) && !text_after(name, COLUMN_SAMPLES_OF) &&
	       !text_after(name, COLUMN_BASIS) && !text_equal(name, COLUMN_BRANCHES) &&
	       !text_equal(name, COLUMN_MISPREDICTED);
}

int measures_find(const struct profile *profile, const char *name, bool *rival)
{
	int found = -1, best = 0;

	for (size_t i = 0; i < profile->column_count; i++) {
		const int fit = column_is_event(profile, i)
					? event_name_fit(profile_column_name(profile, i), name)
					: 0;

		if (rival && fit && fit >= best)
			*rival = fit == best;
		if (fit > best) {
			found = (int)i;
			best = fit;
		}
	}
	return found;
}

/* Marks the columns in which some sample says which data it touched. */
static void find_data(const struct profile *profile, bool *has_data)
{
	scoped(freep) bool *touches = xcalloc(profile->label_sets.keys.len, sizeof(*touches));
	bool any = false;

	for (uint32_t labels = 0; labels < profile->label_sets.keys.len; labels++)
		any |= touches[labels] = profile_find_label(profile, labels, LABEL_DATA_NAME) ||
					 profile_find_label(profile, labels, LABEL_DATA);
	for (size_t i = 0; any && i < profile->samples.len; i++)
		for (size_t column = 0;
		     touches[profile_sample(profile, i)->labels] && column < profile->column_count;
		     column++)
			has_data[column] |= profile_values(profile, i)[column] != 0;
}

int measures_data_event(const struct profile *profile, size_t preferred)
{
	bool has_data[PROFILE_MAX_COLUMNS] = {0};

	find_data(profile, has_data);
	for (size_t i = 0; !has_data[preferred] && i < profile->column_count; i++)
		if (has_data[i] && column_is_event(profile, i))
			return (int)i;
	return has_data[preferred] ? (int)preferred : -1;
}

/* The columns have the names of the first run, whose modifiers may differ from this side's. */
static const struct profile_event *find_described(const struct query *side, const char *column)
{
	const struct profile_event *same = profile_events_find(&side->info.events, column);

	vec_each(event, &side->info.events)
		if (!same && event_names_alike(event->name, column) &&
		    profile_find_column(side->profile, event->name) < 0)
			return event;
	return same;
}

static int find_basis(const struct profile *profile, const char *name, int lead)
{
	if (!name)
		return -1;
	return lead >= 0 && event_names_alike(name, profile_column_name(profile, (size_t)lead))
		       ? lead
		       : profile_find_column(profile, name);
}

static struct column_measure measure(const struct query *side, size_t column, int lead, double kept)
{
	const struct profile *profile = side->profile;
	const char *name = profile_column_name(profile, column);
	const int own = profile_find_own_count(profile, column);
	const struct profile_event usual = PROFILE_EVENT_USUAL;
	const struct profile_event *described = find_described(side, name);
	const struct profile_event *event = described ?: &usual;
	const double sampled = event->sampled > 0 ? event->sampled : 1;
	/* Formulas have the clocks in milliseconds, as counts do, whoever recorded them. */
	const bool is_clock =
		event_name_fit(name, "cpu-clock") || event_name_fit(name, "task-clock");
	const int count = query_count_column(profile, column);
	const double all = (double)side->totals[column];
	const double samples = count < 0 ? 0 : (double)side->totals[count];
	struct column_measure result = {
		.is_event = true,
		.method =
			described || own >= 0 || (int)column == lead ? event->method : METHOD_READ,
		.reason = event->reason ?: "it was not sampled",
		.count = count,
		.basis = find_basis(profile, event->basis, lead),
		.whole = find_basis(profile, event->whole, lead),
		.covered = event->covered,
		.sampled = sampled,
		.spread = fmax(event->spread, 0),
		.share = event->share,
		.factor = (is_clock ? 1e-6 : event->scale) * fmin(sampled, 1) / event->covered /
			  (side->runs ?: 1),
		.all = all / kept,
		.per_sample = samples > 0 ? all / samples
					  : fmax(event->period, 1) / fmax(event->share, 1e-3),
	};

	if (result.basis < 0 || result.whole < 0)
		result.basis = result.whole = -1;
	if (event->covered <= 0 || (event->basis && result.basis < 0))
		result.method = METHOD_NONE;
	return result;
}

static void find_clock(const struct query *side, struct column_measures *measures)
{
	const struct profile *profile = side->profile;

	for (size_t i = 0; measures->clock < 0 && i < profile->column_count; i++) {
		const struct column_measure *event = &measures->at[i];
		const bool is_time =
			text_equal(profile_text(profile, profile->columns[i].unit), "nanoseconds");
		const double ns = is_time ? 1 : (double)side->info.cpu.covered_ns / event->all;

		if (!event->is_event || event->method == METHOD_NONE ||
		    !(is_time || event_name_fit(profile_column_name(profile, i), "cycles")))
			continue;
		measures->clock = (int)i;
		if (ns > 0)
			measures->seconds = ns / NS_PER_SECOND * fmin(event->sampled, 1) /
					    event->covered / (side->runs ?: 1);
	}
}

struct column_measures measures_make(const struct query *side)
{
	const struct profile *profile = side->profile;
	const double samples = (double)side->info.samples;
	/* A profile may have been saved after a filter. */
	const double kept = samples > 0 ? samples / (samples + (double)side->info.dropped) : 1;
	struct column_measures measures = {xcalloc(profile->column_count + 1, sizeof(*measures.at)),
					   -1, -1, NAN};
	bool has_data[PROFILE_MAX_COLUMNS] = {0};

	find_data(profile, has_data);
	for (size_t i = 0; i < profile->column_count; i++) {
		if (!column_is_event(profile, i))
			continue;
		measures.lead = measures.lead < 0 ? (int)i : measures.lead;
		measures.at[i] = measure(side, i, measures.lead, kept);
		measures.at[i].has_data = has_data[i];
	}
	find_clock(side, &measures);
	return measures;
}
