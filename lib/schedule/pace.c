#include "schedule/pace.h"

#include "base/clock.h"

#include <sys/param.h>

/* As short as the kernel's own, so that a short run sees as many turns. */
static const uint64_t SHORT_TURN = 4 * NS_PER_MS;
/* Only for an interval that needs it. */
static const uint64_t SHORTEST_TURN = NS_PER_MS;
static const uint64_t SHORTEST_LOOK = 50 * NS_PER_MS;
/* What a run of unknown length is planned as. One of a second then still has every turn. */
static const uint64_t USUAL_RUN = 8 * NS_PER_SECOND;
/* A run ends in the middle of a lap. In one so short, that makes the turns' shares uneven. */
static const uint64_t SHORT_RUN = NS_PER_SECOND;

enum {
	/* Guesses. To enable or disable is to interrupt another CPU, and wait for it. */
	SWITCH_NS = 10000,
	READ_NS = 1000,
	WAKE_NS = 10000, /* which pmutool cannot time from within */

	LAPS_IN_RUN = 32,
	LAPS_IN_INTERVAL = 16,
	LEAST_LAPS_IN_RUN = 16, /* for the error to be known, and the cost to even out */
	/* A turn can be first in one lap and last in the next, both of 1.5 times the mean. */
	LEAST_LAPS_IN_INTERVAL = 4,

	LAP_PER_COST = 50, /* 2% of a CPU, which leaves room for the short first lap and chance */
	EARLY_LAP_PER_COST = 40, /* the whole 2.5%, while it may yet be a short run */
	LAP_PER_SET_COST = 300,  /* in a long run, pmutool takes this part of each place's time */
	LOOK_PER_COST = 100,
};

uint64_t pace_guess_cost(size_t sets, size_t turns, size_t counters)
{
	return sets * (turns * SWITCH_NS + counters * READ_NS);
}

static uint64_t shortest_lap(const struct pace *pace, uint64_t per_cost)
{
	return MAX((pace->cost + pace->turns * WAKE_NS) * per_cost, pace->turns * SHORTEST_TURN);
}

static uint64_t longest_lap(const struct pace *pace)
{
	return pace->interval ? pace->interval / LEAST_LAPS_IN_INTERVAL
			      : (pace->timeout ?: USUAL_RUN) / LEAST_LAPS_IN_RUN;
}

bool pace_is_too_slow(const struct pace *pace)
{
	const uint64_t ours = shortest_lap(pace, LAP_PER_COST), kernels = pace->turns * pace->tick;

	/* The kernel's fixed order is a loss, so it must either suffice or be much faster. */
	return pace->turns > 1 && ours > longest_lap(pace) &&
	       (kernels < pace->interval || ours > 2 * MAX(kernels, pace->turns * SHORT_TURN));
}

/* Laps grow as the run goes on, since fewer cost less, but never leave it or an interval few. */
static uint64_t grown_lap(const struct pace *pace, uint64_t elapsed)
{
	return MIN(elapsed / LAPS_IN_RUN,
		   pace->interval ? pace->interval / LAPS_IN_INTERVAL : UINT64_MAX);
}

uint64_t pace_lap(const struct pace *pace, uint64_t elapsed)
{
	const uint64_t first =
		MIN(pace->turns * SHORT_TURN, pace->interval ? longest_lap(pace) : UINT64_MAX);
	const uint64_t cheap = pace->cost * LAP_PER_SET_COST / MAX(pace->sets, 1);
	const uint64_t shortest =
		shortest_lap(pace, elapsed < SHORT_RUN ? EARLY_LAP_PER_COST : LAP_PER_COST);

	return MAX(MAX(shortest, first), MIN(cheap, grown_lap(pace, elapsed)));
}

uint64_t pace_look(const struct pace *pace, uint64_t elapsed)
{
	return MAX(MAX(SHORTEST_LOOK, pace->cost * LOOK_PER_COST), grown_lap(pace, elapsed));
}

struct pace_dice pace_new_dice(void)
{
	const uint64_t seed = clock_ns(CLOCK_REALTIME) * 0x9e3779b97f4a7c15 >> 16;
	struct pace_dice dice;

	for (size_t i = 0; i < ARRAY_LEN(dice.state); i++)
		dice.state[i] = (unsigned short)(seed >> (16 * i));
	return dice;
}

uint64_t pace_vary(struct pace_dice *dice, uint64_t length)
{
	return (uint64_t)((double)length * (0.5 + erand48(dice->state)));
}

void pace_shuffle(struct pace_dice *dice, struct indexes *order, size_t turns)
{
	order->len = 0;
	for (size_t i = 0; i < turns; i++) {
		const size_t other = (size_t)(erand48(dice->state) * (double)(i + 1));

		vec_push(order, i);
		order->at[i] = order->at[other];
		order->at[other] = i;
	}
}
