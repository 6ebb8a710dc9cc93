/* Enables and disables one place's groups. */
#include "base/clock.h"
#include "count/bank.h"

#include <sys/param.h>

/* Less time than this says nothing of whether a group can get its counters. */
static const uint64_t LEAST_JUDGED = NS_PER_MS / 2;

/* A member that the kernel refused in the group leads one of its own. */
static struct error *enable_group(struct counter_set *set, const struct bank_group *group, bool on)
{
	struct counter *members = &set->counters[group->first];

	members->on = on;
	for (size_t i = 0; i < group->members.len; i++)
		if (members[i].is_open && !members[i].member)
			TRY(perf_group_enable(&set->groups.at[members[i].group], on));
	return NULL;
}

static struct error *enable_clock(struct counter_set *set, bool on)
{
	set->clock.on = on;
	for (size_t i = 0; i < set->clock_parts; i++)
		TRY(perf_group_enable(&set->groups.at[set->clock.group + i], on));
	return NULL;
}

struct error *counter_set_switch(const struct bank *bank, struct counter_set *set)
{
	const uint64_t began = clock_ns(CLOCK_MONOTONIC);
	bool changed = false;

	if (!set->clock.on)
		TRY(enable_clock(set, true));
	/* Only enabling makes the kernel fill the counters anew, so that must come second. */
	for (int on = false; on <= true; on++) {
		vec_each(group, &bank->groups) {
			if (set->counters[group->first].on == on ||
			    bank_wants(bank, set, group) != on)
				continue;
			TRY(enable_group(set, group, on));
			changed = true;
		}
	}
	if (changed) {
		set->switched = clock_ns(CLOCK_MONOTONIC);
		set->switching += set->switched - began;
	}
	set->stopped = 0;
	return NULL;
}

struct error *counter_set_reset_turn(const struct bank *bank, struct counter_set *set)
{
	set->was_shared = true;
	vec_each(group, &bank->groups)
		if (group->first >= bank->first_switched)
			TRY(enable_group(set, group, false));
	return counter_set_switch(bank, set);
}

struct error *counter_set_enable_turns(const struct bank *bank, struct counter_set *set)
{
	vec_each(group, &bank->groups)
		if (group->turns[set->loosened].len)
			TRY(enable_group(set, group, true));
	return NULL;
}

struct error *counter_set_stop(const struct bank *bank, struct counter_set *set)
{
	vec_each(group, &bank->groups)
		TRY(enable_group(set, group, false));
	TRY(enable_clock(set, false));
	set->stopped = clock_ns(CLOCK_MONOTONIC);
	return NULL;
}

static bool falls_short(uint64_t running, uint64_t enabled)
{
	return enabled >= LEAST_JUDGED && running < enabled - enabled / 4;
}

/* The kernel brings each group to the head of its queue, so one that fits never waits long. */
static bool has_waited_too_long(const struct bank *bank, struct counter_set *set)
{
	enum {
		PATIENCE = 4 /* laps of that queue */
	};
	uint64_t longest = 0;

	vec_each(group, &bank->groups) {
		struct counter *leader = &set->counters[group->first];

		if (!leader->is_open || !group->turns[false].len || group->turns[true].len)
			continue;
		leader->waited = leader->fresh.running ? 0 : leader->waited + set->turn_time;
		longest = MAX(longest, leader->waited);
	}
	return longest > PATIENCE * bank->groups.len * bank->tick;
}

static bool is_starved(const struct bank *bank, struct counter_set *set)
{
	uint64_t running = 0;

	if (bank->by_kernel)
		return has_waited_too_long(bank, set);
	vec_each(group, &bank->groups) {
		const struct counter *leader = &set->counters[group->first];

		if (!group->turns[false].len)
			continue;
		if (!leader->is_open && bank->is_hybrid)
			return false;
		running += leader->fresh.running;
		if (!bank->is_hybrid && !group->turns[true].len &&
		    falls_short(leader->fresh.running, leader->fresh.enabled))
			return true;
	}
	return bank->is_hybrid && falls_short(running, set->clock.fresh.running);
}

struct error *counter_set_give_way(struct cgroup_counters *counters, const struct bank *bank,
				   struct counter_set *set, uint32_t lap)
{
	if (set->loosened || set->was_shared || !set->live || bank->first_spare == bank->width ||
	    !is_starved(bank, set))
		return NULL;
	/* The rival may be another of our turns, which a fork or a CPU's going has left enabled. */
	if (bank->turns > 1 && !bank->by_kernel && lap >= set->suspect_until) {
		set->suspect_until = lap + 2;
		return counter_set_reset_turn(bank, set);
	}
	count_log_warn(counters->context->log,
		       "another user took some of the counters of %s, so from then on its events "
		       "shared the rest one by one, and a metric's may have counted apart",
		       bank->pmu->name);
	set->loosened = counters->reopened = true;
	for (size_t i = bank->first_spare; i < bank->width; i++)
		set->counters[i].since = clock_ns(CLOCK_MONOTONIC);
	if (!set->place.thread)
		TRY(counter_set_open_spares(counters, bank, set));
	return counter_set_switch(bank, set);
}
