/*
 * Packing for units that overlap, or that may be divided. A unit that lies wholly inside another
 * simply goes with that one. A divisible unit is packed as a family of single events, which then
 * draw together as far as they can without costing a bucket.
 */
#include "plan/pack.h"
#include "plan/shrink.h"

enum {
	/* There may be hundreds of divisible units, so each has only this part of the effort. */
	EFFORT_PARTS = 256
};

struct divider {
	struct problem *problem;
	struct effort effort;
	struct units asked;            /* the problem's own, while it holds others for a search */
	struct unit_families families; /* one for each of those that is divisible, in order */
};

static bool has_all(const struct indexes *events, const struct indexes *wanted)
{
	vec_each(event, wanted)
		if (!indexes_have(events, *event))
			return false;
	return true;
}

static void add_unit(struct problem *problem, const size_t *events, size_t count, bool exclusive)
{
	vec_push(&problem->units,
		 {.events = {xmemdup(events, count * sizeof(*events)), count, count},
		  .exclusive = exclusive});
}

static void add_singly(struct problem *problem, const struct indexes *events)
{
	vec_each(event, events)
		add_unit(problem, event, 1, false);
}

static int largest_first(const void *left, const void *right, void *units)
{
	const size_t a = *(const size_t *)left, b = *(const size_t *)right;
	const struct unit *at = units;

	return COMPARE(at[b].events.len, at[a].events.len) ?: COMPARE(a, b);
}

/* For each unit, itself or a larger one that has all its events. The caller frees the array. */
static size_t *find_hosts(const struct problem *problem)
{
	const struct units *units = &problem->units;
	size_t *hosts = xcalloc(units->len, sizeof(*hosts));
	scoped(indexes_free) struct indexes order = {0};
	scoped(buckets_free) struct buckets holders = {0}; /* of each event, among the hosts */

	holders.len = problem->events.len;
	holders.at = xcalloc(holders.len, sizeof(*holders.at));
	for (size_t i = 0; i < units->len; i++)
		vec_push(&order, hosts[i] = i);
	if (order.at)
		qsort_r(order.at, order.len, sizeof(size_t), largest_first, units->at);
	vec_each(unit, &order) {
		const struct indexes *events = &units->at[*unit].events;
		const struct indexes *fewest = &holders.at[events->at[0]];

		if (units->at[*unit].exclusive)
			continue;
		vec_each(event, events)
			fewest =
				holders.at[*event].len < fewest->len ? &holders.at[*event] : fewest;
		for (size_t i = 0; i < fewest->len && hosts[*unit] == *unit; i++)
			if (has_all(&units->at[fewest->at[i]].events, events))
				hosts[*unit] = fewest->at[i];
		for (size_t i = 0; i < events->len && hosts[*unit] == *unit; i++)
			vec_push(&holders.at[events->at[i]], *unit);
	}
	return hosts;
}

/* As pack_units(), which sees only the hosts. `homes` receives each unit's bucket. */
static size_t pack_hosts(struct problem *problem, struct effort effort, struct indexes *homes)
{
	const struct units all = problem->units;
	scoped(freep) size_t *hosts = find_hosts(problem);
	scoped(indexes_free) struct indexes packed = {0};
	scoped(buckets_free) struct buckets buckets = {0};

	problem->units = (struct units){0};
	for (size_t i = 0; i < all.len; i++) {
		vec_push(homes, 0);
		if (hosts[i] == i) {
			vec_push(&packed, i);
			vec_push(&problem->units, all.at[i]);
		}
	}

	const size_t bound = pack_units(problem, effort, &buckets);

	vec_free(&problem->units);
	problem->units = all;
	for (size_t i = 0; packed.at && i < buckets.len; i++)
		vec_each(unit, &buckets.at[i])
			homes->at[packed.at[*unit]] = i;
	for (size_t i = 0; i < homes->len; i++)
		homes->at[i] = homes->at[hosts[i]];
	return bound;
}

static void put(struct buckets *buckets, size_t bucket, size_t unit)
{
	while (buckets->len <= bucket)
		vec_push(buckets, (struct indexes){0});
	vec_push(&buckets->at[bucket], unit);
}

