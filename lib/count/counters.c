/* The life of a round's banks: laid out, opened, started, stopped and closed. */
#include "count/counters.h"

#include "base/clock.h"
#include "base/sysroot.h"
#include "schedule/pace.h"

#include <sys/param.h>

/* Adds it if it is not there. */
static struct bank *find_bank(struct cgroup_counters *counters, const struct pmu *pmu,
			      const struct event *event)
{
	const bool cpu_wide = pmu->kind == PMU_UNCORE ||
			      count_is_cpu_wide(counters->context->target->scope, event);

	vec_each(bank, &counters->banks) {
		if (bank->pmu == pmu && bank->cpu_wide == cpu_wide)
			return bank;
	}
	return vec_push(&counters->banks, {.pmu = pmu, .cpu_wide = cpu_wide});
}

static bool is_opened(const struct cgroup_counters *counters, const struct schedule_group *group)
{
	return group->round == counters->round && !count_is_left_to_agent(counters->context, group);
}

/* An event with no counter still has a row in each of its places, in the first round. */
static void make_banks(struct cgroup_counters *counters)
{
	const struct schedule *schedule = &counters->plan->schedule;
	const struct event *events = schedule->list.at;

	for (size_t i = 0; i < schedule->groups.len; i++) {
		const struct schedule_group *group = &schedule->groups.at[i];

		if (is_opened(counters, group))
			vec_push(&find_bank(counters, group->pmu, &events[group->members.at[0]])
					  ->planned,
				 i);
	}
	for (size_t i = 0; i < schedule->events.len; i++)
		if (!schedule->events.at[i].slots.len)
			find_bank(counters, events[i].pmu, &events[i]);

	/* From here on, no bank moves. */
	counters->homes = xcalloc(schedule->events.len, sizeof(*counters->homes));
	for (size_t i = 0; i < schedule->events.len; i++) {
		if (!schedule->events.at[i].slots.len && !counters->round)
			counters->homes[i].bank = find_bank(counters, events[i].pmu, &events[i]);
		vec_each(bank, &counters->banks)
			bank->has_per_pkg |= events[i].per_pkg && bank->pmu == events[i].pmu;
	}
}

static uint64_t read_tick(const struct pmu *pmu)
{
	enum {
		USUAL_MS = 4,
		MOST_MS = 3600000
	};
	int64_t ms = 0;

	error_discard(
		sysroot_read_int(&ms, PMU_FOLDER "/%s/perf_event_mux_interval_ms", pmu->name));
	return (uint64_t)(ms > 0 && ms <= MOST_MS ? ms : USUAL_MS) * NS_PER_MS;
}

/*
 * The kernel would rotate the steady groups too, and give all of them uneven shares. So if it is
 * going to have the turns, that must be known before the groups are made.
 */
static void foresee_pace(struct cgroup_counters *counters)
{
	const struct count_context *context = counters->context;
	const struct count_timing *timing = &context->request->timing;
	struct pace pace = {timing->interval_ns, timing->timeout_ns, .turns = 1};

	vec_each(bank, &counters->banks) {
		size_t turns = 0, width = 0;

		vec_each(index, &bank->planned) {
			const struct schedule_group *group =
				&counters->plan->schedule.groups.at[*index];

			turns += group->is_turn;
			width += group->is_turn ? group->members.len : 0;
		}
		if (turns < 2)
			continue;
		bank->tick = read_tick(bank->pmu);
		pace.tick = MAX(pace.tick, bank->tick);
		pace.turns = MAX(pace.turns, turns);
		pace.cost += pace_guess_cost(
			bank_guess_sets(counters, bank) * context->plan->cgroups.len, turns, width);
	}
	counters->for_kernel = pace_is_too_slow(&pace);
}

struct error *counters_lay_out(struct cgroup_counters *counters, size_t round)
{
	const struct count_context *context = counters->context;
	const struct count_timing *timing = &context->request->timing;
	bool needs_topology = false;

	counters->round = round;
	counters->started = 0;
	counters->counting = counters->reopened = false;
	counters->on_exec = context->target->scope == SCOPE_COMMAND && !timing->delay_ns &&
			    !timing->start_disabled;
	make_banks(counters);
	vec_each(bank, &counters->banks)
		needs_topology |= bank->cpu_wide || bank->pmu->has_cpus;
	if (needs_topology)
		TRY(topology_read(&counters->topology));
	foresee_pace(counters);
	vec_each(bank, &counters->banks) {
		bank_make_groups(counters, bank);
		TRY(bank_lay_out(counters, bank));
	}
	return NULL;
}

static struct error *open_thread(void *arg, size_t number, const struct target_thread *thread)
{
	struct cgroup_counters *counters = arg;
	size_t count = 0;

	vec_each(bank, &counters->banks) {
		struct counter_set *sets = bank_thread_sets(counters, bank, number, thread, &count);

		for (size_t i = 0; i < count; i++)
			TRY(counter_set_open(counters, bank, &sets[i]));
	}
	return NULL;
}

/* If they are not opened again, they are like those of a thread that has ended. */
static void close_thread(void *arg, size_t number)
{
	struct cgroup_counters *counters = arg;
	size_t count = 0;

	vec_each(bank, &counters->banks) {
		struct counter_set *sets = bank_thread_sets(counters, bank, number, NULL, &count);

		for (size_t i = 0; i < count; i++) {
			counter_set_close(bank, &sets[i]);
			sets[i].live = true;
		}
	}
}

