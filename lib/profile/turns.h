/*
 * How much of each function each turn saw, as the lead's samples in that turn tell. If the turns
 * of an event saw a quarter of a function's cycles, its count there is multiplied by 4. So a
 * function that happened to run mostly in one turn does not get too much of that turn's events.
 *
 * A set of turns is a mask, in which turn 1 is the lowest bit. A lap is the turns of one PMU.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
	TURNS_MAX = 64
};

struct turn_sight {
	double samples, weight;
};

/* Set the first two members, and zero the rest. */
struct turn_sights {
	size_t turns, functions;
	uint64_t laps[TURNS_MAX]; /* each turn's */
	struct turn_sight *at;    /* each function's turns, and then those of all together */
};

static inline uint64_t turn_bit(uint32_t turn)
{
	return UINT64_C(1) << (turn - 1);
}

void turn_sights_add(struct turn_sights *sights, uint32_t turn, uint32_t function,
		     struct turn_sight sight);
void turn_sights_free(struct turn_sights *sights);

/* The laps that those turns are in. */
uint64_t turn_sights_laps(const struct turn_sights *sights, uint64_t turns);

/* The part of their laps' lead that those turns saw. */
double turn_sights_share(const struct turn_sights *sights, uint64_t turns);

/* The factor for a function's samples from `turn`, of an event that has those turns. */
double turn_sights_scale(const struct turn_sights *sights, uint64_t turns, uint32_t turn,
			 uint32_t function);
