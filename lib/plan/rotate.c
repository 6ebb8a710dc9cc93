#include "plan/pack.h"

enum {
	MOST_TURNS = 12,  /* in a rotation made longer than it need be, for the sake of shares */
	MOST_FILLED = 64, /* buckets; past that, repeats would cost too many descriptors */
};

/* A rotation being built, and how many of its turns each unit has. */
struct rota {
	struct buckets turns;
	size_t *served;
	size_t *order; /* units, least served first */
	size_t units;
};

/* Shares as numerators over `turns`, smallest first. */
struct score {
	size_t *served;
	size_t turns;
};

static int least_served_first(const void *left, const void *right, void *served)
{
	const size_t a = *(const size_t *)left, b = *(const size_t *)right;

	return COMPARE(((size_t *)served)[a], ((size_t *)served)[b]) ?: COMPARE(a, b);
}

static void reorder(struct rota *rota)
{
	qsort_r(rota->order, rota->units, sizeof(size_t), least_served_first, rota->served);
}

static struct rota rota_new(size_t units)
{
	struct rota rota = {.served = xcalloc(units, sizeof(size_t)),
			    .order = xcalloc(units, sizeof(size_t)),
			    .units = units};

	for (size_t i = 0; i < units; i++)
		rota.order[i] = i;
	return rota;
}

static void rota_free(struct rota *rota)
{
	buckets_free(&rota->turns);
	free(rota->served);
	free(rota->order);
}

/* A full turn cannot be scheduled along with the next, so the shares are what they seem. */
static void fill(struct problem *problem, struct rota *rota, struct indexes *turn, size_t enough)
{
	for (size_t i = 0; i < rota->units && turn->len < enough; i++) {
		const size_t unit = rota->order[i];

		if (!indexes_have(turn, unit) && problem_place(problem, turn, unit))
			rota->served[unit]++;
	}
	reorder(rota);
}

/* Takes the rotation's score if that beats the best so far. */
static bool improves(struct score *best, const struct rota *rota)
{
	int order = 0;

	for (size_t i = 0; i < rota->units && !order; i++)
		order = COMPARE(rota->served[rota->order[i]] * best->turns,
				best->served[i] * rota->turns.len);
	if (order <= 0)
		return false;
	for (size_t i = 0; i < rota->units; i++)
		best->served[i] = rota->served[rota->order[i]];
	best->turns = rota->turns.len;
	return true;
}

/* Asking the kernel is slow, so there a turn as large as the largest bucket is taken to be full. */
static size_t full_size(const struct problem *problem, const struct buckets *packed)
{
	size_t size = 0;

	if (!problem->ask)
		return PROBLEM_WIDTH;
	vec_each(bucket, packed)
		size = bucket->len > size ? bucket->len : size;
	return size;
}

void rotate(struct problem *problem, const struct buckets *packed, struct buckets *turns)
{
	const size_t units = problem->units.len, enough = full_size(problem, packed);
	scoped(rota_free) struct rota filled = rota_new(units), fair = rota_new(units);
	scoped(freep) size_t *served = xcalloc(units, sizeof(*served));
	struct score best = {served, 1};
	size_t fair_turns = 0;

	vec_each(bucket, packed) {
		struct indexes *turn = vec_push(&filled.turns, (struct indexes){0});

		vec_each(unit, bucket) {
			vec_push(turn, *unit);
			filled.served[*unit]++;
		}
	}
	if (packed->len > 1 && packed->len <= (problem->ask ? MOST_TURNS : MOST_FILLED))
		vec_each(turn, &filled.turns)
			fill(problem, &filled, turn, enough);
	improves(&best, &filled);

	/* Always serving the least served is a round robin on each resource. Any prefix will do. */
	while (packed->len > 1 && packed->len < MOST_TURNS && fair.turns.len < MOST_TURNS) {
		fill(problem, &fair, vec_push(&fair.turns, (struct indexes){0}), enough);
		if (improves(&best, &fair))
			fair_turns = fair.turns.len;
	}
	while (fair.turns.len > fair_turns)
		free(fair.turns.at[--fair.turns.len].at);

	struct buckets *winner = fair_turns ? &fair.turns : &filled.turns;

	*turns = *winner;
	*winner = (struct buckets){0};
}
