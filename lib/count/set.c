/* Opens one place's counters. */
#include "count/bank.h"
#include "count/refusal.h"

#include <errno.h>

static struct perf_site site_of(const struct cgroup_counters *counters,
				const struct counter_set *set)
{
	if (set->place.thread)
		return (struct perf_site){set->place.thread->tid, set->cpu, false};
	return (struct perf_site){counters->plan->cgroup_fd, set->cpu,
				  counters->plan->cgroup_fd >= 0};
}

static union event_attr attr_for(const struct cgroup_counters *counters,
				 const struct counter_set *set, const struct event *event,
				 const struct bank_group *leads, bool on)
{
	union event_attr full = perf_attr(event, set->cpu);
	struct perf_event_attr *attr = &full.attr;

	attr->read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	/*
	 * Each read interrupts the CPU, so its leader reads for the group. A task's cannot: the
	 * kernel refuses that while a child's copy of the group is only half made or gone.
	 */
	if (leads && !set->place.thread && leads->members.len > 1 &&
	    leads->members.len <= GROUP_READ_MAX)
		attr->read_format |= PERF_FORMAT_GROUP;
	attr->inherit = set->place.thread && !counters->context->request->target.no_inherit;
	attr->disabled = leads != NULL;
	attr->enable_on_exec = leads && on;
	attr->pinned = leads && leads->pinned;
	attr->exclusive = leads && leads->exclusive;
	return full;
}

/* Opens it in the set's group of that number, which may be the next new one: 0 or an errno. */
static int open_counter(const struct cgroup_counters *counters, struct counter_set *set,
			struct perf_site site, const struct event *event,
			const struct bank_group *planned, bool on_exec, size_t number,
			struct counter *counter)
{
	const bool leads = number == set->groups.len;
	const union event_attr attr =
		attr_for(counters, set, event, leads ? planned : NULL, on_exec);
	struct perf_group *group = leads ? vec_push(&set->groups, {0}) : &set->groups.at[number];
	const int errnum = perf_group_add(group, &attr, site);

	if (counters->context->sink->opened)
		counters->context->sink->opened(event, &attr, site, group, errnum);
	if (errnum) {
		set->groups.len -= leads;
		return errnum;
	}
	set->excludes_guests |= event->pmu->kind == PMU_CORE &&
				(attr.attr.exclude_guest || perf_leaves_out_guests());
	counter->is_open = true;
	counter->group = number;
	counter->member = group->len - 1;
	counter->last = (struct reading){0};
	return 0;
}

static struct error *take_refusal(const struct cgroup_counters *counters,
				  const struct counter_set *set, const struct event *event,
				  int errnum, struct counter *counter)
{
	const union event_attr attr = attr_for(counters, set, event, NULL, false);

	/* A thread may end at any time, and a run under way is not given up for one CPU. */
	if (errnum == ESRCH)
		return NULL;

	scoped(error_freep) struct error *error =
		count_refusal(errnum, event, &attr, site_of(counters, set), counters->context->log,
			      &counter->trouble);

	counter->refused = !counters->started;
	return counters->started ? NULL : take(error);
}

static struct error *apply_filter(const struct counter_set *set, const struct event *event,
				  const struct counter *counter)
{
	const int errnum = event->filter && counter->is_open
				   ? perf_group_filter(&set->groups.at[counter->group],
						       counter->member, event->filter)
				   : 0;

	if (!errnum)
		return NULL;
	return error_hint(error_errno(errnum, "the kernel refused the filter '%s' for %s",
				      event->filter, event->name),
			  "compare fields that the tracepoint's format file in tracefs lists, as "
			  "in 'fd == 1 && count > 100'");
}

static struct error *open_group(const struct cgroup_counters *counters, const struct bank *bank,
				struct counter_set *set, const struct bank_group *group)
{
	const struct perf_site site = site_of(counters, set);
	const size_t number = set->groups.len;
	struct counter *members = &set->counters[group->first];
	const bool on_exec = set->place.thread && counters->on_exec && bank_wants(bank, set, group);

