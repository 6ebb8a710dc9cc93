/* What the `perf` back end asks of the kernel: which events, how often, and what in each sample. */
#include "sample/perf_state.h"

#include "arch/unwind.h"
#include "base/clock.h"
#include "base/file.h"
#include "pmu/topology.h"

#include <errno.h>
#include <inttypes.h>
#include <sched.h>
#include <unistd.h>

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

static union event_attr software_attr(uint64_t config)
{
	/* The default clock need not agree between CPUs. */
	return (union event_attr){.attr = {.type = PERF_TYPE_SOFTWARE,
					   .size = sizeof(struct perf_event_attr),
					   .config = config,
					   .use_clockid = 1,
					   .clockid = CLOCK_MONOTONIC}};
}

union event_attr perf_events_ring_attr(void)
{
	union event_attr full = software_attr(PERF_COUNT_SW_DUMMY);

	full.attr.exclude_kernel = full.attr.disabled = 1;
	return full;
}

static void ask_for_samples(const struct sampler *sampler, struct perf_event_attr *attr)
{
	const struct perf_state *state = sampler->state;

	/* Asked for its period, a software event with a fixed one would sample every occurrence. */
	if (!sampler->period)
		attr->sample_type |= PERF_SAMPLE_PERIOD;
	if (sampler->events.origins > 1) {
		attr->sample_type |= PERF_SAMPLE_READ;
		attr->read_format = PERF_FORMAT_GROUP;
	}
	if (state->chain_limit) {
		attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
		attr->exclude_callchain_kernel = state->user_only;
		attr->exclude_callchain_user = state->copying;
	}
	if (state->copying) {
		attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
		attr->sample_regs_user = UNWIND_NATIVE->perf_mask;
		attr->sample_stack_user = sampler->request->stack_bytes;
	}
}

static union event_attr member_attr(const struct sampler *sampler, const struct event *event)
{
	const struct perf_state *state = sampler->state;
	union event_attr full = event_attr(event, -1);
	struct perf_event_attr *attr = &full.attr;

	/* An idle CPU's clock runs too, but that is nobody's time. */
	if (backend_is_clock(event) && sampler->target->scope == SCOPE_CPUS)
		attr->exclude_idle = 1;
	/* Time in the kernel is still part of a thread's life, whoever it is then charged to. */
	if (sampler->request->wall || state->unfiltered)
		attr->exclude_user = attr->exclude_kernel = attr->exclude_hv = 0;
	if (state->unfiltered)
		attr->exclude_guest = attr->exclude_host = attr->exclude_idle = 0;
	attr->use_clockid = 1;
	attr->clockid = CLOCK_MONOTONIC;
	return full;
}

static union event_attr leader_attr(const struct sampler *sampler, enum perf_role role,
				    const struct event *event)
{
	const struct perf_state *state = sampler->state;
	union event_attr full = role == ROLE_SAMPLES ? member_attr(sampler, event)
				: role == ROLE_NEWS  ? perf_events_ring_attr()
						    : software_attr(PERF_COUNT_SW_CONTEXT_SWITCHES);
	struct perf_event_attr *attr = &full.attr;

	attr->sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			    (sampler->target->scope == SCOPE_TASKS ? PERF_SAMPLE_ID : 0);
	attr->sample_id_all = 1;
	attr->read_format = state->old_kernel ? 0 : PERF_FORMAT_LOST;
	attr->disabled = attr->enable_on_exec = sampler->target->scope == SCOPE_COMMAND;
	if (role != ROLE_NEWS)
		ask_for_samples(sampler, attr);
	if (role == ROLE_SWITCHES) {
		attr->sample_period = 1;
		return full;
	}
	attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = attr->task = 1;
	/*
	 * The kernel gives a mapping to the CPU's events and then to the task's, the newest first.
	 * Once one has had its build ID, those after it get the flag for that without the ID, which
	 * crashes perf report. So we ask only for our own command, where few other tools can come
	 * after us.
	 */
	if (!state->old_kernel && sampler->target->scope == SCOPE_COMMAND)
		event_attr_ask_build_id(&full);
	if (role == ROLE_SAMPLES) {
		attr->freq = !sampler->period;
		attr->sample_period = sampler->period ?: state->frequency;
		attr->context_switch = sampler->request->wall;
	}
	return full;
}

