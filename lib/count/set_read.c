/* Reads one place's counters, and finds the time that they lost. */
#include "base/clock.h"
#include "base/saturate.h"
#include "count/bank.h"

#include <errno.h>
#include <sys/param.h>

/* What a read gives. Without PERF_FORMAT_GROUP there are no `values`, and `count` is the one. */
struct group_values {
	uint64_t count, enabled, running;
	uint64_t values[GROUP_READ_MAX];
};

struct set_reader {
	const struct bank *bank;
	const struct counter_set *set;
	bool evicted;     /* the latest counter's group */
	uint64_t longest; /* that any counter was enabled */
	size_t group;     /* the one that `latest` is of, from 1; or 0 */
	struct group_values latest;
};

static ssize_t read_raw(struct set_reader *reader, const struct counter *counter,
			struct reading *reading)
{
	const struct counter_set *set = reader->set;
	const size_t parts = counter == &set->clock ? set->clock_parts : 1;
	struct group_values *got = &reader->latest;
	ssize_t size = sizeof(*got);

	if (counter->member && reader->group == counter->group + 1) {
		*reading = (struct reading){got->values[counter->member], got->enabled,
					    got->running, 0};
		return size;
	}
	*reading = (struct reading){0};
	reader->group = 0;
	for (size_t i = 0; i < parts; i++) {
		const struct perf_group *group = &set->groups.at[counter->group + i];

		size = perf_group_read(group, counter->member, got, sizeof(*got));
		if (size <= 0)
			break;

		const bool has_values = (size_t)size > offsetof(struct group_values, values);

		reading->raw += has_values ? got->values[0] : got->count;
		reading->enabled = got->enabled;
		reading->running += got->running;
		/* A group falls apart when its CPU goes, and each member then reads for itself. */
		if (has_values && got->count == group->len)
			reader->group = counter->group + 1;
	}
	return size;
}

static struct error *read_counter(struct set_reader *reader, struct counter *counter,
				  const char *disturbance)
{
	struct reading now = counter->last;
	const char *cause = disturbance;

	if (counter->is_open) {
		const ssize_t size = read_raw(reader, counter, &now);

		if (size < 0)
			return error_errno(errno, "cannot read a counter of %s",
					   reader->bank->pmu->name);
		/* The other members of an evicted group still read, but stand still. */
		reader->evicted = !size || (reader->evicted && counter->member);
		if (reader->evicted) {
			now = counter->last;
			cause = "it is pinned, and another user has the counter that it needs";
		}
	} else {
		cause = counter->refused ? NULL : counter->trouble;
	}

	const uint64_t time = reader->set->stopped ?: clock_ns(CLOCK_MONOTONIC);
	const uint64_t enabled = excess(now.enabled, counter->last.enabled);

	counter->fresh.raw += excess(now.raw, counter->last.raw);
	counter->fresh.enabled += enabled;
	counter->fresh.running += excess(now.running, counter->last.running);
	if (cause) {
		counter->fresh.gap += excess(excess(time, counter->since), enabled);
		counter->trouble = cause;
	}
	counter->last = now;
	counter->since = time;
	reader->longest = MAX(reader->longest, enabled);
	return NULL;
}

/*
 * Until when the set is known to have lived. Some turn has been enabled ever since the last switch,
 * so if the set died after that, the longest enabled time tells when.
 */
static uint64_t lived_until(const struct counter_set *set, uint64_t longest)
{
	return longest ? MAX(set->clock.since, set->switched) + longest : set->clock.since;
}

/* It stands still with a dead set, so that the time can later become a gap. */
static void read_wall_clock(struct counter_set *set, uint64_t longest, const char *disturbance)
{
	struct counter *clock = &set->clock;
	const char *cause = set->live ? disturbance : clock->trouble;
	const uint64_t now = MAX(set->stopped ?: clock_ns(CLOCK_MONOTONIC), clock->since);
	const uint64_t until = MIN(now, lived_until(set, longest));

	clock->fresh.running += until - clock->since;
	clock->since = cause ? now : until;
	clock->fresh.gap += clock->since - until;
	clock->trouble = cause ?: clock->trouble;
}

static struct error *read_rest(const struct bank *bank, struct counter_set *set,
			       const char *disturbance)
{
	struct set_reader reader = {.bank = bank, .set = set};

	/* A switched counter is often disabled, so only the clock can tell its gaps. */
	for (size_t i = bank->first_switched; i < counter_set_width(bank, set); i++)
		TRY(read_counter(&reader, &set->counters[i], NULL));
	if (bank->has_clock)
		return read_counter(&reader, &set->clock, disturbance);
	if (bank_is_switched(bank))
		read_wall_clock(set, reader.longest, disturbance);
	return NULL;
}

struct error *counter_set_read_switched(const struct bank *bank, struct counter_set *set)
{
	return read_rest(bank, set, NULL);
}

struct error *counter_set_read(const struct bank *bank, struct counter_set *set,
			       const char *disturbance)
{
	struct set_reader reader = {.bank = bank, .set = set};

	for (size_t i = 0; i < bank->first_switched; i++)
		TRY(read_counter(&reader, &set->counters[i], disturbance));
	return read_rest(bank, set, disturbance);
}

/* For how long the turn was enabled; UINT64_MAX if none of its counters is open. */
static uint64_t time_of_turn(const struct bank *bank, const struct counter_set *set, size_t turn)
{
	vec_each(group, &bank->groups) {
		const struct indexes *turns = &group->turns[set->loosened];
		const struct counter *leader = &set->counters[group->first];

		if (leader->is_open && indexes_have(turns, turn))
			return leader->fresh.enabled / (bank->by_kernel ? 1 : turns->len);
	}
	return UINT64_MAX;
}

/* While a guest has the PMU to itself, the events' times stand still and the clock's runs on. */
uint64_t counter_set_turn_time(const struct bank *bank, const struct counter_set *set)
{
	const uint64_t whole = set->clock.fresh.running;
	uint64_t sum = set->switching, longest = 0;

	if (!set->excludes_guests || bank->turns < 2)
		return whole;
	for (size_t turn = 0; turn < bank->turns; turn++) {
		const uint64_t time = MIN(time_of_turn(bank, set, turn), whole);

		sum += time;
		longest = MAX(longest, time);
	}
	return MIN(bank->by_kernel ? longest : sum, whole);
}

bool counter_set_is_frozen(const struct bank *bank, const struct counter_set *set, uint64_t *when)
{
	struct set_reader reader = {.bank = bank, .set = set};

	vec_each(group, &bank->groups) {
		const struct counter *counter = &set->counters[group->first];
		struct reading first;
		struct reading second;

		if (!counter->is_open || !counter->on || read_raw(&reader, counter, &first) <= 0)
			continue;

		const uint64_t enabled = excess(first.enabled, counter->last.enabled);

		*when = group->first < bank->first_switched ? counter->since + enabled
							    : lived_until(set, enabled);
		/* A live counter's enabled time keeps up with the wall, and moves between reads. */
		return clock_ns(CLOCK_MONOTONIC) > *when + NS_PER_MS &&
		       read_raw(&reader, counter, &second) > 0 && second.enabled == first.enabled;
	}
	return false;
}
