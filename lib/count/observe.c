/* From the counters' fresh readings to observations. */
#include "count/counters.h"

#include <sys/param.h>

static bool is_switched(const struct event_home *home)
{
	return home->counters.len && home->counters.at[0] >= home->bank->first_switched;
}

/* Beside a rival the kernel rotates the steady groups too, so they need their laps. */
static bool gives_steady(const struct counter_set *set, const struct slice_end *end)
{
	return end->ends_interval || set->loosened;
}

/* The clock and the event start and stop moments apart, which is no reason to scale. */
static uint64_t time_on_kind(uint64_t there, uint64_t running)
{
	return there > running + running / 200 ? there : running;
}

static void apply_clock(const struct event_home *home, const struct counter_set *set,
			struct observation *seen)
{
	const struct bank *bank = home->bank;
	const struct reading *clock = &set->clock.fresh;
	struct reading *reading = &seen->reading;

	if (!is_switched(home)) {
		if (bank->is_hybrid)
			reading->enabled = time_on_kind(set->steady_time, reading->running);
		return;
	}
	if (clock->gap > reading->gap) {
		reading->gap = clock->gap;
		seen->trouble = set->clock.trouble;
	}
	if (bank->turns > 1) {
		reading->enabled = set->turn_time;
		seen->blind = (double)set->switching /
			      (double)MAX(seen->slice.end - seen->slice.start, set->switching + 1);
	} else if (bank->is_hybrid) {
		reading->enabled = time_on_kind(clock->running, reading->running);
	}
}

/* Fills in what the event's counters in that set have counted. */
static void pool_copies(const struct cgroup_counters *counters, size_t event,
			const struct counter_set *set, struct observation *seen)
{
	const struct event_home *home = &counters->homes[event];
	const char *reason = counters->plan->schedule.events.at[event].reason;
	uint64_t level = 0;

	seen->refused = home->counters.len;
	vec_each(index, &home->counters) {
		const struct counter *counter = &set->counters[*index];

		if (*index >= counter_set_width(home->bank, set))
			continue;
		reading_add_copy(&seen->reading, &counter->fresh);
		level = counter->fresh.running ? counter->last.raw : level;
		seen->refused &= counter->refused;
		if (counter->refused || counter->fresh.gap)
			seen->trouble = counter->trouble;
	}
	if (counters->plan->events.at[event].snapshot)
		seen->reading.raw = level;
	if (seen->refused)
		return;
	apply_clock(home, set, seen);
	if (reason && !seen->reading.running)
		seen->trouble = count_log_reason(counters->context->log, reason);
}

static void note_unfollowed(const struct slice_end *end, struct observation *seen)
{
	const struct slice *slice = &seen->slice;
	const uint64_t gap = MIN(end->unfollowed, slice->end - slice->start - slice->disabled);

	if (!gap || seen->refused)
		return;
	seen->reading.gap = MAX(seen->reading.gap, gap);
	seen->trouble = "the kernel stopped counting at the exec of a program that is setuid or "
			"setgid, has capabilities or is unreadable (run stat as the user and group "
			"that it runs as, or count with -a)";
}

static void take_off_pauses(uint64_t *paused, struct reading *reading)
{
	const uint64_t part = MIN(*paused, reading->raw);

	reading->raw -= part;
	*paused -= part;
}

static void observe_event(const struct cgroup_counters *counters, size_t index,
			  const struct slice_end *end)
{
	const struct count_context *context = counters->context;
	const struct event_home *home = &counters->homes[index];
	const struct event *event = &counters->plan->events.at[index];

	vec_each(set, &home->bank->sets) {
		const bool has_laps = is_switched(home) || set->loosened;
		struct observation seen = {context->run,
					   has_laps ? end->slice : end->interval,
					   &set->place,
					   counters->plan->counted[index],
					   .reading = end->tools[event->tool],
					   .lap = end->lap,
					   .ends_lap = end->ends_lap || !has_laps,
					   .fixed_order = home->bank->by_kernel};

		/* A time that we measure belongs to the whole run, so one place has it. */
		if (event->tool ? set > home->bank->sets.at
				: set->repeats_package && event->per_pkg)
			continue;
		if (!has_laps && !end->ends_interval)
			continue;
		if (!event->tool)
			pool_copies(counters, index, set, &seen);
		else if (event->tool != TOOL_ELAPSED)
			seen.trouble = "it is known only for the whole run of a command";
		/* On a hybrid machine the command has many sets, but it lost the time once. */
		if (!event->tool && !home->bank->cpu_wide && set == home->bank->sets.at)
			note_unfollowed(end, &seen);
		if (end->all_disabled && !seen.trouble)
			seen.trouble = "counting was disabled, until --control should enable it";
		take_off_pauses(&context->paused[seen.counted], &seen.reading);
		context->sink->observe(context->sink->arg, &seen);
	}
}

static struct error *read_set(const struct cgroup_counters *counters, const struct bank *bank,
			      struct counter_set *set, const struct slice_end *end)
{
	if (counters->counting && gives_steady(set, end))
		TRY(counter_set_read(bank, set, NULL));
	else if (counters->counting && bank_is_switched(bank))
		TRY(counter_set_read_switched(bank, set));
	return NULL;
}

static struct error *renew_set(struct cgroup_counters *counters, const struct bank *bank,
			       struct counter_set *set, const struct slice_end *end)
{
	const size_t first = gives_steady(set, end) ? 0 : bank->first_switched;
	struct error *error =
		counters->counting ? counter_set_give_way(counters, bank, set, end->lap) : NULL;

	for (size_t i = first; i < bank->width; i++)
		set->counters[i].fresh = (struct reading){0};
	set->clock.fresh = (struct reading){0};
	set->steady_time = first ? set->steady_time : 0;
	set->switching = 0;
	set->was_shared = false;
	return error;
}

struct error *counters_observe(struct cgroup_counters *counters, const struct slice_end *end)
{
	vec_each(bank, &counters->banks) {
		vec_each(set, &bank->sets) {
			TRY(read_set(counters, bank, set, end));
			set->steady_time += set->clock.fresh.running;
			set->turn_time = counter_set_turn_time(bank, set);
		}
	}
	for (size_t i = 0; i < counters->plan->events.len; i++)
		if (counters->homes[i].bank)
			observe_event(counters, i, end);
	vec_each(bank, &counters->banks) {
		vec_each(set, &bank->sets)
			TRY(renew_set(counters, bank, set, end));
	}
	return NULL;
}