	members->on = on_exec;
	for (size_t i = 0; i < group->members.len; i++) {
		const struct event *event = &counters->plan->schedule.list.at[group->members.at[i]];
		struct counter *counter = &members[i];
		int errnum = counter->refused ? 0
					      : open_counter(counters, set, site, event, group,
							     on_exec, number, counter);

		if (number < set->groups.len && (errnum == EINVAL || errnum == E2BIG)) {
			errnum = open_counter(counters, set, site, event, group, on_exec,
					      set->groups.len, counter);
			if (!errnum)
				count_log_warn(
					counters->context->log,
					"the kernel refused %s in its group, so it counts apart",
					event->name);
		}
		if (errnum)
			TRY(take_refusal(counters, set, event, errnum, counter));
		TRY(apply_filter(set, event, counter));
	}
	return NULL;
}

/* On a hybrid machine it has a part on each CPU of the bank's kind, unless the set has one CPU. */
static struct error *open_clock(const struct cgroup_counters *counters, const struct bank *bank,
				struct counter_set *set)
{
	char name[] = "a clock for the time to be counted";
	const struct event clock = {.name = name,
				    .pmu = bank->pmu,
				    .type = PERF_TYPE_SOFTWARE,
				    .config = {PERF_COUNT_SW_DUMMY},
				    .modifiers.user = true};
	const struct cpuset kind = cpuset_and(&counters->topology.online, &bank->pmu->cpus);
	const bool has_parts = bank->is_hybrid && set->cpu < 0;
	const size_t first = set->groups.len;
	struct perf_site site = site_of(counters, set);
	int errnum = 0;

	set->clock.on = set->place.thread && counters->on_exec;
	do {
		site.cpu = has_parts ? cpuset_next(&kind, site.cpu + 1) : site.cpu;
		if (has_parts && site.cpu < 0)
			break;
		errnum = open_counter(counters, set, site, &clock, &(struct bank_group){0},
				      set->clock.on, set->groups.len, &set->clock);
	} while (has_parts && !errnum);
	set->clock.group = first;
	set->clock_parts = set->groups.len - first;
	return errnum ? take_refusal(counters, set, &clock, errnum, &set->clock) : NULL;
}

struct error *counter_set_open_spares(const struct cgroup_counters *counters,
				      const struct bank *bank, struct counter_set *set)
{
	vec_each(group, &bank->groups)
		if (group->first >= bank->first_spare)
			TRY(open_group(counters, bank, set, group));
	return NULL;
}

struct error *counter_set_open(const struct cgroup_counters *counters, const struct bank *bank,
			       struct counter_set *set)
{
	size_t count = 0;

	set->live = true;
	vec_each(group, &bank->groups)
		count += group->first < bank->first_spare;

	/*
	 * The kernel rotates groups in the order of their opening. If each place starts with
	 * another, work that is periodic on all of them at once does not fall in one event's turns.
	 */
	const size_t start =
		counters->for_kernel && bank->turns > 1 ? (size_t)(set - bank->sets.at) : 0;

	for (size_t i = 0; i < count; i++)
		TRY(open_group(counters, bank, set, &bank->groups.at[(start + i) % count]));
	/* A task's children inherit only what is open at their birth, so spares cannot wait. */
	if (set->place.thread || set->loosened)
		TRY(counter_set_open_spares(counters, bank, set));
	return bank->has_clock ? open_clock(counters, bank, set) : NULL;
}

void counter_set_close(const struct bank *bank, struct counter_set *set)
{
	perf_groups_close(&set->groups);
	for (size_t i = 0; i < bank->width; i++)
		set->counters[i].is_open = false;
	set->clock.is_open = false;
	set->clock_parts = 0;
	set->live = false;
}
