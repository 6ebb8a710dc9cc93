#include "count/rotation.h"

#include "base/clock.h"

#include <sys/param.h>

/* A single slow lap may only mean that we were preempted. */
enum {
	SLOW_LAPS = 3
};

#define each_switched_bank(bank, rotation) \
	vec_each(counters, (rotation)->cgroups) \
		vec_each(bank, &counters->banks) \
			if (bank_is_switched(bank))

static void begin_lap(struct rotation *rotation, uint64_t now)
{
	const uint64_t usual = (rotation->turns > 1 ? pace_lap : pace_look)(&rotation->pace,
									    now - rotation->began);

	rotation->length = pace_vary(&rotation->dice, usual);
	rotation->progress = 0;
}

static size_t turns_of(const struct bank *bank)
{
	return bank->by_kernel ? 1 : bank->turns;
}

/* Counted from now, so that after a late switch the next turn still has its full length. */
static void set_deadline(struct rotation *rotation, uint64_t now)
{
	uint64_t next = rotation->length;

	each_switched_bank(bank, rotation)
	{
		const uint64_t position = rotation->progress * turns_of(bank) / rotation->length;

		next = MIN(next, howmany((position + 1) * rotation->length, turns_of(bank)));
	}
	rotation->deadline = now + next - rotation->progress;
	rotation->progress = next;
	standby_defer(&rotation->standby, rotation->deadline);
}

/* With every turn enabled, the kernel rotates them. */
static void enable_all_turns(void *arg)
{
	const struct rotation *rotation = arg;

	each_switched_bank(bank, rotation) vec_each(set, &bank->sets)
		error_discard(counter_set_enable_turns(bank, set));
}

void rotation_prepare(struct rotation *rotation)
{
	if (rotation->turns > 1 && !rotation->for_kernel)
		standby_start(&rotation->standby, enable_all_turns, rotation);
}

void rotation_choose(struct rotation *rotation, struct cgroup_counters *counters)
{
	if (!rotation->turns)
		rotation->dice = pace_new_dice();
	vec_each(bank, &counters->banks) {
		if (!bank_is_switched(bank))
			continue;
		pace_shuffle(&rotation->dice, &bank->order, bank->turns);
		bank->turn = bank->order.at[0];
		rotation->turns = MAX(rotation->turns, bank->turns);
		rotation->pace.sets +=
			bank->cpu_wide ? bank->sets.len : bank_guess_sets(counters, bank);
		rotation->pace.tick = MAX(rotation->pace.tick, bank->tick);
	}
	rotation->pace.turns = rotation->turns;
	rotation->pace.interval = rotation->context->request->timing.interval_ns;
	rotation->pace.timeout = rotation->context->request->timing.timeout_ns;
	rotation->for_kernel |= counters->for_kernel && rotation->turns > 1;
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
	/* With no cost known yet the first lap is short, so even a short run has every turn. */
	begin_lap(rotation, now);
	set_deadline(rotation, now);
	/* Enabling every turn takes long on many CPUs, so it waits until the run has begun. */
	if (rotation->for_kernel)
		rotation->deadline = now;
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

static struct error *leave_to_kernel(struct rotation *rotation)
{
	const uint64_t began = clock_ns(CLOCK_MONOTONIC);

	count_log_warn(rotation->context->log,
		       "the kernel rotated the buckets, since pmutool could not switch them often "
		       "enough in 2.5%% of a CPU: periodic work can fool its fixed order, so the "
		       "estimates' errors are unknown");
	standby_has_acted(&rotation->standby, &rotation->unattended);
	standby_stop(&rotation->standby);
	rotation->by_kernel = true;
	rotation->turns = 1;
	each_switched_bank(bank, rotation)
	{
		bank->by_kernel = bank->turns > 1;
		vec_each(set, &bank->sets) {
			TRY(counter_set_switch(bank, set));
			/* A child that was being forked just then has missed it. */
			if (set->place.thread)
				TRY(counter_set_enable_turns(bank, set));
		}
	}

	const uint64_t now = clock_ns(CLOCK_MONOTONIC);

	rotation->pace.cost = now - began;
	rotation->spent = 0;
	begin_lap(rotation, now);
	return NULL;
}

static void learn_cost(struct rotation *rotation)
{
	struct pace *pace = &rotation->pace;
	struct pace found = *pace;

	found.cost = rotation->spent;
	rotation->spent = 0;
	if (rotation->turns == 1) {
		*pace = found;
	} else if (pace_is_too_slow(&found)) {
		/* Until that is certain, the laps stay short enough to give every turn. */
		rotation->for_kernel = ++rotation->slow_laps == SLOW_LAPS;
	} else {
		/* A lap in which we were preempted says little, so the cost grows slowly. */
		const uint64_t expected =
			MAX(pace->cost, pace_guess_cost(pace->sets, pace->turns, 0));

		pace->cost = MIN(found.cost, 4 * expected);
		rotation->slow_laps = 0;
	}
}

static struct error *advance(struct rotation *rotation, uint64_t now)
{
	const bool ends_lap = rotation->progress == rotation->length;

	if (ends_lap) {
		learn_cost(rotation);
		each_switched_bank(bank, rotation)
			pace_shuffle(&rotation->dice, &bank->order, bank->turns);
		begin_lap(rotation, now);
	}
	TRY(switch_turns(rotation));
	/* The turns that have just ended can be read without interrupting any CPU. */
	return ends_lap ? rotation->context->end_lap(rotation->context->arg) : NULL;
}

static struct error *step(struct rotation *rotation)
{
	const uint64_t now = clock_ns(CLOCK_MONOTONIC);
	struct error *error = NULL;

	if (now < rotation->deadline)
		return NULL;
	if (!rotation->for_kernel || rotation->by_kernel) {
		error = advance(rotation, now);
		rotation->spent += clock_ns(CLOCK_MONOTONIC) - now;
	}
	if (!error && rotation->for_kernel && !rotation->by_kernel)
		error = leave_to_kernel(rotation);
	set_deadline(rotation, clock_ns(CLOCK_MONOTONIC));
	/* The end of each interval is a look already. */
	if (rotation->by_kernel && rotation->pace.interval)
		rotation->deadline = 0;
	return error;
}

struct error *rotation_step(struct rotation *rotation)
{
	bool reopened = false;

	if (!rotation->deadline)
		return NULL;
	vec_each(counters, rotation->cgroups) {
		reopened |= counters->reopened && !rotation->by_kernel;
		counters->reopened = false;
	}

	const bool has_acted = standby_has_acted(&rotation->standby, &rotation->unattended);

	/* It has only the descriptors that were open when it started. */
	if (reopened) {
		standby_stop(&rotation->standby);
		rotation_prepare(rotation);
		standby_defer(&rotation->standby, rotation->deadline);
	}
	standby_begin_work(&rotation->standby);

	struct error *error = has_acted || reopened ? take_back(rotation) : NULL;

	error = error ?: step(rotation);
	standby_end_work(&rotation->standby);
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