/* A hybrid machine has an instance of an event for each kind of core. */
static const struct event *instance_on(const struct event_list *events, size_t origin, int cpu)
{
	vec_each(event, events) {
		if (event->origin == origin &&
		    (!event->pmu->has_cpus || cpuset_has(&event->pmu->cpus, cpu)))
			return event;
	}
	return NULL;
}

static bool has_group(const struct event_list *events, int cpu)
{
	for (size_t origin = 0; origin < events->origins; origin++) {
		if (!instance_on(events, origin, cpu))
			return false;
	}
	return true;
}

static bool inherits(const struct sampler *sampler)
{
	return sampler->target->scope != SCOPE_CPUS && !sampler->target->request->no_inherit;
}

struct decoder_event perf_events_layout(const struct sampler *sampler, enum perf_role role)
{
	const struct perf_state *state = sampler->state;
	struct decoder_event event = {leader_attr(sampler, role, sampler->events.at),
				      .chain_limit = state->chain_limit,
				      .leaving = role == ROLE_SWITCHES,
				      .user_only = state->user_only,
				      .drop_kernel = state->drop_kernel,
				      .drop_user = state->drop_user};

	event.full.attr.inherit = inherits(sampler);
	return event;
}

struct error *perf_events_open(const struct sampler *sampler, enum perf_role role,
			       struct perf_site site, struct perf_group *group)
{
	const size_t members = role == ROLE_SAMPLES ? sampler->events.origins : 1;
	const bool inherit = inherits(sampler);

	for (size_t origin = 0; origin < members; origin++) {
		const struct event *event =
			instance_on(&sampler->events, origin, site.cpu) ?: sampler->events.at;
		union event_attr full =
			origin ? member_attr(sampler, event) : leader_attr(sampler, role, event);

		full.attr.inherit = inherit;

		const int errnum = perf_group_add(group, &full, site);

		if (errnum == EINVAL && !origin && members > 1 && inherit)
			return backend_refuse("the kernel refuses to read other events at each "
					      "sample of a process tree",
					      "sample one event, or use Linux 6.12 or later");
		if (errnum)
			return perf_explain(errnum, event, &full, site);
	}
	return NULL;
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

/* The trial names our CPU, because before Linux 6.6 Arm's drivers need that where cores differ. */
static bool cycles_interrupt(const struct event_list *events)
{
	for (int trial = 0; trial < TRIALS; trial++) {
		const int cpu = sched_getcpu();
		const struct event *event = instance_on(events, 0, cpu);

		if (!event || (!event->pmu->absent && interrupts_on(event, cpu)))
			return true;
		if (event->pmu->absent || sched_getcpu() == cpu)
			break;
	}
	return false;
}

static struct error *choose_events(struct sampler *sampler)
{
	const struct sampler_request *request = sampler->request;

	if (request->events.len) {
		TRY(backend_events(sampler, NULL));
		if (backend_is_cycles(&sampler->events) && !cycles_interrupt(&sampler->events))
			return backend_refuse("no PMU here can sample cycles", "use -e cpu-clock");
		return NULL;
	}
	if (!request->wall && !error_discard(backend_events(sampler, "cycles")) &&
	    cycles_interrupt(&sampler->events))
		return NULL;
	return backend_events(sampler, "cpu-clock");
}

static struct error *choose_rate(struct sampler *sampler)
{
	struct perf_state *state = sampler->state;
	const bool copying = sampler->request->stacks && !sampler->request->frame_pointers;
	uint64_t period = backend_period(sampler, backend_usual_frequency(sampler, copying),
					 &state->frequency);

