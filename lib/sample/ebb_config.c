#include "sample/ebb_config.h"

#include "arch/powerpc/ebb_event.h"
#include "arch/powerpc/power.h"

#include <inttypes.h>
#include <sys/param.h>

_Static_assert((int)PLAN_MAX_TURNS <= (int)AGENT_GROUPS, "each turn is a group");

bool ebb_counts_cycles(const struct agent_counter *counter)
{
	return power_is_cycles(counter->code & ~(EBB_CODE_FLAG | EBB_CODE_BRANCHES));
}

/* It borrows `room`, and the members' strings. */
static struct event_list events_of(const struct ebb_setup *setup, unsigned int group,
				   struct event room[AGENT_COUNTERS])
{
	struct event_list events = {.at = room};

	for (; events.len < AGENT_COUNTERS && setup->members[group][events.len]; events.len++)
		room[events.len] = setup->members[group][events.len]->event;
	return events;
}

static struct error *add_members(struct ebb_setup *setup, unsigned int index,
				 const struct plan_group *planned)
{
	struct agent_group *group = &setup->config.groups[index];

	vec_each(member, planned) {
		if (group->len == AGENT_COUNTERS)
			return error_hint(error_new(ERROR_UNSUPPORTED,
						    "EBB has no counter left for %s",
						    member->event.name),
					  "name fewer events, or use --backend perf");
		if (planned->reads && member == planned->at)
			group->at[group->len].reads = (uint8_t)(planned->len - 1);
		setup->members[index][group->len++] = member;
	}
	return NULL;
}

static struct error *gather(const struct sample_plan *plan, unsigned int index,
			    struct ebb_setup *setup)
{
	struct event room[AGENT_COUNTERS];

	vec_each(planned, &plan->groups)
		if (planned->turn == index + 1)
			TRY(add_members(setup, index, planned));
	vec_each(planned, &plan->groups)
		if (!planned->turn)
			TRY(add_members(setup, index, planned));

	const struct event_list events = events_of(setup, index, room);

	vec_each(event, &events)
		if (setup->members[index][event - room]->sources.len)
			TRY(ebb_check_trigger(event));
	return ebb_set_codes(&events, &setup->config, index);
}

/* An event whose rate is not known starts short, so that a rare one is seen at all. */
static struct error *set_period(const struct sampler *sampler, const struct event *event,
				uint64_t clock_hz, bool leads, struct agent_counter *counter)
{
	uint64_t frequency = 0;
	uint64_t period = backend_period(sampler, event, backend_shared_frequency(sampler, false),
					 &frequency);

	if (!period && ebb_counts_cycles(counter) && clock_hz)
		period = MIN(clock_hz / frequency, AGENT_EBB_LONGEST);
	if (period && (period < AGENT_EBB_SHORTEST || period > AGENT_EBB_LONGEST))
		return error_hint(error_new(ERROR_UNSUPPORTED,
					    "a period of %" PRIu64 " is out of range for EBB",
					    period),
				  "EBB takes from %d to %d", AGENT_EBB_SHORTEST, AGENT_EBB_LONGEST);
	counter->period = (uint32_t)(period ?: leads ? AGENT_EBB_GUESS : AGENT_EBB_RAREST);
	counter->frequency = period ? 0 : (uint32_t)MIN(frequency, UINT32_MAX);
	return NULL;
}

/* The entries in assembly serve one counter at a fixed period, with any that are read with it. */
static void choose_entry(const struct sampler_request *request, struct agent_config *config)
{
	const struct agent_counter *lead = config->groups->at;

	config->period = lead->period;
	config->branches = (lead->code & EBB_CODE_BRANCHES) != 0;
	config->lean = config->group_count == 1 && lead->reads + 1U == config->groups->len &&
		       !lead->frequency && !(lead->code & EBB_CODE_MARKED) && !config->branches &&
		       !request->handler;
	if (config->lean && !lead->reads && !request->stacks)
		config->flat = request->timeline || request->cpus ? FLAT_STAMPED : FLAT_ADDRESS;
}

/* A thread's counters are on only while it runs, so a metric's run cycles are the lead's cycles. */
static void share_cycles(struct sample_plan *plan)
{
	const struct event *lead = plan->columns.at[0].event;

	vec_each(column, &plan->columns)
		if (column->read && !column->reader)
			return;
	vec_each(column, &plan->columns) {
		const struct event *event = column->event;

		column->as_lead = !column->typed && backend_is_cycles(lead) &&
				  event->pmu == lead->pmu && event->type != PERF_TYPE_HARDWARE &&
				  power_is_cycles(event->config[0]) && !event->modifiers.kernel &&
				  !event->modifiers.hypervisor;
	}
}

struct error *ebb_configure(struct sampler *sampler, uint64_t clock_hz, struct ebb_setup *setup)
{
	struct agent_config *config = &setup->config;

	config->trigger = TRIGGER_EBB;
	vec_each(column, &sampler->plan.columns)
		TRY(ebb_check_event(column->event));
	share_cycles(&sampler->plan);
	TRY(sample_plan_schedule(&sampler->plan));
	for (unsigned int index = 0; index < MAX(sampler->plan.turns, 1); index++) {
		struct agent_group *group = &config->groups[index];

		TRY(gather(&sampler->plan, index, setup));
		for (unsigned int i = 0; i < group->len; i++) {
			const struct plan_member *member = setup->members[index][i];

			if (member->sources.len)
				TRY(set_period(sampler, &member->event, clock_hz, !i,
					       &group->at[i]));
		}
		if (sampler->request->branches)
			group->at[0].code |= EBB_CODE_BRANCHES;
	}
	choose_entry(sampler->request, config);
	/* A flat sample goes to one source only. */
	if (sampler->plan.sources.len > 1)
		config->flat = 0;
	return NULL;
}

static struct error *try_group(struct sample_plan *plan, const struct ebb_setup *setup,
			       unsigned int index)
{
	const struct agent_group *group = &setup->config.groups[index];
	struct event room[AGENT_COUNTERS];
	const struct event_list events = events_of(setup, index, room);
	unsigned int silent = 0;

	TRY(ebb_try_group(&events, group, plan->sources.len > 1 ? &silent : NULL));
	for (; silent; silent &= silent - 1) {
		const int i = __builtin_ctz(silent);

		if (!i || group->at[i].reads)
			return error_hint(error_new(ERROR_UNSUPPORTED,
						    "%s counts here, but brings no branch",
						    room[i].name),
					  "name cycles first, and it is measured in windows");
		vec_each(source, &setup->members[index][i]->sources)
			plan->columns.at[plan->sources.at[*source].column].in_windows = true;
	}
	return NULL;
}

struct error *ebb_try_setup(struct sample_plan *plan, struct ebb_setup *setup)
{
	struct agent_config *config = &setup->config;

	for (unsigned int index = 0; index < config->group_count; index++)
		TRY(try_group(plan, setup, index));
	for (unsigned int index = 0; index < config->group_count; index++) {
		for (unsigned int i = 1; i < config->groups[index].len; i++) {
			const struct plan_member *member = setup->members[index][i];
			struct agent_counter *counter = &config->groups[index].at[i];

			counter->in_windows =
				counter->period && plan->columns.at[member->column].in_windows;
			counter->period = counter->in_windows ? 0 : counter->period;
		}
	}
	return NULL;
}
