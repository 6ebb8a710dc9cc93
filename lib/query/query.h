/*
 * Questions about a profile, which they never change. A query chooses some of its samples, and the
 * event that they are weighed by. The other files here sum those samples: into rows by any list of
 * keys (breakdown.h), into stacks (stacks.h), over time (activity.h) or by instruction.
 *
 * A comparison is two queries of one profile, each over its own runs. The one for "after" holds the
 * one for "before" as its `base`.
 */
#pragma once

#include "profile/profile.h"
#include "query/filter.h"
#include "query/measures.h"
#include "query/metrics.h"

struct idle_verdict;

struct query_request {
	const struct filter *filter; /* or NULL */
	const char *event;           /* or a metric; or NULL for the profile's own choice */
	size_t runs_before;          /* if not 0, compare the profile's first runs with the rest */
	const struct metric_choice *metrics; /* to show beside the profile's own, or NULL */
	const char *colouring;               /* one more of them, or NULL */
	bool by_data; /* with no `event`, take one whose samples say which data they touched */
	/*
	 * NULL, or where the queries of one profile share idle_judge()'s work. The caller frees it.
	 */
	struct idle_verdict **verdicts;
};

struct query_sample {
	const struct profile_sample *key;
	const uint64_t *values; /* the part of them that was chosen */
};

/* A program that has another name before than after. Both are texts, or both modules. */
struct query_alias {
	uint32_t before, after;
};

struct query_aliases {
	VEC(struct query_alias);
};

/* Its members are only for reading. */
struct query {
	VEC(struct query_sample);
	const struct profile *profile;
	struct profile_info info; /* of its runs together, and of its filter */
	size_t first_run;
	unsigned int runs; /* 0 unless it is a side of a comparison of runs */
	size_t weight;     /* the column that percentages are of */
	int count;         /* the column that counts that event's samples, or -1 */
	uint64_t totals[PROFILE_MAX_COLUMNS];
	uint64_t first_slice, end_slice; /* of the timeline */
	uint64_t *trimmed; /* the samples' values in those slices; NULL if all are chosen */
	bool timed; /* before the filter, the timeline had all of its samples, if there were any */

	struct column_measures measures;
	struct query_metrics metrics;                   /* they serve the base too */
	const struct query_metric *ranking, *colouring; /* those that the request names, or NULL */

	/*
	 * idle_judge() keeps its result in `*verdicts`, which is the request's or `own_verdicts`.
	 */
	struct idle_verdict **verdicts, *own_verdicts;

	struct query *base; /* or NULL */
	char *unlike; /* the first way in which the sides' totals cannot be compared, or NULL */
	struct query_aliases module_aliases, name_aliases;
};

/* The column that counts an event's samples, or -1. One that was only read shares another's. */
int query_count_column(const struct profile *profile, size_t weight);

/*
 * The profile must outlive it. One that has negative samples is a comparison by itself: what went
 * down is "before". `request` may be NULL.
 */
struct error *query_new(const struct profile *profile, const struct query_request *request,
			struct query **result);
void query_freep(struct query **pointer);

/* Loops over the query, and then over its base if it has one. */
#define query_each_side(side, query) \
	for (__typeof__(*(query)) *side = (query); side; (side) = (side)->base)

/* The sample's track in the profile's timeline. */
static inline size_t query_track(const struct query *query, const struct query_sample *sample)
{
	return (size_t)(sample->key - query->profile->samples.at);
}

/* A sample's waits. If --time has chosen a part of the run, their number is unknown. */
static inline struct sample_waits query_waits(const struct query *query,
					      const struct query_sample *sample)
{
	return sample->key->cause && !query->trimmed
		       ? sample_table_waits(&query->profile->samples, query_track(query, sample))
		       : (struct sample_waits){.count = UINT64_MAX};
}

/* Loops with `entry` pointing at each of the timeline's entries that were chosen of a sample. */
#define query_each_time(entry, query, sample) \
	timeline_between(entry, &(query)->profile->samples.timeline, query_track(query, sample), \
			 query_time_index(query, sample, (query)->first_slice), \
			 query_time_index(query, sample, (query)->end_slice))

size_t query_time_index(const struct query *query, const struct query_sample *sample,
			uint64_t slice);

/* Whether there are samples, and the timeline has all of them. */
bool query_has_timeline(const struct query *query);

/* Fails if there are samples but no such timeline, for which `option` is to blame. */
struct error *query_need_timeline(const struct query *query, const char *option);

/* The name and the unit of the event that it is weighed by. */
const char *query_event(const struct query *query);
const char *query_unit(const struct query *query);
bool query_weighs_time(const struct query *query);

/* Whether the column is a further event, beside that one. */
bool query_is_extra(const struct query *query, size_t column);

uint32_t query_alias(const struct query_aliases *aliases, uint32_t before);

/* Each has a value for each column. */
static inline void query_add_values(const struct query *query, uint64_t *sums,
				    const uint64_t *values)
{
	for (size_t i = 0; i < query->profile->column_count; i++)
		sums[i] += values[i];
}

static inline uint64_t query_weight(const struct query *query)
{
	return query->totals[query->weight];
}

/* The sides of a comparison may have different numbers of runs, so their means are compared. */
static inline double query_per_run(const struct query *side, uint64_t amount)
{
	return (double)amount / (side && side->runs ? side->runs : 1);
}

static inline uint64_t query_whole_per_run(const struct query *side, uint64_t amount)
{
	const unsigned int runs = side && side->runs ? side->runs : 1;

	return (amount + runs / 2) / runs;
}

static inline double query_change(const struct query *query, uint64_t before, uint64_t after)
{
	return query_per_run(query, after) - query_per_run(query->base, before);
}

static inline double percent_of(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}
