#include "count/counters.h"

#include "base/clock.h"
#include "count/spot.h"

#include <sys/ioctl.h>

struct group_home {
	size_t bank, first; /* the index of its leader among a spot's counters */
};

void count_log_warn(struct count_log *log, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	scoped(freep) char *text = xvasprintf(format, args);
	va_end(args);
	intern_add_text(&log->warnings, text);
}

const char *count_log_reason(struct count_log *log, const char *text)
{
	const uint32_t number = intern_add_text(&log->reasons, text);

	return log->reasons.keys.at[number].bytes;
}

void count_log_free(struct count_log *log)
{
	intern_free(&log->warnings);
	intern_free(&log->reasons);
}

bool count_is_cpu_wide(enum schedule_scope scope, const struct event *event)
{
	return scope == SCHEDULE_CPUS || event->pmu->kind == PMU_UNCORE || event->percpu;
}

/* Adds it if it is not there. */
static struct bank *find_bank(struct counters *counters, const struct pmu *pmu,
			      const struct event *event)
{
	const bool cpu_wide =
		pmu->kind == PMU_UNCORE || count_is_cpu_wide(counters->target.scope, event);

	vec_each(bank, &counters->banks) {
		if (bank->pmu == pmu && bank->cpu_wide == cpu_wide)
			return bank;
	}
	return vec_push(&counters->banks, {.pmu = pmu, .cpu_wide = cpu_wide});
}

static void make_banks(struct counters *counters)
{
	const struct schedule *schedule = counters->schedule;
	const struct event *events = counters->list->at;

	counters->homes = xcalloc(schedule->groups.len, sizeof(*counters->homes));
	for (size_t i = 0; i < schedule->groups.len; i++) {
		const struct schedule_group *group = &schedule->groups.at[i];

		if (group->round != counters->round)
			continue;

		struct bank *bank = find_bank(counters, group->pmu, &events[group->members.at[0]]);

		counters->homes[i] =
			(struct group_home){(size_t)(bank - counters->banks.at), bank->width};
		vec_push(&bank->groups, i);
		bank->width += group->members.len;
	}
	/* An event with no counter still has a row in each of its places. */
	for (size_t i = 0; i < schedule->events.len; i++) {
		if (!schedule->events.at[i].slots.len)
			find_bank(counters, events[i].pmu, &events[i]);
		vec_each(bank, &counters->banks)
			bank->has_per_pkg |= events[i].per_pkg && bank->pmu == events[i].pmu;
	}
}

struct error *counters_open(struct counters *counters)
{
	size_t descriptors = 0;
	bool needs_topology = false;

	make_banks(counters);
	vec_each(bank, &counters->banks)
		needs_topology |= bank->cpu_wide || bank->pmu->has_cpus;
	if (needs_topology)
		TRY(topology_read(&counters->topology));
	vec_each(bank, &counters->banks) {
		TRY(bank_lay_out(counters, bank));
		descriptors += bank->width * bank->spots.len;
	}
	TRY(perf_reserve(descriptors));
	vec_each(bank, &counters->banks) {
		vec_each(spot, &bank->spots)
			TRY(spot_open(counters, bank, spot));
	}
	return NULL;
}

bool counters_use_cpus(const struct counters *counters)
{
	vec_each(bank, &counters->banks) {
		if (bank->cpu_wide)
			return true;
	}
	return false;
}

struct error *counters_follow_cpus(struct counters *counters)
{
	if (!counters_use_cpus(counters))
		return NULL;
	TRY(topology_read(&counters->topology));
	vec_each(bank, &counters->banks) {
		if (bank->cpu_wide)
			TRY(bank_follow(counters, bank));
	}
	return NULL;
}

static struct error *start_spot(const struct counters *counters, const struct bank *bank,
				struct spot *spot, bool late)
{
	/* The kernel enables a stopped counter when it moves it to a new owner CPU. */
	if (late)
		TRY(spot_read(bank, spot, NULL));
	if (bank->cpu_wide || !counters->target.on_exec)
		TRY(spot_switch(bank, spot, PERF_EVENT_IOC_ENABLE));

	const uint64_t now = clock_ns(CLOCK_MONOTONIC);

	spot->died = now;
	for (size_t i = 0; i < bank->width; i++) {
		spot->counters[i].fresh = (struct reading){0};
		spot->counters[i].since = now;
	}
	return NULL;
}

