#include "plan/rules.h"

#include "base/mem.h"

struct search {
	const struct rules *rules;
	const struct demand *const *demands;
	size_t count;
	bool counters_only;
	bool as_asked; /* the kernel tries no other encodings */
	bool recoding;
	struct seating *seating;
};

struct matching {
	uint32_t allowed[RULES_COUNTERS];
	uint8_t holder[RULES_COUNTERS];
	uint32_t taken, visited;
};

static const struct encoding *chosen(const struct search *search, size_t event)
{
	return &search->demands[event]->encodings[search->seating->encoding[event]];
}

/* Finds the event a counter, moving others along an augmenting path if none is free. */
static bool match(struct matching *matching, uint8_t event)
{
	const uint32_t vacant = matching->allowed[event] & ~matching->taken;

	if (vacant) {
		matching->taken |= vacant & -vacant;
		matching->holder[__builtin_ctz(vacant)] = event;
		return true;
	}
	for (uint32_t left; (left = matching->allowed[event] & ~matching->visited);) {
		const int counter = __builtin_ctz(left);

		matching->visited |= 1U << counter;
		if (match(matching, matching->holder[counter])) {
			matching->holder[counter] = event;
			return true;
		}
	}
	return false;
}

/* Gives the first counters that suit them to the events that take several. */
static bool assign_wide(const struct search *search, uint32_t *reserved)
{
	for (size_t i = 0; i < search->count; i++) {
		const size_t extra = search->demands[i]->extra_counters;

		if (!extra)
			continue;

		const uint32_t vacant = chosen(search, i)->counters & ~*reserved;

		if (!vacant)
			return false;
		search->seating->counter[i] = (uint8_t)__builtin_ctz(vacant);
		*reserved |= ((2U << extra) - 1) << __builtin_ctz(vacant);
	}
	return true;
}

static bool assign_counters(const struct search *search)
{
	uint32_t reserved =
		search->seating->adds_companion ? 1U << search->rules->companion_counter : 0;
	struct matching matching;

	if (!assign_wide(search, &reserved))
		return false;
	matching.taken = 0;
	for (size_t i = 0; i < search->count; i++) {
		if (search->demands[i]->extra_counters)
			continue;
		matching.allowed[i] = chosen(search, i)->counters & ~reserved;
		matching.visited = 0;
		if (!match(&matching, (uint8_t)i))
			return false;
	}
	for (uint32_t left = matching.taken; left; left &= left - 1) {
		const int counter = __builtin_ctz(left);

		search->seating->counter[matching.holder[counter]] = (uint8_t)counter;
	}
	return true;
}

/* The first field that they disagree on, or RULES_FIELDS. */
static size_t disagreement(const struct encoding *a, const struct encoding *b)
{
	size_t field = 0;

	while (field < RULES_FIELDS &&
	       (a->fields[field] == b->fields[field] || !a->fields[field] || !b->fields[field]))
		field++;
	return field;
}

/*
 * Adds an encoding to what the events before it hold, unless it clashes with that. Of counters,
 * `held` has only those that an event must have; assign_counters() sees to the rest.
 */
static bool hold(const struct search *search, struct encoding *held, const struct encoding *mine)
{
	const uint32_t only = mine->counters & (mine->counters - 1) ? 0 : mine->counters;

	if (held->counters & only)
		return false;
	held->counters |= only;
	if (search->counters_only)
		return true;
	if (held->keys & mine->keys || disagreement(held, mine) < RULES_FIELDS)
		return false;
	held->keys |= mine->keys;
	for (size_t field = 0; field < RULES_FIELDS; field++)
		held->fields[field] |= mine->fields[field];
	return true;
}

/* How many of the event's encodings the kernel would try. */
static size_t kernel_choices(const struct search *search, size_t event)
{
	const struct demand *demand = search->demands[event];

	return search->as_asked ? 1 : demand->automatic ?: demand->count;
}

static size_t all_choices(const struct search *search, size_t event)
{
	const struct demand *demand = search->demands[event];

	return demand->automatic ? demand->count : kernel_choices(search, event);
}

static bool choose_encodings(const struct search *search, size_t event,
			     const struct encoding *earlier)
{
	if (event == search->count)
		return assign_counters(search);

	const size_t choices =
		search->recoding ? all_choices(search, event) : kernel_choices(search, event);

	for (size_t choice = 0; choice < choices; choice++) {
		struct encoding held = *earlier;

		search->seating->encoding[event] = (uint8_t)choice;
		if (hold(search, &held, chosen(search, event)) &&
		    choose_encodings(search, event + 1, &held))
			return true;
	}
	return false;
}

size_t rules_pooled_values(const struct demand *const *demands, size_t count)
{
	size_t values = 0;

	for (size_t i = 0; i < count; i++) {
		size_t first = 0;

		while (demands[i]->pooled && demands[first]->pooled != demands[i]->pooled)
			first++;
		values += demands[i]->pooled && first == i;
	}
	return values;
}

static bool overflows_pool(const struct search *search)
{
	return search->rules->pool && !search->counters_only &&
	       rules_pooled_values(search->demands, search->count) > search->rules->pool_size;
}

