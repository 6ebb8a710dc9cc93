/*
 * Units that have no bucket wait in a pool. Each step takes the oldest and puts it where it pushes
 * out the least weight; those pushed out join the pool. A unit gains weight each time that it has
 * to wait, so the awkward ones come to hold their places, and the easy ones move around them.
 */
#include "plan/shrink.h"

#include <string.h>

#define POOL SIZE_MAX

struct shrinker {
	struct problem *problem;
	struct buckets buckets; /* in each, the heaviest unit comes first */
	struct indexes pool;
	struct shrink_unit {
		size_t bucket, weight;
		const struct unit_family *family; /* or NULL */
	} * units;
	size_t *loads; /* scratch: one family's weight in each bucket */
	unsigned short seed[3];
};

static void shrinker_free(struct shrinker *shrinker)
{
	buckets_free(&shrinker->buckets);
	vec_free(&shrinker->pool);
	free(shrinker->units);
	free(shrinker->loads);
}

static void push_out(struct shrinker *shrinker, size_t unit)
{
	struct indexes *bucket = &shrinker->buckets.at[shrinker->units[unit].bucket];
	size_t kept = 0;

	vec_each(member, bucket)
		if (*member != unit)
			bucket->at[kept++] = *member;
	bucket->len = kept;
	shrinker->units[unit].bucket = POOL;
	vec_push(&shrinker->pool, unit);
}

static void put_in(struct shrinker *shrinker, size_t unit, size_t index)
{
	struct indexes *bucket = &shrinker->buckets.at[index];
	size_t *place = vec_push(bucket, unit);

	for (;
	     place > bucket->at && shrinker->units[place[-1]].weight < shrinker->units[unit].weight;
	     place--)
		place[0] = place[-1];
	*place = unit;
	shrinker->units[unit].bucket = index;
}

/* Fills in the loads, and gives the number of buckets that the family is in, and its lightest. */
static size_t weigh_family(struct shrinker *shrinker, const struct unit_family *family,
			   size_t *lightest)
{
	size_t *loads = shrinker->loads, used = 0;

	memset(loads, 0, shrinker->buckets.len * sizeof(*loads));
	for (size_t unit = family->first; unit < family->end; unit++)
		if (shrinker->units[unit].bucket != POOL)
			loads[shrinker->units[unit].bucket] += shrinker->units[unit].weight;
	for (size_t i = 0; i < shrinker->buckets.len; i++)
		if (loads[i] && (!used++ || loads[i] < loads[*lightest]))
			*lightest = i;
	return used;
}

static void push_out_family(struct shrinker *shrinker, const struct unit_family *family,
			    size_t bucket)
{
	for (size_t unit = family->first; unit < family->end; unit++)
		if (shrinker->units[unit].bucket == bucket)
			push_out(shrinker, unit);
}

/* When an event moves, its simple ratios should follow, or it would hold two counters. */
static void push_out_followers(struct shrinker *shrinker, size_t event, size_t destination)
{
	const struct units *units = &shrinker->problem->units;

	for (size_t i = 0; i < units->len; i++)
		if (shrinker->units[i].bucket != POOL && shrinker->units[i].bucket != destination &&
		    units->at[i].events.len <= 2 && indexes_have(&units->at[i].events, event))
			push_out(shrinker, i);
}

struct shrink_move {
	size_t bucket;
	size_t cost;  /* the weight pushed out */
	size_t added; /* the events that the bucket does not have yet, which settles a tie */
	struct indexes out;
};

/* Refills the bucket around the unit, heaviest first. It stops once the cost passes `most`. */
static void try_move(struct shrinker *shrinker, size_t unit, size_t most, struct shrink_move *move)
{
	struct problem *problem = shrinker->problem;
	const struct indexes *bucket = &shrinker->buckets.at[move->bucket];
	struct lineup kept, trial;

	lineup_of(&kept, problem, &(struct indexes){&unit, 1, 1});
	move->out.len = 0;
	problem->questions++;
	for (size_t i = 0; i < bucket->len && move->cost <= most; i++) {
		const struct unit *other = &problem->units.at[bucket->at[i]];

		lineup_copy(&trial, &kept);
		if (!other->exclusive && !problem->units.at[unit].exclusive &&
		    lineup_add_all(&trial, problem, &other->events) &&
		    (trial.len == kept.len || problem_allows(problem, &trial))) {
			lineup_copy(&kept, &trial);
		} else {
			move->cost += shrinker->units[bucket->at[i]].weight;
			vec_push(&move->out, bucket->at[i]);
		}
	}
	if (!move->cost) {
		lineup_of(&trial, problem, bucket);
		move->added = kept.len - trial.len;
	}
}

