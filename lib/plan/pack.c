/* First fit with the hardest units first; then repacking, and an exact search, if that misses. */
#include "plan/pack.h"

#include "plan/shrink.h"

#include <string.h>

enum {
	SEARCH_UNITS = 200, /* more than these are beyond an exact search */
	FEW_UNITS = 12,     /* and these are so few that it needs no head start */
	REPACKINGS = 24,
};

struct pack_item {
	size_t unit;
	size_t class;      /* items of one class are interchangeable */
	size_t population; /* of the class */
	size_t difficulty;
	const struct problem_event *first;
};

struct packer {
	struct problem *problem;
	struct effort effort;
	struct pack_item *items; /* hardest first */
	size_t count;
	size_t bound;
	struct buckets *best;

	struct buckets partial; /* of the exact search */
	size_t deadline;
};

static size_t difficulty_of(const struct problem *problem, const struct unit *unit)
{
	size_t difficulty = 0;

	if (!problem->rules)
		return unit->events.len;
	vec_each(event, &unit->events) {
		const struct demand *demand = &problem->events.at[*event].demand;
		const size_t choices = (size_t)__builtin_popcount(rules_counters(demand));

		difficulty += (demand->role == ROLE_PLAIN ? 1024U : 1536U) - choices;
	}
	return difficulty;
}

/* Two units are alike if they differ only in like events that no other unit has. */
static size_t class_of(const struct problem *problem, size_t index, const size_t *uses,
		       struct intern *classes)
{
	const struct unit *unit = &problem->units.at[index];
	scoped(freep) struct likeness {
		struct demand demand;
		uint64_t kind;
		size_t event; /* plus 1, if it is like no other */
	} *key = xcalloc(unit->events.len, sizeof(*key));

	for (size_t i = 0; i < unit->events.len; i++) {
		const struct problem_event *event = &problem->events.at[unit->events.at[i]];

		if (uses[unit->events.at[i]] > 1 ||
		    (problem->ask && (event->grouped || !event->kind)))
			key[i].event = unit->events.at[i] + 1;
		else if (problem->ask)
			key[i].kind = event->kind;
		else
			memcpy(&key[i].demand, &event->demand, sizeof(event->demand));
	}
	return unit->exclusive ? intern_add(classes, &index, sizeof(index))
			       : intern_add(classes, key, unit->events.len * sizeof(*key));
}

/* How many units have each event. The caller frees the array. */
static size_t *count_uses(const struct problem *problem)
{
	size_t *uses = xcalloc(problem->events.len, sizeof(*uses));

	vec_each(unit, &problem->units)
		vec_each(event, &unit->events)
			uses[*event]++;
	return uses;
}

/* Those that agree stay together, with dependants ahead so that companions join them. */
static int hardest_first(const void *left, const void *right)
{
	const struct pack_item *a = left, *b = right;
	const struct encoding *first = a->first->demand.encodings;
	const struct encoding *second = b->first->demand.encodings;
	int order = COMPARE(b->difficulty, a->difficulty);

	for (size_t field = RULES_FIELDS; field-- && !order;)
		order = COMPARE(second->fields[field], first->fields[field]);
	return order ?: COMPARE(b->first->demand.role, a->first->demand.role) ?: COMPARE(a->class, b->class) ?: COMPARE(a->unit, b->unit);
}

static struct pack_item *make_items(const struct problem *problem)
{
	const size_t count = problem->units.len;
	scoped(intern_free) struct intern classes = {0};
	scoped(freep) size_t *populations = xcalloc(count, sizeof(*populations));
	scoped(freep) size_t *uses = count_uses(problem);
	struct pack_item *items = xcalloc(count, sizeof(*items));

	for (size_t i = 0; i < count; i++) {
		const struct unit *unit = &problem->units.at[i];

		items[i] = (struct pack_item){
			.unit = i,
			.class = class_of(problem, i, uses, &classes),
			.difficulty = difficulty_of(problem, unit),
			.first = &problem->events.at[unit->events.at[0]],
		};
		populations[items[i].class]++;
	}
	for (size_t i = 0; i < count; i++)
		items[i].population = populations[items[i].class];
	qsort(items, count, sizeof(*items), hardest_first);
	return items;
}

static void open_bucket(struct buckets *buckets, size_t unit)
{
	struct indexes *bucket = vec_push(buckets, (struct indexes){0});

	vec_push(bucket, unit);
}

