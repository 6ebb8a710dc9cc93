#include "count/region_plan.h"

#include "arch/powerpc/ebb_event.h"
#include "arch/user_counter.h"
#include "count/refusal.h"
#include "launch/ebb_group.h"
#include "pmu/topology.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

_Static_assert(sizeof(union region_attr) == sizeof(union event_attr), "both hold any attributes");

/* A group that the kernel has accepted. */
struct region_draft {
	const struct pmu *pmu; /* NULL for the one that holds all software events */
	enum region_method method;
	bool pinned, exclusive, one_kind;
	struct event_list events; /* borrowed */
	struct indexes members;   /* for each of those, its index among the plan's */
	struct perf_group trial;
};

struct region_drafts {
	VEC(struct region_draft);
};

static void drafts_free(struct region_drafts *drafts)
{
	vec_each(draft, drafts) {
		vec_free(&draft->events);
		vec_free(&draft->members);
		perf_group_close(&draft->trial);
	}
	vec_free(drafts);
}

static union event_attr attr_of(const struct region_draft *draft, const struct event *event,
				bool leads)
{
	union event_attr full = perf_attr(event, -1);

	full.attr.read_format =
		PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	full.attr.disabled = leads;
	full.attr.pinned = leads && (draft->pinned || draft->method == REGION_MAPPED);
	full.attr.exclusive = leads && draft->exclusive;
	if (draft->method == REGION_MAPPED)
		full.attr.config1 |= USER_COUNTER_CONFIG1;
	return full;
}

static struct perf_site trial_site(const struct region_draft *draft)
{
	if (draft->method == REGION_SHARED)
		return (struct perf_site){.pid = -1, .cpu = cpuset_next(&draft->pmu->cpus, 0)};
	return (struct perf_site){.cpu = -1};
}

/* Gives 0 or an errno. */
static int join(struct region_draft *draft, const struct event *event, size_t member)
{
	const union event_attr attr = attr_of(draft, event, !draft->events.len);
	const int errnum = perf_group_add(&draft->trial, &attr, trial_site(draft));

	if (!errnum) {
		vec_push(&draft->events, *event);
		vec_push(&draft->members, member);
	}
	return errnum;
}

static struct error *add_draft(struct region_drafts *drafts, const struct schedule_group *group)
{
	struct region_draft draft = {
		.pmu = group->pmu,
		.method = group->pmu->kind == PMU_UNCORE ? REGION_SHARED : REGION_READ,
		.pinned = group->pinned,
		.exclusive = group->exclusive,
	};
	struct topology topology;

	if (group->pmu->kind == PMU_CORE && group->pmu->has_cpus) {
		TRY(topology_read(&topology));

		const struct cpuset others = cpuset_minus(&topology.online, &group->pmu->cpus);

		draft.one_kind = !cpuset_empty(&others);
	}
	vec_push(drafts, draft);
	return NULL;
}

/* Software events never compete, so they all join the first draft, to be read by one call. */
static struct error *draft_group(struct region_plan *plan, struct region_drafts *drafts,
				 const struct region_plan_request *request, size_t index)
{
	const struct schedule *schedule = request->schedule;
	const struct schedule_group *group = &schedule->groups.at[index];
	const size_t home = pmu_is_hardware(group->pmu) ? drafts->len : 0;

	if (home)
		TRY(add_draft(drafts, group));
	for (size_t i = 0; i < group->members.len; i++) {
		const struct event *event = &schedule->list.at[group->members.at[i]];
		const size_t member = plan->firsts.at[index] + i;

		if (event->percpu)
			return error_hint(error_new(ERROR_INPUT,
						    "%s counts whole CPUs, and not a region",
						    event->name),
					  "count it without --regions or --per-thread");

		int errnum = event->tool ? 0 : join(&drafts->at[home], event, member);

		/* The kernel may take alone an event that it refuses in a group. */
		if (errnum && drafts->at[home].events.len) {
			TRY(add_draft(drafts, group));
			errnum = join(&drafts->at[drafts->len - 1], event, member);
		}
		if (!errnum)
			continue;

		const union event_attr attr = attr_of(&drafts->at[home], event, true);

		TRY(count_refusal(errnum, event, &attr, trial_site(&drafts->at[home]), request->log,
				  &plan->members.at[member].refusal));
	}
	return NULL;
}

