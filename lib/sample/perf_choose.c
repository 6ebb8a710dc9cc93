/* Which events the `perf` back end samples, how often, and on which CPUs. */
#include "sample/perf_state.h"

#include "arch/models.h"
#include "base/clock.h"
#include "base/file.h"
#include "pmu/parse.h"
#include "pmu/topology.h"
#include "sample/lockstep.h"

#include <errno.h>
#include <inttypes.h>
#include <sched.h>
#include <sys/param.h>
#include <unistd.h>

#define CANNOT_INTERRUPT \
	"it cannot interrupt; 'pmutool stat' counts it, and -e '{a,b}:S' reads b at a's samples"

enum {
	SHORTEST_CLOCK_PERIOD = 10000, /* the kernel's timer stretches any shorter one to this */
	TRIAL_PERIOD = 100000,
	TRIALS = 3,
};

/* The running kernel decides, so this does not go through the sysroot. */
static uint64_t kernel_setting(const char *name, uint64_t usual)
{
	scoped(freep) char *path = xasprintf("/proc/sys/kernel/perf_event_%s", name);
	scoped(bytes_free) struct bytes text = {0};

	return error_discard(file_read(path, 64, &text)) ? usual : strtoull(text.at, NULL, 10);
}

uint64_t sampler_max_frequency(void)
{
	return kernel_setting("max_sample_rate", 100000) ?: 1;
}

/* Some virtual PMUs count, and accept a period, but never interrupt. */
static bool interrupts_on(const struct event *event, int cpu)
{
	union event_attr full = event_attr(event, -1);
	scoped(perf_group_close) struct perf_group group = {0};
	bool seen = false;

	full.attr.sample_period = TRIAL_PERIOD;
	full.attr.precise_ip = full.attr.exclude_user = 0;
	if (perf_group_add(&group, &full, (struct perf_site){.cpu = cpu}))
		return false;
	/* Short of locked memory we cannot tell, and the real rings will say so. */
	if (perf_group_map(&group, (size_t)getpagesize()))
		return true;

	const uint64_t deadline = clock_ns(CLOCK_THREAD_CPUTIME_ID) + 2 * NS_PER_MS;

	while (!seen && clock_ns(CLOCK_THREAD_CPUTIME_ID) < deadline) {
		for (int i = 0; i < TRIAL_PERIOD / 4 && !seen; i++)
			seen = __atomic_load_n(&group.page->data_head, __ATOMIC_RELAXED);
	}
	return seen;
}

static bool is_on(const struct event *event, int cpu)
{
	return !event->pmu->has_cpus || cpuset_has(&event->pmu->cpus, cpu);
}

/* The trial names our CPU, because before Linux 6.6 Arm's drivers need that where cores differ. */
static bool cycles_interrupt(const struct sampler *sampler)
{
	scoped(event_list_free) struct event_list events = {0};

	if (error_discard(events_parse_text(sampler->request->catalog, "cycles:u", &events)))
		return false;
	for (int trial = 0; trial < TRIALS; trial++) {
		const int cpu = sched_getcpu();
		const struct event *event = NULL;

		vec_each(instance, &events)
			event = event ?: is_on(instance, cpu) ? instance : NULL;
		if (!event || (!event->pmu->absent && interrupts_on(event, cpu)))
			return true;
		if (event->pmu->absent || sched_getcpu() == cpu)
			break;
	}
	return false;
}

static bool has_core_event(const struct sample_plan *plan)
{
	vec_each(column, &plan->columns)
		if (column->event->pmu->kind == PMU_CORE)
			return true;
	return false;
}

static struct error *choose_events(struct sampler *sampler)
{
	const bool named = sampler->request->events.len;
	const bool usual = !named && !sampler->request->wall && cycles_interrupt(sampler);

