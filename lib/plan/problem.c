#include "plan/problem.h"

#include <string.h>

void units_free(struct units *units)
{
	vec_each(unit, units)
		vec_free(&unit->events);
	vec_free(units);
}

void problem_clear_units(struct problem *problem)
{
	units_free(&problem->units);
	vec_each(event, &problem->pinned)
		problem->events.at[*event].pinned = false;
	vec_free(&problem->pinned);
}

void problem_free(struct problem *problem)
{
	problem_clear_units(problem);
	vec_free(&problem->events);
	vec_free(&problem->answers);
	intern_free(&problem->asked);
}

struct buckets buckets_copy(const struct buckets *buckets)
{
	struct buckets copy = {0};

	vec_each(bucket, buckets)
		vec_push(&copy, (struct indexes){xmemdup(bucket->at, bucket->len * sizeof(size_t)),
						 bucket->len, bucket->len});
	return copy;
}

static int by_index(const void *a, const void *b)
{
	return COMPARE(*(const size_t *)a, *(const size_t *)b);
}

static int by_first_unit(const void *a, const void *b)
{
	return by_index(((const struct indexes *)a)->at, ((const struct indexes *)b)->at);
}

void buckets_sort(struct buckets *buckets)
{
	vec_each(bucket, buckets)
		vec_sort(bucket, by_index);
	vec_sort(buckets, by_first_unit);
}

void buckets_free(struct buckets *buckets)
{
	vec_each(bucket, buckets)
		vec_free(bucket);
	vec_free(buckets);
}

static bool opens_before(const struct problem *problem, size_t left, size_t right)
{
	const struct problem_event *a = &problem->events.at[left], *b = &problem->events.at[right];

	if (a->demand.role != b->demand.role)
		return a->demand.role < b->demand.role;
	return a->grouped != b->grouped ? a->grouped : left < right;
}

void lineup_copy(struct lineup *to, const struct lineup *from)
{
	to->len = from->len;
	memcpy(to->at, from->at, from->len * sizeof(*from->at));
}

bool lineup_add(struct lineup *lineup, const struct problem *problem, size_t event)
{
	size_t place = lineup->len;

	while (place && opens_before(problem, event, lineup->at[place - 1]))
		place--;
	if (place && lineup->at[place - 1] == event)
		return true;
	if (lineup->len == PROBLEM_WIDTH)
		return false;
	for (size_t i = lineup->len++; i > place; i--)
		lineup->at[i] = lineup->at[i - 1];
	lineup->at[place] = event;
	return true;
}

bool lineup_add_all(struct lineup *lineup, const struct problem *problem,
		    const struct indexes *events)
{
	vec_each(event, events)
		if (!lineup_add(lineup, problem, *event))
			return false;
	return true;
}

bool lineup_of(struct lineup *lineup, const struct problem *problem, const struct indexes *units)
{
	lineup->len = 0;
	if (!lineup_add_all(lineup, problem, &problem->pinned))
		return false;
	vec_each(unit, units)
		if (!lineup_add_all(lineup, problem, &problem->units.at[*unit].events))
			return false;
	return true;
}

/* Preferences change no verdict, so the search for a packing does not pay for them. */
static bool seat_lineup(const struct problem *problem, const struct lineup *lineup, bool prefer,
			struct seating *seating)
{
	const struct demand *demands[RULES_COUNTERS];

	if (lineup->len > RULES_COUNTERS)
		return false;
	for (size_t i = 0; i < lineup->len; i++)
		demands[i] = &problem->events.at[lineup->at[i]].demand;
	if (!rules_seat(problem->rules, demands, lineup->len, seating))
		return false;
	if (prefer)
		rules_prefer(problem->rules, demands, lineup->len, seating);
	return true;
}

bool problem_seat(const struct problem *problem, const struct lineup *lineup,
		  struct seating *seating)
{
	return seat_lineup(problem, lineup, true, seating);
}

static bool ask_once(struct problem *problem, const struct lineup *lineup)
{
	uint64_t key[PROBLEM_WIDTH];

	/* Kinds and indexes are kept apart by the lowest bit. */
	for (size_t i = 0; i < lineup->len; i++) {
		const uint64_t kind = problem->events.at[lineup->at[i]].kind;

		key[i] = kind ? kind << 1 | 1 : lineup->at[i] << 1;
	}

	const size_t number = intern_add(&problem->asked, key, lineup->len * sizeof(*key));

	if (number == problem->answers.len)
		vec_push(&problem->answers, problem->ask(problem->context, lineup));
	return problem->answers.at[number];
}

bool problem_allows(struct problem *problem, const struct lineup *lineup)
{
	struct seating seating;

	problem->questions++;
	if (!lineup->len)
		return true;
	if (problem->rules && !seat_lineup(problem, lineup, false, &seating))
		return false;
	return !problem->ask || ask_once(problem, lineup);
}

bool problem_fits(struct problem *problem, const struct indexes *units)
{
	struct lineup lineup;
	bool possible = lineup_of(&lineup, problem, units);

	vec_each(unit, units)
		if (units->len > 1 && problem->units.at[*unit].exclusive)
			possible = false;
	if (possible)
		return problem_allows(problem, &lineup);
	problem->questions++;
	return false;
}

bool problem_place(struct problem *problem, struct indexes *bucket, size_t unit)
{
	vec_push(bucket, unit);
	if (problem_fits(problem, bucket))
		return true;
	bucket->len--;
	return false;
}
