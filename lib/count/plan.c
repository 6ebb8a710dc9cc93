#include "count/plan.h"

#include "base/text.h"
#include "schedule/metrics.h"

static void add_cgroup(struct count_plan *plan, const char *name, int fd)
{
	const struct count_request *request = plan->events.request;
	const struct event_list *all = &plan->events.list;

	vec_each(part, &plan->cgroups) {
		if (text_equal(part->cgroup ?: "", name))
			return;
	}

	struct cgroup_plan *part = vec_push(
		&plan->cgroups, {.cgroup = *name ? name : NULL,
				 .cgroup_fd = fd,
				 .events = {.origins = all->origins, .groups = all->groups}});

	vec_each(event, all) {
		if (request->each_cgroup || event->origin >= plan->events.metrics.typed ||
		    text_equal(count_cgroup_of(request, event->origin), name))
			vec_push(&part->events, event_copy(event));
	}
}

static void add_cgroups(struct count_plan *plan, const struct target *target)
{
	const struct count_request *request = plan->events.request;
	const struct strings *names = &request->target.cgroups;
	const size_t typed = plan->events.metrics.typed;

	for (size_t i = 0; i < names->len; i++)
		add_cgroup(plan, names->at[i], target->cgroups.at[i]);
	if (!names->len || (!request->each_cgroup && names->len > 1 && names->len < typed))
		add_cgroup(plan, "", -1);
}

static struct error *add_schedule(struct count_plan *plan, struct cgroup_plan *part,
				  const struct target *target, struct count_log *log)
{
	const struct schedule_request request = {.scope = target->scope,
						 .cpus = target->cpus,
						 .exact = plan->events.request->timing.exact,
						 .ask_kernel = true};

	TRY(schedule_make(&part->events, &request, &part->schedule));

	scoped(metric_plans_free) struct metric_plans plans =
		metric_plans_make(&plan->events.metrics, &part->schedule);

	metric_plans_warn(&plan->events.metrics, &plans, &part->schedule.warnings);
	count_log_warn_all(log, &part->schedule.warnings);
	if (part->schedule.rounds > plan->rounds)
		plan->rounds = part->schedule.rounds;
	return NULL;
}

struct event_rank {
	size_t block, origin, cgroup, index;
};

static int compare_ranks(const void *left, const void *right)
{
	const struct event_rank *a = left;
	const struct event_rank *b = right;

	return COMPARE(a->block, b->block)     ?:
	       COMPARE(a->origin, b->origin) ?:
	       COMPARE(a->cgroup, b->cgroup) ?:
					       COMPARE(a->index, b->index);
}

/* Rows keep the order of typing, which the cgroups and a metric's groups do not. */
static void list_counted(struct count_plan *plan, enum target_scope scope)
{
	struct {
		VEC(struct event_rank);
	} ranks = {0};

	for (size_t c = 0; c < plan->cgroups.len; c++) {
		struct cgroup_plan *part = &plan->cgroups.at[c];

		part->counted = xcalloc(part->events.len, sizeof(*part->counted));
		for (size_t i = 0; i < part->events.len; i++)
			vec_push(&ranks, {plan->events.request->each_cgroup ? c : 0,
					  part->events.at[i].origin, c, i});
	}
	vec_sort(&ranks, compare_ranks);
	vec_each(rank, &ranks) {
		struct cgroup_plan *part = &plan->cgroups.at[rank->cgroup];
		const struct event *event = &part->events.at[rank->index];

		part->counted[rank->index] = plan->counted.len;
		vec_push(&plan->counted, {event, part->cgroup,
					  scope != SCOPE_CPUS && count_is_cpu_wide(scope, event)});
	}
	vec_free(&ranks);
}

struct error *count_plan_make(struct count_plan *plan, const struct target *target,
			      struct count_log *log)
{
	plan->rounds = 1;
	add_cgroups(plan, target);
	vec_each(part, &plan->cgroups)
		TRY(add_schedule(plan, part, target, log));
	list_counted(plan, target->scope);
	return NULL;
}

void count_plan_free(struct count_plan *plan)
{
	vec_each(part, &plan->cgroups) {
		schedule_free(&part->schedule);
		event_list_free(&part->events);
		free(part->counted);
	}
	vec_free(&plan->cgroups);
	vec_free(&plan->counted);
	count_events_free(&plan->events);
}