	TRY(backend_resolve(sampler, usual ? "cycles" : "cpu-clock"));
	if (named ? backend_is_cycles(backend_lead(sampler)) && !cycles_interrupt(sampler)
		  : !usual && !sampler->request->wall && has_core_event(&sampler->plan))
		return backend_refuse("no PMU here can sample cycles",
				      sampler->plan.columns.len > 1
					      ? "count the events with 'pmutool stat'"
					      : "use -e cpu-clock");
	if (sampler->request->wall &&
	    (sampler->plan.columns.len > 1 || !backend_is_clock(backend_lead(sampler))))
		return error_hint(error_new(ERROR_INPUT, "--wall samples only time"),
				  "leave out -e and any metric");
	return NULL;
}

static struct error *choose_rate(const struct sampler *sampler, size_t column)
{
	struct perf_state *state = sampler->state;
	struct column_sampling *how = &state->columns[column];
	const struct event *event = sampler->plan.columns.at[column].event;

	how->period = backend_period(
		sampler, event, backend_shared_frequency(sampler, state->copying), &how->frequency);
	if (backend_is_clock(event)) {
		how->period = MAX(lockstep_avoid(how->period ?: NS_PER_SECOND / how->frequency),
				  SHORTEST_CLOCK_PERIOD);
		return NULL;
	}
	if (how->period)
		return NULL;

	const uint64_t most = sampler_max_frequency();

	if (how->frequency > most && sampler->request->frequency)
		return error_hint(error_new(ERROR_LIMIT,
					    "kernel.perf_event_max_sample_rate is %" PRIu64, most),
				  "give -F no more than that, or use -c");
	how->frequency = MIN(lockstep_avoid_frequency(how->frequency), most);
	return NULL;
}

static struct error *choose_rates(struct sampler *sampler)
{
	for (size_t i = 0; i < sampler->plan.columns.len; i++)
		TRY(choose_rate(sampler, i));
	sampler->period = ((struct perf_state *)sampler->state)->columns[0].period;
	return NULL;
}

/* The first CPU that is to be sampled and has the event, or -1. */
static int find_cpu(const struct sampler *sampler, const struct event *event)
{
	const struct perf_state *state = sampler->state;
	const struct cpuset *wanted = sampler->target->cpus;

	cpuset_each(cpu, &state->online)
		if (is_on(event, cpu) && (!wanted || cpuset_has(wanted, cpu)))
			return cpu;
	return -1;
}

/* Tasks are tried on ourselves, so that a refusal here is the event's and not the target's. */
static struct perf_site trial_site(const struct sampler *sampler, int cpu)
{
	const struct target *target = sampler->target;
	struct perf_site site = {.cpu = cpu};

	if (target->scope == SCOPE_CPUS) {
		site.cgroup = target->cgroups.len;
		site.pid = site.cgroup ? target->cgroups.at[0] : -1;
	}
	return site;
}

static bool is_invalid(const struct error *error)
{
	return error && (error->errnum == EINVAL || error->errnum == EOPNOTSUPP);
}

/* AMD's IBS, which also serves cycles:p there, samples user space and the kernel or neither. */
static struct error *try_event(const struct sampler *sampler, const struct event *event,
			       struct column_sampling *how, struct perf_site site)
{
	scoped(error_freep) struct error *error = perf_events_try_alone(sampler, event, how, site);

	if (!is_invalid(error))
		return take(error);
	how->unfiltered = true;

	scoped(error_freep) struct error *again = perf_events_try_alone(sampler, event, how, site);

	how->unfiltered = !again;
	if (again && again->kind == ERROR_PERMISSION &&
	    event_attr(event, -1).attr.exclude_kernel == 1U)
		return error_hint(take(error),
				  "if its PMU cannot leave the kernel out, as AMD's IBS "
				  "cannot, run as root");
	return again ? take(error) : NULL;
}

/* Whether the kernel refuses that event for no other reason than that it is to be sampled. */
static bool only_counts(const struct event *event, struct perf_site site)
{
	struct event plain = *event;

	plain.modifiers = (struct event_modifiers){0};
	return !event->modifiers.precise && (!perf_try(event, site) || !perf_try(&plain, site));
}

