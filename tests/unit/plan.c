/* The engine and the packer against brute force, on made-up rules. */
#include "plan/explain.h"
#include "plan/pack.h"
#include "tests/support/random.h"
#include "tests/support/unit.h"

enum {
	MOST = 9,
	COUNTERS = 4,
};

static const struct rules rules = {
	.counters = (const char *const[]){"A", "B", "C", "D", NULL},
	.keys = (const char *const[]){"red", "green", "blue", NULL},
	.fields = {"mode", "family"},
	.companion_counter = 3,
	.companion_field = 1,
};

static const struct effort ample = {.per_unit = 64, .search = 1000000};

static struct demand random_demand(struct random *random)
{
	struct demand demand = {.role = ROLE_PLAIN, .count = 1 + (random_below(random, 4) == 0)};

	for (size_t i = 0; i < demand.count; i++) {
		struct encoding *encoding = &demand.encodings[i];

		encoding->counters =
			(uint32_t)(random_below(random, 2) ? 1U << random_below(random, COUNTERS)
							   : 1 + random_below(random, 15));
		encoding->keys = 1U << random_below(random, 10) & 7;
		encoding->fields[0] =
			random_below(random, 3) ? 0 : rules_value(random_below(random, 3));
	}
	demand.automatic = random_below(random, demand.count + 1);
	if (demand.count == 1 && random_below(random, 5) == 0) {
		const size_t counter = random_below(random, COUNTERS);

		demand.role = counter == rules.companion_counter ? ROLE_COMPANION : ROLE_DEPENDANT;
		demand.encodings[0].counters = 1U << counter;
		demand.encodings[0].fields[1] = rules_value(random_below(random, 2));
	}
	return demand;
}

/* Tries every encoding on every counter. `held` sums up the choices so far. */
static bool brute_seat(const struct problem *problem, unsigned int events, struct encoding held,
		       bool as_asked)
{
	if (!events)
		return true;

	const struct demand *demand = &problem->events.at[__builtin_ctz(events)].demand;

	for (size_t i = 0; i < (as_asked && !demand->automatic ? 1 : demand->count); i++) {
		const struct encoding *mine = &demand->encodings[i];
		struct encoding next = held;
		bool fine = !(held.keys & mine->keys);

		next.keys |= mine->keys;
		for (size_t field = 0; field < RULES_FIELDS; field++) {
			next.fields[field] = held.fields[field] ?: mine->fields[field];
			fine &= !mine->fields[field] || mine->fields[field] == next.fields[field];
		}
		for (uint32_t bit = 1; fine && bit < 1 << COUNTERS; bit <<= 1) {
			next.counters = held.counters | bit;
			if ((mine->counters & ~held.counters & bit) &&
			    brute_seat(problem, events & (events - 1), next, as_asked))
				return true;
		}
	}
	return false;
}

static bool brute_allows(const struct problem *problem, unsigned int events)
{
	bool has[ROLE_PLAIN + 1] = {false};

	for (size_t i = 0; i < problem->events.len; i++)
		has[problem->events.at[i].demand.role] |= events >> i & 1;
	return brute_seat(
		problem, events,
		(struct encoding){.counters = has[ROLE_DEPENDANT] && !has[ROLE_COMPANION] ? 8 : 0},
		has[ROLE_DEPENDANT]);
}

static unsigned int bits_of(const struct indexes *indexes)
{
	unsigned int bits = 0;

	vec_each(index, indexes)
		bits |= 1U << *index;
	return bits;
}

static bool brute_fits(const struct problem *problem, unsigned int units)
{
	unsigned int events = bits_of(&problem->pinned);

	for (size_t i = 0; i < problem->units.len; i++)
		if (units >> i & 1)
			events |= bits_of(&problem->units.at[i].events);
	return brute_allows(problem, events);
}

