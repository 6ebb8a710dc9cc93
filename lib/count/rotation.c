#include "count/rotation.h"

#include "base/clock.h"
#include "count/bank.h"

#include <sys/param.h>

/* As short as the kernel's own, so that a short run sees as many turns. */
static const uint64_t SHORTEST_TURN = 4 * NS_PER_MS;
/* With one turn there is nothing to switch, and a lap is only a look for rivals. */
static const uint64_t SHORTEST_LOOK = 50 * NS_PER_MS;
static const uint64_t FIRST_COST = NS_PER_MS / 40;

enum {
	LAPS_IN_RUN = 32,
	LAPS_IN_INTERVAL = 16,
	TURN_PER_TOTAL_COST = 40, /* pmutool takes at most this part of one CPU */
	TURN_PER_SET_COST = 300,  /* and in a long run, this part of each place's time */
};

#define each_switched_bank(bank, rotation) \
	vec_each(counters, (rotation)->cgroups) \
		vec_each(bank, &counters->banks) \
			if (bank_is_switched(bank))

static void shuffle(struct rotation *rotation, struct bank *bank)
{
	bank->order.len = 0;
	for (size_t i = 0; i < bank->turns; i++) {
		const size_t other = (size_t)(erand48(rotation->seed) * (double)(i + 1));

		vec_push(&bank->order, i);
		bank->order.at[i] = bank->order.at[other];
		bank->order.at[other] = i;
	}
}

/* Turns grow as the run goes on, since fewer switches cost less, but never leave it few laps. */
static uint64_t usual_lap(const struct rotation *rotation, uint64_t now)
{
	const uint64_t interval = rotation->context->request->timing.interval_ns;
	const uint64_t longest = MIN((now - rotation->began) / LAPS_IN_RUN,
				     interval ? interval / LAPS_IN_INTERVAL : UINT64_MAX);

	if (rotation->turns == 1)
		return MAX(longest, SHORTEST_LOOK);

	const uint64_t least = MAX(SHORTEST_TURN, rotation->cost * TURN_PER_TOTAL_COST);
	const uint64_t cheap = rotation->cost * TURN_PER_SET_COST / MAX(rotation->sets, 1);

	return MAX(least * rotation->turns, MIN(cheap * rotation->turns, longest));
}

static void begin_lap(struct rotation *rotation, uint64_t now)
{
	rotation->length =
		(uint64_t)((double)usual_lap(rotation, now) * (0.5 + erand48(rotation->seed)));
	rotation->progress = 0;
}

/* Counted from now, so that after a late switch the next turn still has its full length. */
static void set_deadline(struct rotation *rotation, uint64_t now)
{
	uint64_t next = rotation->length;

	each_switched_bank(bank, rotation)
	{
		const uint64_t position = rotation->progress * bank->turns / rotation->length;

		next = MIN(next, howmany((position + 1) * rotation->length, bank->turns));
	}
	rotation->deadline = now + next - rotation->progress;
	rotation->progress = next;
	standby_defer(&rotation->standby, rotation->deadline);
}

/* With every turn enabled, the kernel rotates them. */
static void hand_to_kernel(void *arg)
{
	const struct rotation *rotation = arg;

	each_switched_bank(bank, rotation) vec_each(set, &bank->sets)
		error_discard(counter_set_enable_turns(bank, set));
}

void rotation_prepare(struct rotation *rotation)
{
	if (rotation->turns > 1)
		standby_start(&rotation->standby, hand_to_kernel, rotation);
}

void rotation_choose(struct rotation *rotation, struct cgroup_counters *counters)
{
	if (!rotation->turns) {
		const uint64_t seed = clock_ns(CLOCK_REALTIME) * 0x9e3779b97f4a7c15 >> 16;

		for (size_t i = 0; i < ARRAY_LEN(rotation->seed); i++)
			rotation->seed[i] = (unsigned short)(seed >> (16 * i));
	}
	vec_each(bank, &counters->banks) {
		if (!bank_is_switched(bank))
			continue;
		shuffle(rotation, bank);
		bank->turn = bank->order.at[0];
		rotation->turns = MAX(rotation->turns, bank->turns);
		rotation->sets += bank->sets.len;
	}
}

void rotation_start(struct rotation *rotation)
{
	if (!rotation->turns)
		return;

	const uint64_t now = clock_ns(CLOCK_MONOTONIC);

	/* After a pause, the lap goes on where it was. */
	if (rotation->began) {
		rotation->deadline = now + rotation->left;
		standby_defer(&rotation->standby, rotation->deadline);
		return;
	}
	rotation->began = now;
	rotation->cost = FIRST_COST;
	begin_lap(rotation, now);
	set_deadline(rotation, now);
}

static struct error *switch_turns(const struct rotation *rotation)
{
	each_switched_bank(bank, rotation)
	{
		bank->turn = bank->order.at[rotation->progress * bank->turns / rotation->length];
		vec_each(set, &bank->sets)
			TRY(counter_set_switch(bank, set));
	}
	return NULL;
}

static struct error *take_back(struct rotation *rotation)
{
	each_switched_bank(bank, rotation) vec_each(set, &bank->sets)
		TRY(counter_set_reset_turn(bank, set));
	return NULL;
}

static struct error *advance(struct rotation *rotation, uint64_t now)
{
	const bool ends_lap = rotation->progress == rotation->length;

	if (ends_lap) {
		/* Once we have been preempted, a lap's time says little, so the cost grows slowly.
		 */
		rotation->cost = MAX(MIN(rotation->spent / rotation->turns, 4 * rotation->cost), 1);
		rotation->spent = 0;
		each_switched_bank(bank, rotation) shuffle(rotation, bank);
		begin_lap(rotation, now);
	}
	TRY(switch_turns(rotation));
	/* The turns that have just ended can be read without interrupting any CPU. */
	return ends_lap ? rotation->context->end_lap(rotation->context->arg) : NULL;
}

struct error *rotation_step(struct rotation *rotation)
{
	const uint64_t now = clock_ns(CLOCK_MONOTONIC);
	bool reopened = false;

	if (!rotation->deadline)
		return NULL;
	vec_each(counters, rotation->cgroups) {
		reopened |= counters->reopened;
		counters->reopened = false;
	}
	if (standby_has_acted(&rotation->standby, &rotation->unattended) || reopened) {
		/* It has only the descriptors that were open when it started. */
		if (reopened) {
			standby_stop(&rotation->standby);
			rotation_prepare(rotation);
		}
		standby_defer(&rotation->standby, MAX(now, rotation->deadline));
		TRY(take_back(rotation));
	}
	if (now < rotation->deadline)
		return NULL;

	struct error *error = advance(rotation, now);
	const uint64_t after = clock_ns(CLOCK_MONOTONIC);

	rotation->spent += after - now;
	set_deadline(rotation, after);
	return error;
}

void rotation_stop(struct rotation *rotation)
{
	const uint64_t now = clock_ns(CLOCK_MONOTONIC);

	standby_has_acted(&rotation->standby, &rotation->unattended);
	standby_stop(&rotation->standby);
	rotation->left = rotation->deadline > now ? rotation->deadline - now : 0;
	rotation->deadline = 0;
}
