/*
 * The planner proper, which does no I/O. A problem is one PMU's distinct events, and a way to
 * answer the one question that planning asks: do these fit together? The answer comes from a
 * model's rules (rules.h), from the kernel, or from both. The events come in units, which should
 * count at the same moments. Packing (pack.h) puts the units into the fewest buckets, where a
 * bucket is a set that fits; and a rotation gives the buckets turns on the counters.
 */
#pragma once

#include "base/intern.h"
#include "plan/rules.h"

/* No bucket holds more events than this. */
enum {
	PROBLEM_WIDTH = 256
};

/* One distinct event. */
struct problem_event {
	struct demand demand; /* used if the problem has rules */
	uint64_t kind;        /* events of one nonzero kind are all alike to `ask` */
	bool grouped;         /* opens before the rest, since the user's leader may have to lead */
	bool pinned;          /* is in every bucket, and in no unit */
};

/* One event, a {group} or a metric's events. Only units of several may have events in common. */
struct unit {
	struct indexes events;
	bool exclusive;
	bool divisible;    /* it need not fit, since pack() may cut it into pieces */
	size_t next_piece; /* set by pack(): the unit that is its next piece, or 0 */
};

struct units {
	VEC(struct unit);
};

/* Distinct events, in the order to open them. */
struct lineup {
	size_t len;
	size_t at[PROBLEM_WIDTH];
};

struct problem {
	const struct rules *rules; /* or NULL */
	/* A second opinion on what the rules allow, or NULL. Its answers are remembered. */
	bool (*ask)(void *context, const struct lineup *lineup);
	void *context;

	struct {
		VEC(struct problem_event);
	} events;
	struct units units;
	struct indexes pinned;

	size_t questions; /* so far: the measure of all effort */
	struct intern asked;
	struct {
		VEC(bool);
	} answers;
};

/* Sets of units, by index. */
struct buckets {
	VEC(struct indexes);
};

/* Forgets the units and pins, and keeps the events and the answers. */
void problem_clear_units(struct problem *problem);
void problem_free(struct problem *problem);
void units_free(struct units *units);

struct buckets buckets_copy(const struct buckets *buckets);
/* Into the order of their units, which is the order of typing. */
void buckets_sort(struct buckets *buckets);
void buckets_free(struct buckets *buckets);

void lineup_copy(struct lineup *to, const struct lineup *from);
/* False if there is no room. */
bool lineup_add(struct lineup *lineup, const struct problem *problem, size_t event);
bool lineup_add_all(struct lineup *lineup, const struct problem *problem,
		    const struct indexes *events);
/* The events of some units, and the pinned ones; false if they are too many. */
bool lineup_of(struct lineup *lineup, const struct problem *problem, const struct indexes *units);

/* By the rules alone, which the problem must have. */
bool problem_seat(const struct problem *problem, const struct lineup *lineup,
		  struct seating *seating);
bool problem_allows(struct problem *problem, const struct lineup *lineup);

/* Whether the units fit beside the pinned events. */
bool problem_fits(struct problem *problem, const struct indexes *units);
/* Adds the unit to the bucket if it fits. */
bool problem_place(struct problem *problem, struct indexes *bucket, size_t unit);