struct error *counters_open(struct cgroup_counters *counters)
{
	struct target *target = counters->context->target;
	size_t descriptors = 0;

	vec_each(bank, &counters->banks) {
		const size_t width = bank->cpu_wide ? bank->first_spare : bank->width;

		descriptors +=
			(bank->sets.len ?: bank_guess_sets(counters, bank)) *
			(width + (bank->is_hybrid && !bank->by_cpu ? cpuset_count(&bank->pmu->cpus)
								   : bank->has_clock));
	}
	TRY(perf_reserve(descriptors));
	vec_each(bank, &counters->banks) {
		vec_each(set, &bank->sets)
			TRY(counter_set_open(counters, bank, set));
	}
	if (target->scope == SCOPE_TASKS)
		TRY(target_attach(target,
				  &(struct attach_calls){open_thread, close_thread, counters}));
	count_log_warn_all(counters->context->log, &target->warnings);
	if (perf_leaves_out_guests())
		count_log_warn(counters->context->log,
			       "the core's events leave out guests, since a virtual machine has "
			       "the PMU to itself while it runs");
	return NULL;
}

bool counters_use_cpus(const struct cgroup_counters *counters)
{
	vec_each(bank, &counters->banks) {
		if (bank->cpu_wide)
			return true;
	}
	return false;
}

struct error *counters_follow_cpus(struct cgroup_counters *counters)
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

/* Throws away what the set has counted since it was last read. */
static struct error *drop_counts(const struct bank *bank, struct counter_set *set)
{
	scoped(freep) struct counter *before =
		xmemdup(set->counters, bank->width * sizeof(*set->counters));
	const struct reading clock = set->clock.fresh;

	TRY(counter_set_read(bank, set, NULL));
	for (size_t i = 0; i < bank->width; i++)
		set->counters[i].fresh = before[i].fresh;
	set->clock.fresh = clock;
	return NULL;
}

static struct error *start_set(const struct bank *bank, struct counter_set *set, bool late)
{
	/* The kernel enables a stopped counter when it moves it to a new owner CPU. */
	if (late && bank->pmu->kind == PMU_UNCORE) {
		TRY(counter_set_stop(bank, set));
		TRY(drop_counts(bank, set));
	}
	set->clock.since = clock_ns(CLOCK_MONOTONIC);
	TRY(counter_set_switch(bank, set));
	set->died = clock_ns(CLOCK_MONOTONIC);
	for (size_t i = 0; i < bank->width; i++)
		set->counters[i].since = set->died;
	return NULL;
}

/*
 * To start or stop all of a CPU's turns interrupts it for each, and to read them only once. So
 * where the kernel rotates, the count runs from one reading to another, as an interval does.
 */
static bool is_timed_by_reads(const struct bank *bank)
{
	return bank->cpu_wide && bank->by_kernel;
}

struct error *counters_start(struct cgroup_counters *counters, bool late)
{
	if (late)
		TRY(counters_follow_cpus(counters));
	counters->started = counters->started ?: clock_ns(CLOCK_MONOTONIC);
	counters->counting = true;
	vec_each(bank, &counters->banks) {
		vec_each(set, &bank->sets)
			TRY(start_set(bank, set, late));
	}
	vec_each(bank, &counters->banks) {
		vec_each(set, &bank->sets)
			TRY(is_timed_by_reads(bank) ? drop_counts(bank, set) : NULL);
	}
	return NULL;
}

struct error *counters_stop(struct cgroup_counters *counters)
{
	/* Once stopped, a live counter can no longer be told from a frozen one. */
	TRY(counters_follow_cpus(counters));
	counters->counting = false;
	vec_each(bank, &counters->banks) {
		vec_each(set, &bank->sets)
			TRY(is_timed_by_reads(bank) ? counter_set_read(bank, set, NULL) : NULL);
	}
	vec_each(bank, &counters->banks) {
		vec_each(set, &bank->sets) {
			TRY(counter_set_stop(bank, set));
			TRY(is_timed_by_reads(bank) ? drop_counts(bank, set) : NULL);
			if (bank->cpu_wide && !set->live)
				bank_note_gap(counters, bank, set);
		}
	}
	return NULL;
}

struct error *counters_read(struct cgroup_counters *counters)
{
	vec_each(bank, &counters->banks) {
		vec_each(set, &bank->sets)
			TRY(counter_set_read(bank, set, NULL));
	}
	return NULL;
}

void counters_close(struct cgroup_counters *counters)
{
	vec_each(bank, &counters->banks) {
		vec_each(set, &bank->sets) {
			counter_set_close(bank, set);
			free(set->counters);
			free(set->cpus);
		}
		vec_free(&bank->sets);
		vec_each(group, &bank->groups) {
			vec_free(&group->members);
			vec_free(&group->turns[false]);
			vec_free(&group->turns[true]);
		}
		vec_free(&bank->groups);
		vec_free(&bank->planned);
		vec_free(&bank->order);
	}
	vec_free(&counters->banks);
	for (size_t i = 0; counters->homes && i < counters->plan->schedule.events.len; i++)
		vec_free(&counters->homes[i].counters);
	free(take(counters->homes));
}
