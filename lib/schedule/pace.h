/*
 * How long a lap of the rotation may be. It must be long enough for pmutool's switching and reading
 * to take at most 2.5% of one CPU, and short enough for each interval to have every turn. Where no
 * length is both, the turns are left to the kernel.
 */
#pragma once

#include "base/vec.h"

#include <stdbool.h>
#include <stdint.h>

/* Times are in nanoseconds. */
struct pace {
	uint64_t interval, timeout; /* each 0 for none */
	size_t turns, sets;         /* the most that a bank has; and in all the banks */
	uint64_t tick;              /* for how long the kernel would leave a turn on */
	uint64_t cost;              /* of our switching and reading, in one lap */
};

/* A guess at `cost`, for before anything is open. */
uint64_t pace_guess_cost(size_t sets, size_t turns, size_t counters);

/* Whether the kernel's rotation would serve better, at that cost. */
bool pace_is_too_slow(const struct pace *pace);

/* A lap's mean length, so long after the start. */
uint64_t pace_lap(const struct pace *pace, uint64_t elapsed);
/* The same where we switch nothing, and a lap is only a look for other users of the counters. */
uint64_t pace_look(const struct pace *pace, uint64_t elapsed);

/* What keeps the laps out of step with periodic work. */
struct pace_dice {
	unsigned short state[3];
};

struct pace_dice pace_new_dice(void);
/* From a half to one and a half of that. */
uint64_t pace_vary(struct pace_dice *dice, uint64_t length);
/* Makes `order` the numbers below `turns`, in a random order. */
void pace_shuffle(struct pace_dice *dice, struct indexes *order, size_t turns);