/* The run goes on without an event that cannot interrupt, or that only a metric wanted. */
static struct error *try_column(struct sampler *sampler, size_t index)
{
	struct perf_state *state = sampler->state;
	struct plan_column *column = &sampler->plan.columns.at[index];

	vec_each(instance, &column->instances) {
		const struct event *event = &sampler->plan.list.at[*instance];
		const int cpu = find_cpu(sampler, event);
		const struct companion *companion = model_companion_of(event);

		if (companion && companion->counts_only && index && !column->read) {
			column->reason = xstrdup(CANNOT_INTERRUPT);
			break;
		}
		if (cpu < 0 || column->read || companion)
			continue;

		const struct perf_site site = trial_site(sampler, cpu);
		scoped(error_freep) struct error *error =
			try_event(sampler, event, &state->columns[index], site);

		if (index && is_invalid(error) && only_counts(event, site))
			column->reason = xstrdup(CANNOT_INTERRUPT);
		else if (error && !column->typed && error->kind != ERROR_PERMISSION)
			column->reason = xstrdup(error->message);
		else
			TRY(take(error));
		if (column->reason)
			break;
	}
	return NULL;
}

static struct error *choose_cpus(const struct sampler *sampler)
{
	struct perf_state *state = sampler->state;
	const struct cpuset *wanted = sampler->target->cpus;
	bool has_lead = false;

	vec_each(group, &sampler->plan.groups) {
		state->witnessed |= pmu_is_hardware(group->pmu);
		cpuset_each(cpu, &state->online) {
			if (!perf_events_on(group, cpu) || (wanted && !cpuset_has(wanted, cpu)))
				continue;
			cpuset_add(&state->sampled, cpu);
			has_lead |= !group->at[0].column;
		}
	}
	if (!has_lead)
		return backend_refuse("no online CPU has all of those events",
				      "'pmutool cpumask' shows each PMU's CPUs");
	return NULL;
}

/* Breakpoints take their slots when they are opened, so the groups are all open at once. */
static struct error *try_groups(const struct sampler *sampler)
{
	const struct perf_state *state = sampler->state;
	scoped(perf_groups_close) struct perf_groups groups = {0};

	vec_each(planned, &sampler->plan.groups) {
		cpuset_each(cpu, &state->sampled) {
			if (!perf_events_on(planned, cpu))
				continue;
			TRY(perf_events_open(sampler, planned, trial_site(sampler, cpu),
					     vec_push(&groups, {0})));
			break;
		}
	}
	return NULL;
}

static bool is_old_kernel(const struct sampler *sampler)
{
	scoped(perf_group_close) struct perf_group group = {0};
	scoped(error_freep) struct error *error =
		perf_events_open_role(sampler, ROLE_NEWS, (struct perf_site){.cpu = -1}, &group);

	return is_invalid(error);
}

struct error *perf_events_choose(struct sampler *sampler)
{
	const struct sampler_request *request = sampler->request;
	struct perf_state *state = sampler->state;
	struct topology topology;

	state->copying = request->stacks && !request->frame_pointers;
	if (request->stacks)
		state->chain_limit = kernel_setting("max_stack", PERF_MAX_STACK_DEPTH) ?: 1;
	TRY(choose_events(sampler));
	TRY(topology_read(&topology));
	state->online = topology.online;
	state->old_kernel = is_old_kernel(sampler);
	/* The usual rate depends on the groups, which depend on these trials. */
	TRY(choose_rates(sampler));
	for (size_t i = 0; i < sampler->plan.columns.len; i++)
		TRY(try_column(sampler, i));
	TRY(sample_plan_schedule(&sampler->plan));
	TRY(choose_rates(sampler));
	TRY(choose_cpus(sampler));
	perf_turns_init(&state->turns, &sampler->plan);
	return try_groups(sampler);
}
