/* What may share a PMU, in terms that suit any of them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	RULES_COUNTERS = 32,
	RULES_FIELDS = 6,
	RULES_ENCODINGS = 3,
};

/* One way to program an event. */
struct encoding {
	uint32_t counters; /* it takes any one of these bits */
	uint32_t keys;     /* and all of these, which no other event may hold */
	/* Events that both set a field must agree on it. 0 is unset: use rules_value(). */
	uint32_t fields[RULES_FIELDS];
};

enum role {
	ROLE_COMPANION, /* serves the dependants that agree with it */
	ROLE_DEPENDANT, /* counts only beside a companion, and the kernel then changes no encoding
			 */
	ROLE_PLAIN,
};

/* Events with equal demands, byte for byte, are interchangeable. They open in order of role. */
struct demand {
	enum role role;
	uint32_t count;
	struct encoding encodings[RULES_ENCODINGS]; /* the one asked for comes first */
	/*
	 * How many of those the kernel tries by itself, if a plan may also open the event with any
	 * of them in place of its own. 0 if it may not: then the kernel tries them all.
	 */
	size_t automatic;
	/* One of the others, to open it with where the rest still fit; or 0. Needs `automatic`. */
	size_t preferred;
	/* What it loads into a register of the pool, or 0. Events with equal values share one. */
	uint64_t pooled;
	/* It takes this many counters after its own too. Only for PMUs whose counters are alike. */
	size_t extra_counters;
};

struct rules {
	const char *const *counters; /* names, by bit; NULL-ended */
	const char *const *keys;
	const char *fields[RULES_FIELDS];
	unsigned int companion_counter; /* where one is added if the events bring none */
	unsigned int companion_field;   /* which tells whom a companion serves */
	const char *pool;               /* "off-core response registers", or NULL */
	size_t pool_size;
	/* Names a set of counters, for the caller to free. May be NULL. */
	char *(*name_counters)(uint32_t counters);
};

struct seating {
	uint8_t encoding[RULES_COUNTERS];
	uint8_t counter[RULES_COUNTERS];
	uint32_t recoded; /* a bit for each event that must be opened with its seat's encoding */
	bool adds_companion;
};

static inline uint32_t rules_value(uint64_t value)
{
	return (uint32_t)value + 1;
}

/* Those that the event can use, by any of its encodings. */
static inline uint32_t rules_counters(const struct demand *demand)
{
	uint32_t counters = 0;

	for (size_t i = 0; i < demand->count; i++)
		counters |= demand->encodings[i].counters;
	return counters;
}

/* Those, and the ones after them that it would take too. */
static inline uint32_t rules_reach(const struct demand *demand)
{
	uint32_t counters = rules_counters(demand);

	for (size_t i = 0; i < demand->extra_counters; i++)
		counters |= counters << 1;
	return counters;
}

/* How many registers of the pool the events need. */
size_t rules_pooled_values(const struct demand *const *demands, size_t count);

/* Whether the events can count at once, and if so how. It recodes an event only if it must. */
bool rules_seat(const struct rules *rules, const struct demand *const *demands, size_t count,
		struct seating *seating);

/* Changes a seating to one in which the events have their preferred encodings, if there is one. */
void rules_prefer(const struct rules *rules, const struct demand *const *demands, size_t count,
		  struct seating *seating);

/* Names what events that cannot count at once are short of. The caller frees it. */
char *rules_blame(const struct rules *rules, const struct demand *const *demands, size_t count);

/* No packing of these has fewer buckets. Reorders the array. */
size_t rules_bound(const struct rules *rules, const struct demand **demands, size_t count);