/* Over every partition, by way of the best for each subset. */
static size_t brute_buckets(const struct problem *problem)
{
	const unsigned int all = (1U << problem->units.len) - 1;
	uint8_t fewest[1 << MOST] = {0};
	bool fits[1 << MOST];

	for (unsigned int set = 1; set <= all; set++) {
		fits[set] = brute_fits(problem, set);
		fewest[set] = MOST;
		for (unsigned int part = set; part; part = (part - 1) & set)
			if (fits[part] && fewest[set ^ part] < fewest[set])
				fewest[set] = fewest[set ^ part] + 1;
	}
	return fewest[all];
}

/* Some events are pinned, some paired in groups, and some in two groups. */
static struct problem random_problem(struct random *random, size_t most)
{
	struct problem problem = {.rules = &rules};
	const size_t count = 2 + random_below(random, most - 1);

	for (size_t i = 0; i < count; i++) {
		struct problem_event *event = vec_push(
			&problem.events, (struct problem_event){.demand = random_demand(random)});

		if (!i && random_below(random, 6) == 0) {
			event->pinned = true;
			vec_push(&problem.pinned, i);
			continue;
		}

		const unsigned int base = bits_of(&problem.pinned) | 1U << i;
		const size_t mate = i ? random_below(random, 5 * i) : 0;

		if (!brute_allows(&problem, base))
			continue;

		struct indexes *events = &vec_push(&problem.units, (struct unit){0})->events;

		vec_push(events, i);
		if (mate < i && !problem.events.at[mate].pinned &&
		    brute_allows(&problem, base | 1U << mate)) {
			vec_push(events, mate);
			event->grouped = problem.events.at[mate].grouped = true;
		}
	}
	return problem;
}

static bool ask_brute_force(void *problem, const struct lineup *lineup)
{
	return brute_allows(problem,
			    bits_of(&(struct indexes){(size_t *)lineup->at, lineup->len, 0}));
}

static void assert_partition(const struct problem *problem, const struct buckets *buckets)
{
	unsigned int placed = 0;

	vec_each(bucket, buckets) {
		assert_true(brute_fits(problem, bits_of(bucket)));
		assert_int_equal(placed & bits_of(bucket), 0);
		placed |= bits_of(bucket);
	}
	assert_int_equal(placed, (1U << problem->units.len) - 1);
}

TEST(bucket_counts_equal_brute_force)
{
	struct random random = random_seeded(1);
	size_t greedy_misses = 0;

	for (size_t i = 0; i < 6000; i++) {
		scoped(problem_free) struct problem problem = random_problem(&random, MOST);
		scoped(buckets_free) struct buckets buckets = {0}, hasty = {0};
		const size_t fewest = brute_buckets(&problem) ?: 1;

		/* Every third is solved from yes and no alone, as a probe would. */
		if (i % 3 == 0) {
			problem.rules = NULL;
			problem.ask = ask_brute_force;
			problem.context = &problem;
		}
		assert_int_equal(pack(&problem, ample, &buckets), fewest);
		assert_int_equal(buckets.len, fewest);
		assert_partition(&problem, &buckets);

		/* Short of effort, the plan is still valid and the bound still true. */
		assert_true(pack(&problem, (struct effort){0}, &hasty) <= fewest);
		assert_partition(&problem, &hasty);
		greedy_misses += hasty.len > fewest;
	}
	assert_true(greedy_misses > 20);
}

TEST(nearly_all_larger_plans_are_proved_optimal)
{
	struct random random = random_seeded(4);
	size_t proved = 0;

	for (size_t i = 0; i < 300; i++) {
		scoped(problem_free) struct problem problem = random_problem(&random, 30);
		scoped(buckets_free) struct buckets buckets = {0};

		proved += pack(&problem, (struct effort){64, 20000}, &buckets) == buckets.len;
		assert_partition(&problem, &buckets);
	}
	assert_in_range(proved, 270, 300);
}

TEST(every_conflict_is_real_and_irreducible)
{
	struct random random = random_seeded(2);

	for (size_t i = 0; i < 2000; i++) {
		scoped(problem_free) struct problem problem = random_problem(&random, MOST);
		scoped(buckets_free) struct buckets buckets = {0};
		scoped(conflicts_free) struct conflicts conflicts = {0};

		pack(&problem, ample, &buckets);
		explain_buckets(&problem, &buckets, &conflicts);
		assert_int_equal(conflicts.len > 0, buckets.len > 1);
		vec_each(conflict, &conflicts) {
			const unsigned int events = bits_of(&conflict->events);

			assert_false(brute_allows(&problem, events));
			vec_each(event, &conflict->events)
				assert_true(brute_allows(&problem, events ^ 1U << *event));
			assert_true(strlen(conflict->resource) > 0);
		}
	}
}