/* The counters that are surely taken. They rule out most buckets without a question. */
static uint32_t spent_counters(const struct problem *problem, const struct indexes *bucket)
{
	uint32_t fixed = 0, all = 0;
	struct lineup lineup;

	lineup_of(&lineup, problem, bucket);
	for (size_t i = 0; i < lineup.len; i++) {
		const uint32_t counters = rules_counters(&problem->events.at[lineup.at[i]].demand);

		fixed |= counters & (counters - 1) ? 0 : counters;
		all |= counters;
	}
	return (size_t)__builtin_popcount(all) == lineup.len ? all : fixed;
}

/*
 * A bucket that has refused a class always will, so each class resumes where it left off. Once the
 * common effort is spent, a class looks back only as far as its own units pay for.
 */
static struct buckets first_fit(const struct packer *packer, const struct pack_item *items)
{
	struct problem *problem = packer->problem;
	scoped(freep) size_t *resume = xcalloc(packer->count, sizeof(*resume));
	scoped(freep) uint32_t *spent = xcalloc(packer->count, sizeof(*spent));
	const size_t deadline = problem->questions + packer->effort.search;
	struct buckets buckets = {0};

	for (const struct pack_item *item = items; item < items + packer->count; item++) {
		const size_t reach = item->population * packer->effort.per_unit;
		/* A group's event may be in the bucket already, and so need no counter. */
		const uint32_t wanted = problem->rules && !item->first->grouped
						? rules_counters(&item->first->demand)
						: UINT32_MAX;
		size_t next = resume[item->class];

		if (problem->questions > deadline && next + reach < buckets.len)
			next = buckets.len - reach;
		while (next < buckets.len &&
		       (!(wanted & ~spent[next]) ||
			!problem_place(problem, &buckets.at[next], item->unit)))
			next++;
		if (next == buckets.len)
			open_bucket(&buckets, item->unit);
		spent[next] = spent_counters(problem, &buckets.at[next]);
		resume[item->class] = next;
	}
	return buckets;
}

static void keep_if_better(struct packer *packer, const struct buckets *candidate)
{
	if (candidate->len >= packer->best->len)
		return;
	buckets_free(packer->best);
	*packer->best = buckets_copy(candidate);
}

/* First fit over whole buckets, in any order, needs no more of them and often needs fewer. */
static void repack(struct packer *packer)
{
	const size_t deadline = packer->problem->questions + packer->effort.search;
	scoped(freep) struct pack_item *by_unit = xcalloc(packer->count, sizeof(*by_unit));
	scoped(freep) struct pack_item *order = xcalloc(packer->count, sizeof(*order));
	scoped(buckets_free) struct buckets latest = buckets_copy(packer->best);
	unsigned short seed[3] = {0};

	for (size_t i = 0; i < packer->count; i++)
		by_unit[packer->items[i].unit] = packer->items[i];
	for (size_t pass = 0; pass < REPACKINGS; pass++) {
		size_t count = 0;

		if (packer->best->len == packer->bound || packer->problem->questions > deadline)
			return;
		/* Even passes reverse the buckets; odd ones shuffle them. */
		while (latest.len) {
			const size_t pick =
				pass % 2 ? (size_t)nrand48(seed) % latest.len : latest.len - 1;

			vec_each(unit, &latest.at[pick])
				order[count++] = by_unit[*unit];
			free(latest.at[pick].at);
			latest.at[pick] = latest.at[--latest.len];
		}
		buckets_free(&latest);
		latest = first_fit(packer, order);
		keep_if_better(packer, &latest);
	}
}

static bool units_overlap(const struct problem *problem)
{
	scoped(freep) size_t *uses = count_uses(problem);

	for (size_t i = 0; i < problem->events.len; i++)
		if (uses[i] > 1)
			return true;
	return false;
}

static void search_locally(struct packer *packer)
{
	const size_t deadline = packer->problem->questions + packer->effort.search;

	while (packer->best->len > packer->bound &&
	       shrink(packer->problem, &(struct unit_families){0}, packer->best->len - 1, deadline,
		      packer->best))
		;
}

/*
 * Tries each bucket for an item and all that follow; false if it ran out of effort. Items of one
 * class take buckets in order, from `previous`, since swapping them changes nothing.
 */
static bool search(struct packer *packer, size_t depth, size_t previous)
{
	struct buckets *partial = &packer->partial;

	if (depth == packer->count) {
		keep_if_better(packer, partial);
		return true;
	}

	const struct pack_item *item = &packer->items[depth];
	bool finished = true;

	for (size_t i = depth && item[-1].class == item->class ? previous : 0;
	     finished && i <= partial->len; i++) {
		const bool fresh = i == partial->len;

		if (partial->len + fresh >= packer->best->len || packer->best->len == packer->bound)
			break;
		if (packer->problem->questions > packer->deadline)
			return false;
		if (fresh)
			open_bucket(partial, item->unit);
		else if (!problem_place(packer->problem, &partial->at[i], item->unit))
			continue;
		finished = search(packer, depth + 1, i);
		partial->at[i].len--;
		if (fresh)
			free(partial->at[--partial->len].at);
	}
	return finished;
}