	if (backend_is_clock(&sampler->events.at[0])) {
		period = period ?: NS_PER_SECOND / state->frequency;
		if (period < SHORTEST_CLOCK_PERIOD)
			period = SHORTEST_CLOCK_PERIOD;
		/* Inherited periods cannot vary, but this one slides past round loop lengths. */
		period += period / 97;
	} else if (!period) {
		const uint64_t most = sampler_max_frequency();

		if (state->frequency > most && sampler->request->frequency)
			return error_hint(error_new(ERROR_LIMIT,
						    "kernel.perf_event_max_sample_rate is %" PRIu64,
						    most),
					  "give -F no more than that, or use -c");
		if (state->frequency > most)
			state->frequency = most;
	}
	sampler->period = period;
	return NULL;
}

static struct error *choose_cpus(const struct sampler *sampler)
{
	struct perf_state *state = sampler->state;
	const struct cpuset *wanted = sampler->target->cpus;
	struct topology topology;

	TRY(topology_read(&topology));
	state->online = topology.online;
	cpuset_each(cpu, &topology.online) {
		if (has_group(&sampler->events, cpu) && (!wanted || cpuset_has(wanted, cpu)))
			cpuset_add(&state->sampled, cpu);
	}
	if (cpuset_empty(&state->sampled))
		return backend_refuse("no online CPU has all of those events",
				      "'pmutool cpumask' shows each PMU's CPUs");
	return NULL;
}

static void choose_contents(const struct sampler *sampler)
{
	const struct sampler_request *request = sampler->request;
	struct perf_state *state = sampler->state;

	state->copying = request->stacks && !request->frame_pointers;
	state->user_only = event_attr(&sampler->events.at[0], -1).attr.exclude_kernel;
	if (request->stacks && (request->frame_pointers || !state->user_only))
		state->chain_limit = kernel_setting("max_stack", PERF_MAX_STACK_DEPTH) ?: 1;
}

/* Tasks are tried on ourselves, so that a refusal here is the event's and not the target's. */
static struct error *try_once(const struct sampler *sampler)
{
	const struct perf_state *state = sampler->state;
	const struct target *target = sampler->target;
	scoped(perf_group_close) struct perf_group group = {0};
	struct perf_site site = {.cpu = cpuset_next(&state->sampled, 0)};

	if (target->scope == SCOPE_CPUS) {
		site.cgroup = target->cgroups.len;
		site.pid = site.cgroup ? target->cgroups.at[0] : -1;
	}
	return perf_events_open(sampler, ROLE_SAMPLES, site, &group);
}

static struct error *try_kernel(const struct sampler *sampler, bool is_old)
{
	struct perf_state *state = sampler->state;

	state->old_kernel = is_old;
	return try_once(sampler);
}

static struct error *try_kernels(const struct sampler *sampler)
{
	return error_discard(try_kernel(sampler, false)) ? try_kernel(sampler, true) : NULL;
}

/* AMD's IBS, which also serves cycles:p there, samples user space and the kernel or neither. */
static struct error *try_events(const struct sampler *sampler)
{
	struct perf_state *state = sampler->state;
	const struct perf_event_attr wanted = event_attr(&sampler->events.at[0], -1).attr;
	scoped(error_freep) struct error *error = try_kernels(sampler);

	if (!error || (error->errnum != EINVAL && error->errnum != EOPNOTSUPP))
		return take(error);
	state->unfiltered = true;
	state->drop_kernel = wanted.exclude_kernel;
	state->drop_user = wanted.exclude_user;

	scoped(error_freep) struct error *again = try_kernels(sampler);

	if (again && again->kind == ERROR_PERMISSION && wanted.exclude_kernel)
		return error_hint(take(error),
				  "if its PMU cannot leave the kernel out, as AMD's IBS "
				  "cannot, run as root");
	return again ? take(error) : NULL;
}

struct error *perf_events_choose(struct sampler *sampler)
{
	TRY(choose_events(sampler));
	if (sampler->request->wall &&
	    (sampler->events.origins > 1 || !backend_is_clock(&sampler->events.at[0])))
		return error_hint(error_new(ERROR_INPUT, "--wall samples only time"),
				  "leave out -e");
	TRY(choose_rate(sampler));
	TRY(choose_cpus(sampler));
	choose_contents(sampler);
	return try_events(sampler);
}