/* Whether each member can be read from user space, when the group is opened as a thread will. */
static bool can_map(const struct region_draft *draft)
{
	scoped(perf_group_close) struct perf_group group = {0};
	bool readable = true;

	vec_each(event, &draft->events) {
		const union event_attr attr = attr_of(draft, event, !group.len);

		if (perf_group_add(&group, &attr, trial_site(draft)))
			return false;
	}
	if (error_discard(perf_group_enable(&group, true)))
		return false;
	for (size_t i = 0; readable && i < group.len; i++) {
		struct perf_group member = {.at = &group.at[i], .len = 1};
		uint64_t count;

		readable =
			perf_group_map(&member, 0) == 0 && user_counter_read(member.page, &count);
		perf_group_unmap(&member);
	}
	return readable;
}

/* The direct ways need the group on the PMU at all times, so it must be the PMU's only one. */
static void choose_method(struct region_plan *plan, const struct region_drafts *drafts,
			  struct region_draft *draft, const struct region_plan_request *request)
{
	bool all_core = true;

	vec_each(other, drafts) {
		if (other != draft && other->pmu == draft->pmu && other->events.len)
			return;
	}
	vec_each(event, &draft->events)
		all_core &= event->pmu == draft->pmu;
	draft->pinned |= draft->one_kind;
	if (!all_core || draft->one_kind || request->is_from_outside)
		return;
	draft->method = REGION_EBB;
	if (request->allow_ebb && draft->events.len <= AGENT_COUNTERS &&
	    !error_discard(ebb_set_codes(&draft->events, &plan->agent, 0)) &&
	    !error_discard(ebb_try_group(&draft->events, plan->agent.groups, NULL))) {
		plan->agent.trigger = TRIGGER_EBB;
		return;
	}
	draft->method = REGION_MAPPED;
	if (!can_map(draft))
		draft->method = REGION_READ;
}

static struct error *open_uncore(struct region_plan *plan, const struct region_draft *draft,
				 const struct region_group *group)
{
	scoped(domains_free) struct domains domains = {0};
	struct region_shared *shared = &plan->shared;
	struct topology topology;

	TRY(topology_read(&topology));
	TRY(domains_read(draft->pmu, &topology, &domains));
	if (shared->domain_count + domains.len > REGION_DOMAINS)
		return error_hint(
			error_new(ERROR_LIMIT,
				  "regions can count at most %d uncore groups and domains",
				  REGION_DOMAINS),
			"name fewer uncore events, or use --exact");
	vec_each(domain, &domains) {
		struct region_uncore *uncore =
			vec_push(&plan->uncore, {group, .owner = domain->owner});
		struct region_domain *lent = &shared->domains[shared->domain_count++];
		const struct perf_site site = {.pid = -1, .cpu = domain->owner};

		vec_each(event, &draft->events) {
			const union event_attr attr = attr_of(draft, event, !uncore->opened.len);
			const int errnum = perf_group_add(&uncore->opened, &attr, site);

			if (errnum)
				return perf_explain(errnum, event, &attr, site);
		}
		lent->group = (uint32_t)(group - shared->config.groups);
		lent->fd = perf_group_leader(&uncore->opened);
		for (int cpu = 0; cpu < REGION_CPUS; cpu++)
			lent->cpus[cpu / 64] |= (uint64_t)cpuset_has(&domain->cpus, cpu)
						<< cpu % 64;
	}
	return NULL;
}

