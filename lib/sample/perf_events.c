/* What the `perf` back end asks of the kernel: the attributes of each event. */
#include "sample/perf_state.h"

#include "arch/unwind.h"

#include <errno.h>
#include <time.h>

enum {
	INNERMOST_BYTES = 512 /* for the frames inside the first that has a frame pointer */
};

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

static bool inherits(const struct sampler *sampler)
{
	return sampler->target->scope != SCOPE_CPUS && !sampler->target->request->no_inherit;
}

static bool is_user_only(const struct event *event)
{
	return event_attr(event, -1).attr.exclude_kernel;
}

/* All the events of a ring must agree in this. */
static void ask_for_records(const struct sampler *sampler, struct perf_event_attr *attr)
{
	const struct perf_state *state = sampler->state;

	attr->sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
	if (sampler->target->scope == SCOPE_TASKS || sampler->plan.sources.len > 1)
		attr->sample_type |= PERF_SAMPLE_IDENTIFIER;
	attr->sample_id_all = 1;
	attr->read_format =
		PERF_FORMAT_TOTAL_TIME_RUNNING | (state->old_kernel ? 0 : PERF_FORMAT_LOST);
	attr->inherit = inherits(sampler);
	attr->use_clockid = 1;
	attr->clockid = CLOCK_MONOTONIC;
}

static void ask_for_news(const struct sampler *sampler, union event_attr *full)
{
	const struct perf_state *state = sampler->state;
	struct perf_event_attr *attr = &full->attr;

	attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = attr->task = 1;
	attr->mmap_data = sampler->request->data;
	/*
	 * The kernel gives a mapping to the CPU's events and then to the task's, the newest first.
	 * Once one has had its build ID, those after it get the flag for that without the ID, which
	 * crashes perf report. So we ask only for our own command, where few other tools can come
	 * after us.
	 */
	if (!state->old_kernel && sampler->target->scope == SCOPE_COMMAND)
		event_attr_ask_build_id(full);
}

union event_attr perf_events_ksymbol_attr(const struct sampler *sampler)
{
	union event_attr full = perf_events_ring_attr();

	ask_for_records(sampler, &full.attr);
	full.attr.inherit = full.attr.disabled = 0;
	full.words[5] |= UINT64_C(1) << 29; /* `ksymbol`, which the oldest headers lack */
	return full;
}

/* Each serves where the other fails: a chain lacks frames with no record, and a copy ends. */
static void ask_for_stacks(const struct sampler *sampler, const struct event *event,
			   struct perf_event_attr *attr)
{
	const struct perf_state *state = sampler->state;

	if (!sampler->request->stacks)
		return;
	attr->sample_type |= PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr->exclude_callchain_kernel = is_user_only(event);
	/* On POWER every frame is on the chain, which makes it dear, and Go's are not. */
	attr->exclude_callchain_user = state->copying && UNWIND_NATIVE->return_in_next;
	attr->sample_regs_user = UNWIND_NATIVE->perf_mask;
	attr->sample_stack_user = state->copying ? sampler->request->stack_bytes : INNERMOST_BYTES;
}

static void ask_for_samples(const struct sampler *sampler, const struct event *event,
			    const struct column_sampling *how, struct perf_event_attr *attr)
{
	attr->freq = !how->period;
	attr->sample_period = how->period ?: how->frequency;
	/* Asked for its period, a software event with a fixed one would sample every occurrence. */
	if (!how->period)
		attr->sample_type |= PERF_SAMPLE_PERIOD;
	if (sampler->request->data)
		attr->sample_type |= PERF_SAMPLE_ADDR;
	attr->context_switch = sampler->request->wall;
	ask_for_stacks(sampler, event, attr);
}

static union event_attr counter_attr(const struct sampler *sampler, const struct event *event,
				     bool unfiltered)
{
	union event_attr full = event_attr(event, -1);
	struct perf_event_attr *attr = &full.attr;

	/* An idle CPU's clock runs too, but that is nobody's time. */
	if (backend_is_clock(event) && sampler->target->scope == SCOPE_CPUS)
		attr->exclude_idle = 1;
	/* Time in the kernel is still part of a thread's life, whoever it is then charged to. */
	if (sampler->request->wall || unfiltered)
		attr->exclude_user = attr->exclude_kernel = attr->exclude_hv = 0;
	if (unfiltered)
		attr->exclude_guest = attr->exclude_host = attr->exclude_idle = 0;
	ask_for_records(sampler, attr);
	return full;
}

static void set_start(const struct sampler *sampler, bool wanted, struct perf_event_attr *attr)
{
	attr->disabled = !wanted || sampler->target->scope == SCOPE_COMMAND;
	attr->enable_on_exec = wanted && sampler->target->scope == SCOPE_COMMAND;
}

static union event_attr member_attr(const struct sampler *sampler, const struct plan_group *group,
				    size_t index)
{
	const struct perf_state *state = sampler->state;
	const struct plan_member *member = &group->at[index];
	const bool samples = member->sources.len;
	union event_attr full = counter_attr(sampler, &member->event,
					     samples && state->columns[member->column].unfiltered);
	struct perf_event_attr *attr = &full.attr;

	if (samples)
		ask_for_samples(sampler, &member->event, &state->columns[member->column], attr);
	if (index)
		return full;
	set_start(sampler, perf_turns_wants(&state->turns, group), attr);
	attr->pinned = group->pinned;
	attr->exclusive = group->exclusive;
	if (group->reads) {
		attr->sample_type |= PERF_SAMPLE_READ;
		attr->read_format |= PERF_FORMAT_GROUP;
	}
	if (!state->witnessed && group == sampler->plan.groups.at)
		ask_for_news(sampler, &full);
	return full;
}