struct error *counters_start(struct counters *counters, bool late)
{
	if (late)
		TRY(counters_follow_cpus(counters));
	counters->started = clock_ns(CLOCK_MONOTONIC);
	vec_each(bank, &counters->banks) {
		vec_each(spot, &bank->spots)
			TRY(start_spot(counters, bank, spot, late));
	}
	return NULL;
}

struct error *counters_stop(struct counters *counters)
{
	/* Once stopped, a live counter can no longer be told from a frozen one. */
	TRY(counters_follow_cpus(counters));
	vec_each(bank, &counters->banks) {
		vec_each(spot, &bank->spots) {
			TRY(spot_switch(bank, spot, PERF_EVENT_IOC_DISABLE));
			if (bank->cpu_wide && !spot->live)
				bank_note_gap(counters, bank, spot);
		}
	}
	return NULL;
}

/* The clock and the event start and stop moments apart, which is no reason to scale. */
static void apply_clock(struct reading *reading, const struct counter *clock)
{
	const uint64_t there = clock->fresh.running;

	reading->enabled =
		there > reading->running + reading->running / 200 ? there : reading->running;
}

static struct tally tally_in_spot(const struct counters *counters, size_t event,
				  const struct bank *bank, const struct spot *spot)
{
	const struct schedule_event *planned = &counters->schedule->events.at[event];
	struct reading reading = {0};
	const char *trouble = NULL;
	bool refused = planned->slots.len;
	const bool is_level = counters->list->at[event].snapshot;

	vec_each(slot, &planned->slots) {
		const struct group_home *home = &counters->homes[slot->group];

		if (&counters->banks.at[home->bank] != bank)
			continue;

		const struct counter *counter = &spot->counters[home->first + slot->member];

		reading_add_copy(&reading, &counter->fresh);
		if (is_level)
			reading.raw = counter->last.raw;
		refused &= counter->refused;
		if (counter->refused || counter->fresh.gap)
			trouble = counter->trouble;
	}
	if (bank->has_clock && !refused)
		apply_clock(&reading, &spot->counters[bank->width - 1]);

	struct tally tally = tally_of(reading, is_level);

	tally.refused = refused;
	tally.trouble = planned->reason && !tally.sum.running && !refused
				? count_log_reason(counters->log, planned->reason)
				: trouble;
	return tally;
}

/* NULL if the event belongs to another round. */
static const struct bank *bank_of_event(struct counters *counters, size_t index)
{
	const struct schedule_event *planned = &counters->schedule->events.at[index];
	const struct event *event = &counters->list->at[index];

	if (!planned->slots.len)
		return counters->round ? NULL : find_bank(counters, event->pmu, event);

	const size_t group = planned->slots.at[0].group;

	if (counters->schedule->groups.at[group].round != counters->round)
		return NULL;
	return &counters->banks.at[counters->homes[group].bank];
}

struct error *counters_collect(struct counters *counters, count_sink *sink, void *arg)
{
	vec_each(bank, &counters->banks) {
		vec_each(spot, &bank->spots) {
			if (counters->started)
				TRY(spot_read(bank, spot, NULL));
		}
	}
	for (size_t i = 0; i < counters->list->len; i++) {
		const struct bank *bank = bank_of_event(counters, i);
		const struct event *event = &counters->list->at[i];

		for (size_t s = 0; bank && s < bank->spots.len; s++) {
			const struct spot *spot = &bank->spots.at[s];

			if (event->tool ? s > 0 : spot->repeats_package && event->per_pkg)
				continue;

			const struct tally tally = tally_in_spot(counters, i, bank, spot);

			sink(arg, i, &spot->place, &tally);
		}
	}
	vec_each(bank, &counters->banks) {
		vec_each(spot, &bank->spots) {
			for (size_t i = 0; i < bank->width; i++)
				spot->counters[i].fresh = (struct reading){0};
		}
	}
	return NULL;
}

void counters_close(struct counters *counters)
{
	vec_each(bank, &counters->banks) {
		vec_each(spot, &bank->spots) {
			spot_close(bank, spot);
			free(spot->counters);
			free(spot->cpus);
		}
		vec_free(&bank->spots);
		vec_free(&bank->groups);
	}
	vec_free(&counters->banks);
	free(take(counters->homes));
}