static bool seat_recoded(struct search search)
{
	for (size_t i = 0; i < search.count; i++)
		search.recoding |= all_choices(&search, i) > kernel_choices(&search, i);
	if (!search.recoding || !choose_encodings(&search, 0, &(struct encoding){0}))
		return false;
	for (size_t i = 0; i < search.count; i++)
		if (search.seating->encoding[i] >= kernel_choices(&search, i))
			search.seating->recoded |= 1U << i;
	return true;
}

static bool seat(struct search search)
{
	bool present[ROLE_PLAIN + 1] = {false};

	for (size_t i = 0; i < search.count; i++)
		present[search.demands[i]->role] = true;
	search.as_asked = present[ROLE_DEPENDANT];
	search.seating->adds_companion = present[ROLE_DEPENDANT] && !present[ROLE_COMPANION];
	search.seating->recoded = 0;
	return search.count <= RULES_COUNTERS && !overflows_pool(&search) &&
	       (choose_encodings(&search, 0, &(struct encoding){0}) || seat_recoded(search));
}

bool rules_seat(const struct rules *rules, const struct demand *const *demands, size_t count,
		struct seating *seating)
{
	return seat((struct search){rules, demands, count, .seating = seating});
}

void rules_prefer(const struct rules *rules, const struct demand *const *demands, size_t count,
		  struct seating *seating)
{
	struct demand narrowed[RULES_COUNTERS];
	const struct demand *wanted[RULES_COUNTERS];
	struct seating better;
	uint32_t moved = 0, claimed = 0;

	for (size_t i = 0; i < count; i++) {
		const struct encoding *preferred = &demands[i]->encodings[demands[i]->preferred];

		wanted[i] = demands[i];
		if (!demands[i]->preferred || !demands[i]->automatic ||
		    !(preferred->counters & ~claimed))
			continue;
		narrowed[i] = *demands[i];
		narrowed[i].encodings[0] = *preferred;
		narrowed[i].automatic = narrowed[i].count = 1;
		wanted[i] = &narrowed[i];
		claimed |= preferred->counters;
		moved |= 1U << i;
	}
	if (!moved || !rules_seat(rules, wanted, count, &better))
		return;
	*seating = better;
	seating->recoded |= moved;
	for (size_t i = 0; i < count; i++)
		if (moved >> i & 1)
			seating->encoding[i] = (uint8_t)demands[i]->preferred;
}

static char *blame_pair(const struct rules *rules, const struct encoding *a,
			const struct encoding *b)
{
	const size_t field = disagreement(a, b);

	if (a->keys & b->keys)
		return xstrdup(rules->keys[__builtin_ctz(a->keys & b->keys)]);
	return field < RULES_FIELDS ? xasprintf("%s must agree", rules->fields[field]) : NULL;
}

static char *blame_counters(const struct rules *rules, const struct demand *const *demands,
			    size_t count, bool companion)
{
	uint32_t wanted = 0;
	size_t needed = count;

	for (size_t i = 0; i < count; i++) {
		wanted |= rules_reach(demands[i]);
		needed += demands[i]->extra_counters;
	}

	const size_t counters = (size_t)__builtin_popcount(wanted);

	if (counters == 1)
		return xstrdup(rules->counters[__builtin_ctz(wanted)]);
	if (counters < needed) {
		scoped(freep) char *names =
			rules->name_counters ? rules->name_counters(wanted) : NULL;
		scoped(freep) char *pairs =
			xasprintf(" (%zu on a pair of counters)", needed - count);

		return xasprintf("%zu events%s, %zu counters%s%s", count,
				 needed > count ? pairs : "", counters, names ? ": " : "",
				 names ?: "");
	}
	if (companion && (wanted & 1U << rules->companion_counter))
		return xasprintf("%s, which a companion needs",
				 rules->counters[rules->companion_counter]);
	return xstrdup("a counter, since a pinned event keeps its code beside a companion");
}

char *rules_blame(const struct rules *rules, const struct demand *const *demands, size_t count)
{
	struct seating seating;

	for (size_t i = 0; count > 2 && i < count; i++) {
		for (size_t j = 0; j < i; j++) {
			const struct demand *const pair[] = {demands[j], demands[i]};

			if (!rules_seat(rules, pair, 2, &seating))
				return rules_blame(rules, pair, 2);
		}
	}

	const bool counters_suffice =
		seat((struct search){rules, demands, count, true, .seating = &seating});

	for (size_t i = 0; counters_suffice && i < count; i++) {
		for (size_t j = 0; j < i; j++) {
			char *resource =
				blame_pair(rules, demands[i]->encodings, demands[j]->encodings);

			if (resource)
				return resource;
		}
	}
	if (counters_suffice && overflows_pool(&(struct search){rules, demands, .count = count}))
		return xasprintf("%zu values, %zu %s", rules_pooled_values(demands, count),
				 rules->pool_size, rules->pool);
	return blame_counters(rules, demands, count, seating.adds_companion);
}