static union event_attr role_attr(const struct sampler *sampler, enum perf_role role)
{
	const struct perf_state *state = sampler->state;
	const uint64_t tracepoint = role < ROLE_WAKES ? state->wakes.switch_id : state->wakes.id;
	union event_attr full = role == ROLE_NEWS ? perf_events_ring_attr()
						  : software_attr(PERF_COUNT_SW_CONTEXT_SWITCHES);
	struct perf_event_attr *attr = &full.attr;

	ask_for_records(sampler, attr);
	set_start(sampler, role < ROLE_WAKERS && role != ROLE_SHORT_SWITCHES, attr);
	if (role == ROLE_NEWS) {
		ask_for_news(sampler, &full);
		return full;
	}
	attr->sample_period = 1;
	ask_for_stacks(sampler, backend_lead(sampler), attr);
	if (tracepoint) {
		attr->type = PERF_TYPE_TRACEPOINT;
		attr->config = tracepoint;
		attr->sample_type |= PERF_SAMPLE_RAW;
	}
	/* Only the kernel's frames tell a timer from a disk. */
	if (role >= ROLE_WAKES)
		attr->exclude_callchain_kernel = role == ROLE_WAKERS && state->haste.on;
	if (role >= ROLE_WAKERS)
		attr->inherit = 0;
	if (role == ROLE_INTERRUPTS || role == ROLE_SHORT_SWITCHES ||
	    (role == ROLE_WAKERS && state->haste.on && perf_haste_may_shorten(sampler))) {
		attr->sample_stack_user = role == ROLE_WAKERS       ? HASTY_WAKER_BYTES
					  : role == ROLE_INTERRUPTS ? 0
								    : HASTY_WAITER_BYTES;
		attr->exclude_callchain_user = 1;
	}
	return full;
}

static struct decoder_event layout_of(const struct sampler *sampler, union event_attr full,
				      const struct event *event)
{
	const struct perf_state *state = sampler->state;

	/* The news in a ring is read as its first event's, whoever asked for it. */
	ask_for_news(sampler, &full);
	return (struct decoder_event){full, .chain_limit = state->chain_limit,
				      .by_chain = !state->copying,
				      .user_only = is_user_only(event)};
}

struct decoder_event perf_events_role_layout(const struct sampler *sampler, enum perf_role role)
{
	const struct perf_state *state = sampler->state;
	struct decoder_event layout =
		layout_of(sampler, role_attr(sampler, role), backend_lead(sampler));

	layout.leaving = role == ROLE_SWITCHES;
	layout.wakee_offset = layout.leaving ? 0 : state->wakes.tid_offset;
	return layout;
}

struct decoder_event perf_events_layout(const struct sampler *sampler,
					const struct plan_group *group, size_t member)
{
	const struct perf_state *state = sampler->state;
	const struct event *event = &group->at[member].event;
	const struct perf_event_attr wanted = event_attr(event, -1).attr;
	const struct indexes *sources = &group->at[member].sources;
	struct decoder_event layout =
		layout_of(sampler, member_attr(sampler, group, member), event);

	if (!sources->len)
		return layout;
	layout.number = (uint32_t)sources->at[0];
	layout.twin = sources->len > 1 ? (uint32_t)sources->at[1] : 0;
	if (state->columns[group->at[member].column].unfiltered) {
		layout.drop_kernel = wanted.exclude_kernel;
		layout.drop_user = wanted.exclude_user;
	}
	return layout;
}

bool perf_events_on(const struct plan_group *group, int cpu)
{
	return !group->pmu->has_cpus || cpuset_has(&group->pmu->cpus, cpu);
}

struct error *perf_events_open_role(const struct sampler *sampler, enum perf_role role,
				    struct perf_site site, struct perf_group *group)
{
	const union event_attr full = role_attr(sampler, role);
	const int errnum = perf_group_add(group, &full, site);

	return errnum ? perf_explain(errnum, backend_lead(sampler), &full, site) : NULL;
}

struct error *perf_events_open(const struct sampler *sampler, const struct plan_group *planned,
			       struct perf_site site, struct perf_group *group)
{
	for (size_t i = 0; i < planned->len; i++) {
		const union event_attr full = member_attr(sampler, planned, i);
		const int errnum = perf_group_add(group, &full, site);

		if (errnum == EINVAL && !i && planned->reads && inherits(sampler))
			return backend_refuse("the kernel refuses to read other events at each "
					      "sample of a process tree",
					      "leave out :S, or use Linux 6.12 or later");
		if (errnum)
			return perf_explain(errnum, &planned->at[i].event, &full, site);
	}
	return NULL;
}

struct error *perf_events_try_alone(const struct sampler *sampler, const struct event *event,
				    const struct column_sampling *how, struct perf_site site)
{
	scoped(perf_group_close) struct perf_group group = {0};
	union event_attr full = counter_attr(sampler, event, how->unfiltered);

	ask_for_samples(sampler, event, how, &full.attr);
	full.attr.disabled = 1;

	const int errnum = perf_group_add(&group, &full, site);

	return errnum ? perf_explain(errnum, event, &full, site) : NULL;
}
