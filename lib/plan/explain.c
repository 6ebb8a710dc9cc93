#include "plan/explain.h"

#include <string.h>

/* How much to explain depends on what a question costs. */
struct explain_limits {
	size_t paired; /* events, for every pair to be tried */
	size_t listed; /* conflicts, among more events than that */
};

static const struct explain_limits by_rules = {128, 2000}, by_asking = {48, 256};

void conflict_free(struct conflict *conflict)
{
	vec_free(&conflict->events);
	free(conflict->resource);
}

void conflicts_free(struct conflicts *conflicts)
{
	vec_each(conflict, conflicts)
		conflict_free(conflict);
	vec_free(conflicts);
}

static char *blame(const struct problem *problem, const struct lineup *lineup)
{
	struct seating seating;

	if (problem->rules && !problem_seat(problem, lineup, &seating)) {
		const struct demand *demands[PROBLEM_WIDTH];

		for (size_t i = 0; i < lineup->len; i++)
			demands[i] = &problem->events.at[lineup->at[i]].demand;
		return rules_blame(problem->rules, demands, lineup->len);
	}
	if (lineup->len <= 2)
		return xstrdup("a resource that the kernel does not name");
	return xasprintf("%zu events, room for %zu", lineup->len, lineup->len - 1);
}

static struct conflict conflict_of(const struct lineup *lineup, char *resource)
{
	struct conflict conflict = {.resource = resource};

	for (size_t i = 0; i < lineup->len; i++) {
		size_t *slot = vec_push(&conflict.events, lineup->at[i]);

		for (; slot > conflict.events.at && slot[-1] > lineup->at[i]; slot--)
			slot[0] = slot[-1];
		*slot = lineup->at[i];
	}
	return conflict;
}

static bool pair_conflicts(struct problem *problem, size_t a, size_t b, struct lineup *pair)
{
	pair->len = 0;
	lineup_add(pair, problem, a);
	lineup_add(pair, problem, b);
	return !problem_allows(problem, pair);
}

/* Narrows a refused lineup to a pair if it has one, or else drops all that it can do without. */
static void narrow(struct problem *problem, struct lineup *lineup)
{
	struct lineup fewer;

	for (size_t i = 1; i < lineup->len && i < by_asking.paired; i++) {
		for (size_t j = 0; j < i; j++) {
			if (pair_conflicts(problem, lineup->at[j], lineup->at[i], &fewer)) {
				*lineup = fewer;
				return;
			}
		}
	}
	for (size_t i = lineup->len; i--;) {
		fewer = *lineup;
		memmove(fewer.at + i, fewer.at + i + 1, (--fewer.len - i) * sizeof(size_t));
		if (!problem_allows(problem, &fewer))
			*lineup = fewer;
	}
}

struct conflict explain_lineup(struct problem *problem, struct lineup *lineup)
{
	narrow(problem, lineup);
	return conflict_of(lineup, blame(problem, lineup));
}

static struct conflict explain_refusal(struct problem *problem, const struct indexes *units)
{
	struct lineup lineup;

	lineup_of(&lineup, problem, units);
	if (!problem_allows(problem, &lineup))
		return explain_lineup(problem, &lineup);

	/* What is left is the e modifier: an event of such a unit, and one of any other. */
	size_t exclusive = 0;

	while (exclusive + 1 < units->len && !problem->units.at[units->at[exclusive]].exclusive)
		exclusive++;
	lineup.len = 0;
	lineup_add(&lineup, problem, problem->units.at[units->at[exclusive]].events.at[0]);
	lineup_add(&lineup, problem,
		   problem->units.at[units->at[exclusive ? 0 : units->len - 1]].events.at[0]);
	return conflict_of(&lineup, xstrdup("exclusive use of the PMU"));
}

static void add_once(struct conflicts *conflicts, struct intern *seen, struct conflict conflict)
{
	const size_t size = conflict.events.len * sizeof(size_t);

	if (intern_add(seen, conflict.events.at, size) == conflicts->len)
		vec_push(conflicts, conflict);
	else
		conflict_free(&conflict);
}

static void add_pairs(struct problem *problem, const struct buckets *buckets,
		      struct conflicts *conflicts, struct intern *seen)
{
	scoped(freep) size_t *home = xcalloc(problem->events.len, sizeof(*home));
	struct lineup pair;

	for (size_t i = 0; i < buckets->len; i++)
		vec_each(unit, &buckets->at[i])
			vec_each(event, &problem->units.at[*unit].events)
				home[*event] = i + 1;
	for (size_t a = 0; a < problem->events.len; a++)
		for (size_t b = a + 1; home[a] && b < problem->events.len; b++)
			if (home[b] && home[a] != home[b] && pair_conflicts(problem, a, b, &pair))
				add_once(conflicts, seen,
					 conflict_of(&pair, blame(problem, &pair)));
}

void explain_buckets(struct problem *problem, const struct buckets *buckets,
		     struct conflicts *conflicts)
{
	scoped(intern_free) struct intern seen = {0};
	scoped(indexes_free) struct indexes crowd = {0};
	const struct explain_limits *limits = problem->ask ? &by_asking : &by_rules;

	conflicts->all_pairs = buckets->len < 2 || problem->events.len <= limits->paired;
	if (buckets->len > 1 && conflicts->all_pairs)
		add_pairs(problem, buckets, conflicts, &seen);
	for (size_t i = 1; i < buckets->len; i++) {
		crowd.len = 0;
		vec_each(unit, &buckets->at[i - 1])
			vec_push(&crowd, *unit);
		vec_each(unit, &buckets->at[i]) {
			if (!conflicts->all_pairs && conflicts->len >= limits->listed)
				return;
			vec_push(&crowd, *unit);
			if (problem_fits(problem, &crowd))
				continue;
			add_once(conflicts, &seen, explain_refusal(problem, &crowd));
			crowd.len--;
		}
	}
}