TEST(a_rotation_is_valid_full_and_starves_nobody)
{
	struct random random = random_seeded(3);

	for (size_t i = 0; i < 2000; i++) {
		scoped(problem_free) struct problem problem = random_problem(&random, MOST);
		scoped(buckets_free) struct buckets buckets = {0}, turns = {0};

		pack(&problem, ample, &buckets);
		rotate(&problem, &buckets, &turns);
		assert_in_range(turns.len, buckets.len, 12);
		for (size_t unit = 0; unit < problem.units.len; unit++) {
			size_t served = 0;

			vec_each(turn, &turns) {
				const unsigned int units = bits_of(turn);

				assert_int_equal(brute_fits(&problem, units | 1U << unit),
						 units >> unit & 1);
				served += units >> unit & 1;
			}
			assert_true(served * buckets.len >= turns.len);
		}
	}
}

static char *blame(const struct encoding *encodings, size_t count, enum role first)
{
	struct demand demands[MOST];
	const struct demand *pointers[MOST];
	struct seating seating;

	for (size_t i = 0; i < count; i++) {
		demands[i] =
			(struct demand){i ? ROLE_PLAIN : first, 1, .encodings = {encodings[i]}};
		pointers[i] = &demands[i];
	}
	assert_false(rules_seat(&rules, pointers, count, &seating));
	return rules_blame(&rules, pointers, count);
}

TEST(the_resource_is_named)
{
	const struct encoding any = {.counters = 15}, a = {.counters = 1}, d = {.counters = 8};
	const struct encoding green = {15, .keys = 2};
	const struct encoding one = {15, .fields = {1}}, two = {15, .fields = {2}};

	assert_text(blame((struct encoding[]){d, d}, 2, ROLE_PLAIN), "D");
	assert_text(blame((struct encoding[]){green, green}, 2, ROLE_PLAIN), "green");
	assert_text(blame((struct encoding[]){one, two}, 2, ROLE_PLAIN), "mode must agree");
	assert_text(blame((struct encoding[]){any, any, a, any, d}, 5, ROLE_PLAIN),
		    "5 events, 4 counters");
	assert_text(blame((struct encoding[]){a, d}, 2, ROLE_DEPENDANT),
		    "D, which a companion needs");
}

/* Every event has a value of its own, so that no two are alike and none fit together. */
TEST(questions_grow_linearly_at_worst)
{
	size_t questions[2];

	for (size_t run = 0; run < 2; run++) {
		scoped(problem_free) struct problem problem = {.rules = &rules};
		scoped(buckets_free) struct buckets buckets = {0};
		const size_t count = run ? 4000 : 1000;

		for (size_t i = 0; i < count; i++) {
			vec_push(&problem.events,
				 (struct problem_event){
					 .demand = {
						 ROLE_PLAIN, 1,
						 .encodings = {{15, .fields = {rules_value(i)}}}}});

			struct unit *unit = vec_push(&problem.units, (struct unit){0});

			vec_push(&unit->events, i);
		}
		assert_int_equal(pack(&problem, (struct effort){16, 100}, &buckets), count);
		questions[run] = problem.questions;
	}
	assert_true(questions[1] < 5 * questions[0]);
}

RUN_TESTS(cmocka_unit_test(bucket_counts_equal_brute_force),
	  cmocka_unit_test(nearly_all_larger_plans_are_proved_optimal),
	  cmocka_unit_test(every_conflict_is_real_and_irreducible),
	  cmocka_unit_test(a_rotation_is_valid_full_and_starves_nobody),
	  cmocka_unit_test(the_resource_is_named),
	  cmocka_unit_test(questions_grow_linearly_at_worst))
