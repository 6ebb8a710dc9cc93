/*
 * Finds where the mix of functions changes. Naming the leader of each step would not do: two
 * functions with half the samples each would seem to take turns. So each stretch of steps has a
 * cost, which is low if one fixed mix explains its samples well, and a fee for being a stretch of
 * its own. The cheapest way to cut up the run is taken, and neighbours with one leader are joined.
 */
#include "query/activity.h"

#include <math.h>
#include <sys/param.h>

enum {
	MOST_STEPS = 200,
	BUSY_FRACTION = 10, /* a step is busy if code ran for one part in this many of it */
	/* The kinds of sample: each of the hottest functions, all others, and steps with none. */
	FUNCTIONS = 30,
	OTHERS = FUNCTIONS,
	IDLE,
	KINDS
};

struct phase_search {
	struct activity_steps steps;
	uint32_t names[KINDS];
	double samples, sample_weight;
	uint64_t running[MOST_STEPS];
	uint64_t before[MOST_STEPS + 1][KINDS];   /* the weight in all earlier steps */
	double costs[MOST_STEPS][MOST_STEPS + 1]; /* of the steps from one to just before another */
};

static size_t kind_of(const struct phase_search *search, const struct profile *profile,
		      const struct profile_sample *sample, bool inlined)
{
	const struct profile_location *leaf = profile_location(profile, sample->locations[0]);
	const uint32_t name =
		profile_function(profile, leaf->lines[inlined ? 0 : leaf->count - 1].function)
			->name;
	size_t kind = 0;

	while (kind < OTHERS && search->names[kind] != name)
		kind++;
	return kind;
}

/* Those that ran come first, so that the waits can be left out of the steps that were busy. */
static void add_samples(struct phase_search *search, const struct query *query, bool inlined,
			bool waits)
{
	const struct timeline *timeline = &query->profile->samples.timeline;

	vec_each(sample, query) {
		if (activity_is_wait(query->profile, sample->key) != waits)
			continue;

		const size_t kind = kind_of(search, query->profile, sample->key, inlined);

		query_each_time(entry, query, sample) {
			const size_t step = activity_step(search->steps, timeline, entry);
			const uint64_t weight = entry->values[query->weight];

			if (!waits)
				search->running[step] += weight;
			if (!waits || search->running[step] < search->steps.step_ns / BUSY_FRACTION)
				search->before[step + 1][kind] += weight;
		}
	}
}

static void add_up(struct phase_search *search, const struct query *query, bool inlined)
{
	const struct breakdown_sum all = breakdown_summarize(query).now.self;
	scoped(breakdown_free) struct breakdown rows = breakdown_make(query, BY_FUNCTION, inlined);

	search->samples = (double)MAX(all.samples, 2);
	search->sample_weight = (double)all.weight / search->samples;
	for (size_t i = 0; i < MIN(rows.len, FUNCTIONS); i++)
		search->names[i] = rows.at[i].key.name;
	add_samples(search, query, inlined, false);
	add_samples(search, query, inlined, true);
	for (size_t step = 1; step <= search->steps.count; step++) {
		uint64_t *weights = search->before[step];
		bool idle = true;

		for (size_t kind = 0; kind < IDLE; kind++)
			idle &= !weights[kind];
		weights[IDLE] = idle ? all.weight / search->steps.count + 1 : 0;
		for (size_t kind = 0; kind < KINDS; kind++)
			weights[kind] += search->before[step - 1][kind];
	}
}

static uint64_t weight_of(const struct phase_search *search, size_t from, size_t to, size_t kind)
{
	return search->before[to][kind] - search->before[from][kind];
}

/* The Bayesian information criterion, halved: the samples' entropy, and a price for each share. */
static double cost_of(const struct phase_search *search, size_t from, size_t to)
{
	const double price = log(search->samples) / 2;
	double total = 0;
	double cost = 0;

	for (size_t kind = 0; kind < KINDS; kind++) {
		const double count =
			(double)weight_of(search, from, to, kind) / search->sample_weight;

		total += count;
		cost += count > 0 ? price - count * log(count) : 0;
	}
	return cost + total * log(total);
}

static struct activity_phase describe(const struct phase_search *search, size_t from, size_t to)
{
	struct activity_phase phase = {.from_ns = activity_time(search->steps, from),
				       .to_ns = activity_time(search->steps, to)};
	size_t leader = 0;

	for (size_t kind = 0; kind < IDLE; kind++) {
		phase.weight += weight_of(search, from, to, kind);
		if (kind != OTHERS &&
		    weight_of(search, from, to, kind) > weight_of(search, from, to, leader))
			leader = kind;
	}
	if (phase.weight > weight_of(search, from, to, IDLE) / 10) {
		phase.leader = search->names[leader];
		phase.leader_weight = weight_of(search, from, to, leader);
	}
	return phase;
}

/* False if that fee gives too many phases. */
static bool cut_up(const struct phase_search *search, double fee, struct activity_phases *phases)
{
	const size_t count = search->steps.count;
	double least[MOST_STEPS + 1] = {0}; /* the cost of all steps from this one on */
	size_t ends[MOST_STEPS] = {0};

	for (size_t from = count; from--;) {
		for (size_t to = count; to > from; to--) {
			const double cost = search->costs[from][to] + fee + least[to];

			if (to == count || cost < least[from]) {
				least[from] = cost;
				ends[from] = to;
			}
		}
	}
	phases->count = 0;
	for (size_t from = 0, start = 0; from < count; from = ends[from]) {
		const uint32_t leader = describe(search, from, ends[from]).leader;

		if (!from || leader != phases->at[phases->count - 1].leader) {
			if (phases->count++ == ACTIVITY_MAX_PHASES)
				return false;
			start = from;
		}
		phases->at[phases->count - 1] = describe(search, start, ends[from]);
	}
	return true;
}

struct activity_phases activity_phases(const struct query *query, bool inlined)
{
	scoped(freep) struct phase_search *search = xcalloc(1, sizeof(*search));
	struct activity_phases phases = {0};

	search->steps = activity_divide(query, MOST_STEPS);
	add_up(search, query, inlined);
	for (size_t from = 0; from < search->steps.count; from++) {
		for (size_t to = from + 1; to <= search->steps.count; to++)
			search->costs[from][to] = cost_of(search, from, to);
	}

	double fee = 2 * log(search->samples);

	while (!cut_up(search, fee, &phases))
		fee *= 1.25;
	return phases;
}