/* Under EBB a value's place is that of its PMC, and the agent reads PMCs in twos. */
static uint32_t place_of(const struct region_plan *plan, const struct region_draft *draft, size_t i)
{
	if (draft->method != REGION_EBB)
		return (uint32_t)i;
	return ebb_pmc_of(&plan->agent.groups->at[i]) - 1;
}

static struct error *lay_out(struct region_plan *plan, const struct region_draft *draft)
{
	struct region_config *config = &plan->shared.config;
	const uint32_t first = config->words - 1 - config->group_count * WORD_VALUES;
	uint32_t count = (uint32_t)draft->events.len;

	for (size_t i = 0; draft->method == REGION_EBB && i < draft->events.len; i++)
		count = MAX(count, (place_of(plan, draft, i) | 1) + 1);
	if (config->group_count == REGION_GROUPS || first + count > REGION_EVENTS)
		return error_hint(error_new(ERROR_LIMIT,
					    "regions can count at most %d events in %d groups",
					    REGION_EVENTS, REGION_GROUPS),
				  "name fewer, or use --exact");

	struct region_group *group = &config->groups[config->group_count++];

	*group = (struct region_group){(uint16_t)draft->method, (uint16_t)first, (uint16_t)count,
				       (uint16_t)config->words};
	config->words += WORD_VALUES + count;
	for (size_t i = 0; i < draft->events.len; i++) {
		const union event_attr attr = attr_of(draft, &draft->events.at[i], i == 0);

		memcpy(&config->attrs[first + i], &attr, sizeof(attr));
		plan->members.at[draft->members.at[i]] = (struct region_member){
			group, group->word + WORD_VALUES + place_of(plan, draft, i),
			.one_kind = draft->one_kind ? draft->pmu : NULL};
	}
	config->from_start |= draft->pmu && draft->method != REGION_SHARED;
	return draft->method == REGION_SHARED ? open_uncore(plan, draft, group) : NULL;
}

static bool is_core(const struct region_draft *draft)
{
	return draft->pmu && draft->pmu->kind == PMU_CORE && draft->events.len;
}

struct error *region_plan_make(struct region_plan *plan, const struct region_plan_request *request)
{
	const struct schedule *schedule = request->schedule;
	scoped(drafts_free) struct region_drafts drafts = {0};

	plan->agent = (struct agent_config){.trigger = TRIGGER_NONE, .counting = true};
	plan->shared.launcher = getpid();
	plan->shared.config.words = 1;
	plan->shared.config.from_start = plan->shared.config.has_names = request->per_thread;
	plan->shared.config.is_live = request->is_live;
	plan->shared.config.has_functions = plan->agent.functions = request->has_functions;
	vec_push(&drafts, {0});
	for (size_t i = 0; i < schedule->groups.len; i++) {
		vec_push(&plan->firsts, plan->members.len);
		for (size_t j = 0; j < schedule->groups.at[i].members.len; j++)
			vec_push(&plan->members, {0});
		if (schedule->groups.at[i].round == request->round)
			TRY(draft_group(plan, &drafts, request, i));
	}
	vec_each(draft, &drafts)
		perf_group_close(&draft->trial);
	/* The core's come first, since the agent reads the first group nearest to the program. */
	vec_each(draft, &drafts) {
		if (!is_core(draft))
			continue;
		choose_method(plan, &drafts, draft, request);
		TRY(lay_out(plan, draft));
		plan->core_groups++;
	}
	vec_each(draft, &drafts) {
		if (draft->events.len && !is_core(draft))
			TRY(lay_out(plan, draft));
	}
	return NULL;
}

void region_plan_free(struct region_plan *plan)
{
	vec_each(uncore, &plan->uncore)
		perf_group_close(&uncore->opened);
	vec_free(&plan->members);
	vec_free(&plan->firsts);
	vec_free(&plan->uncore);
}

const char *region_method_name(enum region_method method)
{
	return method == REGION_EBB      ? "ebb"
	       : method == REGION_MAPPED ? USER_COUNTER_INSTRUCTION
					 : "read";
}
