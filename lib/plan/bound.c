/* Lower bounds by counting: each argument holds alone, so the largest does. */
#include "base/vec.h"
#include "plan/rules.h"

struct demand_list {
	const struct demand **at;
	size_t len;
};

/* How many events can use these counters and no others. */
struct load {
	uint32_t counters;
	size_t events;
};

struct loads {
	VEC(struct load);
};

static size_t larger(size_t a, size_t b)
{
	return a > b ? a : b;
}

static void add_load(struct loads *loads, uint32_t counters, size_t events)
{
	vec_each(load, loads) {
		if (load->counters == counters) {
			load->events += events;
			return;
		}
	}
	vec_push(loads, (struct load){counters, events});
}

static size_t bound_within(const struct loads *loads, uint32_t counters)
{
	const size_t width = larger((size_t)__builtin_popcount(counters), 1);
	size_t events = 0;

	vec_each(load, loads)
		if (!(load->counters & ~counters))
			events += load->events;
	return (events + width - 1) / width;
}

/* Events confined to a set of counters need a bucket for each time that they fill it. */
static size_t bound_by_counters(struct demand_list events, struct load extra, uint32_t usable)
{
	struct loads loads = {0};
	uint32_t all = 0;

	add_load(&loads, extra.counters, extra.events);
	for (size_t i = 0; i < events.len; i++) {
		const uint32_t counters = rules_reach(events.at[i]) & usable;

		add_load(&loads, counters, 1 + events.at[i]->extra_counters);
		all |= counters;
	}

	size_t bound = bound_within(&loads, all);

	vec_each(a, &loads)
		vec_each(b, &loads)
			bound = larger(bound, bound_within(&loads, a->counters | b->counters));
	vec_free(&loads);
	return bound;
}

static size_t bound_by_keys(struct demand_list events)
{
	size_t holders[32] = {0}, bound = 0;

	for (size_t i = 0; i < events.len; i++) {
		uint32_t keys = UINT32_MAX;

		for (size_t j = 0; j < events.at[i]->count; j++)
			keys &= events.at[i]->encodings[j].keys;
		for (; keys; keys &= keys - 1)
			bound = larger(bound, ++holders[__builtin_ctz(keys)]);
	}
	return bound;
}

/* The value that an event gives a field however it is encoded, or 0. */
static uint32_t fixed_value(const struct demand *demand, size_t field)
{
	const uint32_t value = demand->encodings[0].fields[field];

	for (size_t i = 1; i < demand->count; i++)
		if (demand->encodings[i].fields[field] != value)
			return 0;
	return value;
}

static int by_value_then_role(const void *left, const void *right, void *field)
{
	const struct demand *a = *(const struct demand *const *)left;
	const struct demand *b = *(const struct demand *const *)right;

	return COMPARE(fixed_value(a, *(size_t *)field), fixed_value(b, *(size_t *)field))
		       ?: COMPARE(a->role, b->role);
}

/* Each bucket that holds a dependant holds a companion: these events' own, or an added one. */
static size_t companions_lacking(const struct rules *rules, struct demand_list agreeing)
{
	size_t roles[ROLE_PLAIN + 1] = {0};

	for (size_t i = 0; i < agreeing.len; i++)
		roles[agreeing.at[i]->role]++;

	const size_t brought = roles[ROLE_COMPANION];
	const struct demand_list dependants = {agreeing.at + brought, roles[ROLE_DEPENDANT]};
	const size_t needed =
		bound_by_counters(dependants, (struct load){0}, ~(1U << rules->companion_counter));

	return larger(needed, brought) - brought;
}

/* Events that disagree never share a bucket, so the bounds for each value add up. */
static size_t bound_by_field(const struct rules *rules, struct demand_list events, size_t field,
			     struct load *companions)
{
	size_t bound = 0;

	qsort_r(events.at, events.len, sizeof(*events.at), by_value_then_role, &field);
	for (size_t start = 0, end = 0; start < events.len; start = end) {
		const uint32_t value = fixed_value(events.at[start], field);

		while (end < events.len && fixed_value(events.at[end], field) == value)
			end++;
		if (!value)
			continue;

		const struct demand_list agreeing = {events.at + start, end - start};
		struct load added = {companions->counters, 0};

		if (field == rules->companion_field)
			added.events = companions_lacking(rules, agreeing);
		companions->events += added.events;
		bound += larger(bound_by_counters(agreeing, added, UINT32_MAX),
				bound_by_keys(agreeing));
	}
	return bound;
}

size_t rules_bound(const struct rules *rules, const struct demand **demands, size_t count)
{
	const struct demand_list events = {demands, count};
	struct load companions = {1U << rules->companion_counter, 0};
	size_t bound = bound_by_keys(events);

	if (rules->pool)
		bound = larger(bound, (rules_pooled_values(demands, count) + rules->pool_size - 1) /
					      rules->pool_size);
	for (size_t field = 0; count && field < RULES_FIELDS; field++)
		if (rules->fields[field])
			bound = larger(bound, bound_by_field(rules, events, field, &companions));
	return larger(bound, bound_by_counters(events, companions, UINT32_MAX));
}
