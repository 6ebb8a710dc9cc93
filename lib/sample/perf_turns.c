#include "sample/perf_turns.h"

#include "base/clock.h"

#include <sys/param.h>

void perf_turns_init(struct perf_turns *turns, const struct sample_plan *plan)
{
	turns->dice = pace_new_dice();
	vec_each(group, &plan->groups) {
		if (group->turn && group->turn == group->lap)
			vec_push(turns, {.first = group->lap});
		if (group->turn)
			turns->at[turns->len - 1].pace.turns++;
	}
	vec_each(lap, turns)
		pace_shuffle(&turns->dice, &lap->order, lap->pace.turns);
}

void perf_turns_free(struct perf_turns *turns)
{
	vec_each(lap, turns)
		vec_free(&lap->order);
	vec_free(turns);
}

static uint32_t current_turn(const struct perf_lap *lap)
{
	return lap->first + (uint32_t)lap->order.at[lap->position];
}

bool perf_turns_wants(const struct perf_turns *turns, const struct plan_group *group)
{
	vec_each(lap, turns)
		if (lap->first == group->lap)
			return current_turn(lap) == group->turn;
	return true;
}

static void time_lap(struct perf_turns *turns, struct perf_lap *lap, uint64_t now)
{
	lap->turn_ns =
		pace_vary(&turns->dice, pace_lap(&lap->pace, now - turns->began)) / lap->pace.turns;
}

/* One place at a time, so that each is without a turn for as short a time as can be. */
static struct error *hand_over(struct perf_lap *lap, const struct opened_groups *groups,
			       uint32_t from, uint32_t to)
{
	lap->pace.sets = 0;
	vec_each(group, groups) {
		if (!group->planned || group->planned->turn != from)
			continue;
		lap->pace.sets++;
		TRY(perf_group_enable(&group->fds, false));
		/* A place's turns were opened in a row. */
		TRY(perf_group_enable(&group[(int)to - (int)from].fds, true));
	}
	return NULL;
}

static struct error *next_turn(struct perf_turns *turns, struct perf_lap *lap,
			       const struct opened_groups *groups, uint64_t now)
{
	const uint32_t from = current_turn(lap);

	if (++lap->position == lap->order.len) {
		lap->position = 0;
		pace_shuffle(&turns->dice, &lap->order, lap->pace.turns);
		time_lap(turns, lap, now);
	}
	if (current_turn(lap) == from)
		return NULL;

	/* Our own CPU time, which being preempted does not add to. */
	const uint64_t before = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	TRY(hand_over(lap, groups, from, current_turn(lap)));
	lap->pace.cost = (clock_ns(CLOCK_THREAD_CPUTIME_ID) - before) * lap->pace.turns;
	return NULL;
}

struct error *perf_turns_step(struct perf_turns *turns, const struct opened_groups *groups)
{
	const uint64_t now = clock_ns(CLOCK_MONOTONIC);

	turns->began = turns->began ?: now;
	turns->deadline = 0;
	vec_each(lap, turns) {
		if (lap->pace.turns == 1)
			continue;
		if (!lap->deadline)
			time_lap(turns, lap, now);
		else if (now >= lap->deadline)
			TRY(next_turn(turns, lap, groups, now));
		if (now >= lap->deadline)
			lap->deadline = clock_ns(CLOCK_MONOTONIC) + lap->turn_ns;
		turns->deadline = MIN(turns->deadline ?: UINT64_MAX, lap->deadline);
	}
	return NULL;
}