struct demands {
	VEC(const struct demand *);
};

/*
 * The fewest buckets that must hold an event, since its units' other events have to be beside it.
 * Nine ratios to one event on four counters need that event in three buckets, for example.
 */
static size_t fewest_copies(const struct problem *problem, size_t event)
{
	scoped(freep) bool *seen = xcalloc(problem->events.len, sizeof(*seen));
	struct demands company = {0};
	size_t copies = 0, needed = 1;

	seen[event] = true;
	vec_each(unit, &problem->units) {
		if (!indexes_have(&unit->events, event))
			continue;
		vec_each(other, &unit->events) {
			if (!seen[*other])
				vec_push(&company, &problem->events.at[*other].demand);
			seen[*other] = true;
		}
	}
	while (copies < needed && needed <= problem->units.len) {
		for (; copies < needed; copies++)
			vec_push(&company, &problem->events.at[event].demand);
		needed = rules_bound(problem->rules, company.at, company.len);
	}
	vec_free(&company);
	return copies;
}

static size_t bound_by_rules(const struct problem *problem)
{
	scoped(freep) size_t *uses = count_uses(problem);
	struct demands demands = {0};

	for (size_t i = 0; i < problem->events.len; i++)
		for (size_t n = uses[i] > 1 ? fewest_copies(problem, i) : uses[i]; n; n--)
			vec_push(&demands, &problem->events.at[i].demand);

	const size_t bound = rules_bound(problem->rules, demands.at, demands.len);

	vec_free(&demands);
	return bound;
}

/* Units that all refuse one another need a bucket each. Later buckets hold the likeliest. */
static size_t bound_by_clique(const struct packer *packer)
{
	const size_t deadline = packer->problem->questions + packer->effort.search;
	scoped(indexes_free) struct indexes clique = {0};

	for (size_t i = packer->best->len; i-- && packer->problem->questions < deadline;) {
		vec_each(unit, &packer->best->at[i]) {
			size_t refusals = 0;

			while (refusals < clique.len &&
			       !problem_fits(packer->problem,
					     &(struct indexes){
						     (size_t[]){clique.at[refusals], *unit}, 2, 2}))
				refusals++;
			if (refusals == clique.len) {
				vec_push(&clique, *unit);
				break;
			}
		}
	}
	return clique.len;
}

static void raise_bound(struct packer *packer, size_t bound)
{
	/* A kernel's answers can change between questions, so that a bound overshoots. */
	if (bound > packer->bound)
		packer->bound = bound < packer->best->len ? bound : packer->best->len;
}

/* The usual case, settled by one question. */
static bool pack_in_one(struct problem *problem, struct buckets *buckets)
{
	struct indexes *all = vec_push(buckets, (struct indexes){0});

	for (size_t i = 0; i < problem->units.len; i++)
		vec_push(all, i);
	if (all->len < 2 || problem_fits(problem, all))
		return true;
	buckets_free(buckets);
	return false;
}

size_t pack_units(struct problem *problem, struct effort effort, struct buckets *buckets)
{
	if (!problem->units.len && !problem->pinned.len)
		return 0;
	if (pack_in_one(problem, buckets))
		return 1;

	scoped(freep) struct pack_item *items = make_items(problem);
	struct packer packer = {problem, effort, items, problem->units.len, .best = buckets};

	*buckets = first_fit(&packer, items);
	/* Where all units are alike, first fit fills every bucket but the last. */
	raise_bound(&packer, items[0].population == packer.count ? buckets->len : 2);
	if (buckets->len > packer.bound && problem->rules)
		raise_bound(&packer, bound_by_rules(problem));
	if (buckets->len > packer.bound)
		raise_bound(&packer, bound_by_clique(&packer));
	/* First fit is blind to the counters that units can share. */
	if (packer.count > FEW_UNITS && units_overlap(problem))
		search_locally(&packer);
	else if (packer.count > FEW_UNITS)
		repack(&packer);
	packer.deadline = problem->questions + effort.search;
	if (packer.count <= SEARCH_UNITS && search(&packer, 0, 0))
		packer.bound = buckets->len;
	buckets_free(&packer.partial);
	return packer.bound;
}
