#include "plan/rules.h"

#include "base/mem.h"

struct search {
	const struct rules *rules;
	const struct demand *const *demands;
	size_t count;
	bool counters_only;
	bool as_asked;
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

static bool assign_counters(const struct search *search)
{
	const uint32_t reserved =
		search->seating->adds_companion ? 1U << search->rules->companion_counter : 0;
	struct matching matching = {0};

	for (size_t i = 0; i < search->count; i++) {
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

static bool suits_earlier(const struct search *search, size_t event)
{
	const struct encoding *mine = chosen(search, event);

	for (size_t i = 0; i < event; i++) {
		const struct encoding *other = chosen(search, i);

		if (mine->counters == other->counters && !(mine->counters & (mine->counters - 1)))
			return false;
		if (!search->counters_only &&
		    ((mine->keys & other->keys) || disagreement(mine, other) < RULES_FIELDS))
			return false;
	}
	return true;
}

static bool choose_encodings(const struct search *search, size_t event)
{
	if (event == search->count)
		return assign_counters(search);

	const uint32_t choices = search->as_asked ? 1 : search->demands[event]->count;

	for (uint32_t choice = 0; choice < choices; choice++) {
		search->seating->encoding[event] = (uint8_t)choice;
		if (suits_earlier(search, event) && choose_encodings(search, event + 1))
			return true;
	}
	return false;
}

static bool seat(struct search search)
{
	bool present[ROLE_PLAIN + 1] = {false};

	for (size_t i = 0; i < search.count; i++)
		present[search.demands[i]->role] = true;
	search.as_asked = present[ROLE_DEPENDANT];
	search.seating->adds_companion = present[ROLE_DEPENDANT] && !present[ROLE_COMPANION];
	return search.count <= RULES_COUNTERS && choose_encodings(&search, 0);
}

bool rules_seat(const struct rules *rules, const struct demand *const *demands, size_t count,
		struct seating *seating)
{
	return seat((struct search){rules, demands, count, .seating = seating});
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

	for (size_t i = 0; i < count; i++)
		wanted |= rules_counters(demands[i]);

	const size_t counters = (size_t)__builtin_popcount(wanted);

	if (counters == 1)
		return xstrdup(rules->counters[__builtin_ctz(wanted)]);
	if (counters < count)
		return xasprintf("%zu events, %zu counters", count, counters);
	if (companion && (wanted & 1U << rules->companion_counter))
		return xasprintf("%s, which a companion needs",
				 rules->counters[rules->companion_counter]);
	return xstrdup("a counter, since no event may change its encoding beside a companion");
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
	return blame_counters(rules, demands, count, seating.adds_companion);
}