static void step(struct shrinker *shrinker)
{
	const size_t unit = shrinker->pool.at[0];
	const size_t count = shrinker->buckets.len;
	const size_t start = (size_t)nrand48(shrinker->seed) % count;
	const struct unit_family *family = shrinker->units[unit].family;
	struct shrink_move best = {.cost = SIZE_MAX}, move = {0};
	size_t lightest = 0;
	/* A family at its limit can enter another bucket only by leaving one. */
	const bool at_limit = family && weigh_family(shrinker, family, &lightest) >= family->limit;

	memmove(shrinker->pool.at, shrinker->pool.at + 1, --shrinker->pool.len * sizeof(size_t));
	for (size_t i = 0; i < count && (best.cost || best.added); i++) {
		move.bucket = (start + i) % count;
		move.cost =
			at_limit && !shrinker->loads[move.bucket] ? shrinker->loads[lightest] : 0;
		move.added = 0;
		if (move.cost <= best.cost)
			try_move(shrinker, unit, best.cost, &move);
		if (move.cost < best.cost || (move.cost == best.cost && move.added < best.added)) {
			const struct shrink_move worse = best;

			best = move;
			move = worse;
		}
	}
	if (family && best.cost)
		push_out_followers(shrinker, shrinker->problem->units.at[unit].events.at[0],
				   best.bucket);
	vec_each(other, &best.out)
		push_out(shrinker, *other);
	if (at_limit && !shrinker->loads[best.bucket])
		push_out_family(shrinker, family, lightest);
	shrinker->units[unit].weight++;
	put_in(shrinker, unit, best.bucket);
	vec_free(&best.out);
	vec_free(&move.out);
}

static int fullest_first(const void *left, const void *right)
{
	const struct indexes *a = left, *b = right;

	return COMPARE(b->len, a->len) ?: COMPARE(a->at[0], b->at[0]);
}

bool shrink(struct problem *problem, const struct unit_families *families, size_t count,
	    size_t deadline, struct buckets *buckets)
{
	scoped(shrinker_free) struct shrinker shrinker = {
		.problem = problem,
		.buckets = buckets_copy(buckets),
		.units = xcalloc(problem->units.len, sizeof(*shrinker.units)),
		.loads = xcalloc(buckets->len, sizeof(*shrinker.loads)),
	};

	vec_sort(&shrinker.buckets, fullest_first);
	for (size_t i = shrinker.buckets.len; i--;) {
		vec_each(unit, &shrinker.buckets.at[i]) {
			shrinker.units[*unit] =
				(struct shrink_unit){i < count ? i : POOL, .weight = 1};
			if (i >= count)
				vec_push(&shrinker.pool, *unit);
		}
		if (i >= count)
			free(shrinker.buckets.at[--shrinker.buckets.len].at);
	}
	vec_each(family, families) {
		size_t lightest = 0;

		for (size_t unit = family->first; unit < family->end; unit++)
			shrinker.units[unit].family = family;
		while (weigh_family(&shrinker, family, &lightest) > family->limit)
			push_out_family(&shrinker, family, lightest);
	}
	while (shrinker.pool.len && shrinker.buckets.len && problem->questions < deadline)
		step(&shrinker);
	if (shrinker.pool.len)
		return false;
	buckets_free(buckets);
	vec_each(bucket, &shrinker.buckets) {
		if (bucket->len)
			vec_push(buckets, *bucket);
		else
			vec_free(bucket);
	}
	shrinker.buckets.len = 0;
	return true;
}