/* The fewest pieces of one unit are the fewest buckets for its events alone. */
static size_t fewest_pieces(const struct divider *divider, const struct unit *unit)
{
	struct problem *problem = divider->problem;
	scoped(buckets_free) struct buckets pieces = {0};
	struct effort effort = divider->effort;

	effort.search = effort.search / EFFORT_PARTS + unit->events.len;
	add_singly(problem, &unit->events);
	pack_units(problem, effort, &pieces);
	units_free(&problem->units);
	return pieces.len;
}

/* Gives the problem the units that stay whole, and then the events of the others singly. */
static void spread_out(struct divider *divider)
{
	struct problem *problem = divider->problem;
	size_t first = 0;

	vec_each(unit, &divider->asked)
		first += !unit->divisible;
	vec_each(unit, &divider->asked) {
		if (!unit->divisible)
			continue;
		vec_push(&divider->families,
			 {first, first + unit->events.len, fewest_pieces(divider, unit)});
		first += unit->events.len;
	}
	vec_each(unit, &divider->asked)
		if (!unit->divisible)
			add_unit(problem, unit->events.at, unit->events.len, unit->exclusive);
	vec_each(unit, &divider->asked)
		if (unit->divisible)
			add_singly(problem, &unit->events);
}

/* Seeks the fewest pieces for every family at once, and failing that for one after another. */
static void gather(struct divider *divider, struct buckets *buckets)
{
	struct problem *problem = divider->problem;
	const size_t count = buckets->len, search = divider->effort.search;
	struct unit_families settled = {.at = divider->families.at};

	if (!divider->families.len ||
	    shrink(problem, &divider->families, count, problem->questions + search / 2, buckets))
		return;
	vec_each(family, &divider->families) {
		settled.len++;
		while (family->limit < family->end - family->first &&
		       !shrink(problem, &settled, count,
			       problem->questions + search / divider->families.len, buckets))
			family->limit++;
	}
}

/*
 * Gives the problem its own units back. A piece takes all its unit's events that are in its bucket,
 * so that one which every bucket has, such as the instructions, counts beside each of the others.
 */
static void restore(struct divider *divider, struct buckets *buckets)
{
	struct problem *problem = divider->problem;
	struct units *units = &divider->asked;
	scoped(buckets_free) struct buckets contents = {0}, spread = *buckets;
	scoped(freep) size_t *homes = xcalloc(problem->units.len, sizeof(*homes));
	const struct unit_family *family = divider->families.at;
	const size_t count = units->len;

	*buckets = (struct buckets){0};
	for (size_t b = 0; problem->units.at && b < spread.len; b++) {
		vec_each(unit, &spread.at[b]) {
			homes[*unit] = b;
			vec_each(event, &problem->units.at[*unit].events)
				put(&contents, b, *event);
		}
	}
	for (size_t i = 0, whole = 0; i < count; i++) {
		if (!units->at[i].divisible || !family) {
			put(buckets, homes[whole++], i);
			continue;
		}

		scoped(indexes_free) struct indexes events = units->at[i].events, used = {0};

		for (size_t member = family->first, last = i; member < family->end; member++) {
			if (indexes_have(&used, homes[member]))
				continue;
			if (used.len) {
				units->at[last].next_piece = units->len;
				last = units->len;
			}

			struct unit *piece =
				used.len ? vec_push(units, (struct unit){0}) : &units->at[i];

			*piece = (struct unit){0};
			vec_each(event, &events)
				if (contents.at &&
				    indexes_have(&contents.at[homes[member]], *event))
					vec_push(&piece->events, *event);
			vec_push(&used, homes[member]);
			put(buckets, homes[member], last);
		}
		family++;
	}
	units_free(&problem->units);
	problem->units = *units;
}

size_t pack(struct problem *problem, struct effort effort, struct buckets *buckets)
{
	struct divider divider = {problem, effort, .asked = problem->units};
	scoped(indexes_free) struct indexes homes = {0};

	problem->units = (struct units){0};
	spread_out(&divider);

	const size_t bound = pack_hosts(problem, effort, &homes);

	for (size_t i = 0; i < homes.len; i++)
		put(buckets, homes.at[i], i);
	gather(&divider, buckets);
	restore(&divider, buckets);
	/* Pinned events need a bucket, even with no others. */
	if (!buckets->len && problem->pinned.len)
		vec_push(buckets, (struct indexes){0});
	buckets_sort(buckets);
	vec_free(&divider.families);
	return bound;
}
