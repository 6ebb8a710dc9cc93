/* Puts a plan's events in kernel groups: the planner's for each kind of core, and one for each
 * other. */
#include "sample/plan.h"

#include "profile/collector.h"
#include "schedule/schedule.h"

static size_t source_for(struct sample_plan *plan, size_t column, const struct plan_group *group)
{
	vec_each(source, &plan->sources)
		if (source->column == column && plan->groups.at[source->group].turn == group->turn)
			return (size_t)(source - plan->sources.at);
	vec_push(&plan->sources, {column, (size_t)(group - plan->groups.at)});
	return plan->sources.len - 1;
}

static struct plan_group *newest(const struct sample_plan *plan)
{
	return &plan->groups.at[plan->groups.len - 1];
}

/* To the newest group. Only a group's leader may be pinned or exclusive. */
static struct plan_member *add_member(struct sample_plan *plan, const struct event *event)
{
	struct plan_group *group = newest(plan);
	struct plan_member *member = vec_push(group, {*event, .column = PLAN_NO_COLUMN});

	group->pinned |= event->modifiers.pinned;
	group->exclusive |= event->modifiers.exclusive;
	member->event.modifiers.pinned = member->event.modifiers.exclusive = false;
	return member;
}

static void feed(struct sample_plan *plan, struct plan_member *member, size_t column)
{
	const size_t source = source_for(plan, column, newest(plan));

	vec_each(other, newest(plan))
		if (indexes_have(&other->sources, source))
			return;
	if (!member->sources.len)
		member->column = column;
	vec_push(&member->sources, source);
	for (size_t i = 1; !column && i < plan->columns.len; i++)
		if (plan->columns.at[i].as_lead)
			feed(plan, member, i);
}

static bool is_reader(const struct sample_plan *plan, size_t column)
{
	vec_each(other, &plan->columns)
		if (other->read && other->reader == column)
			return true;
	return false;
}

/* Nothing, if that kind of core lacks one of the events. */
static void add_reading(struct sample_plan *plan, size_t reader, const struct pmu *core)
{
	const struct event *leader = sample_plan_instance(plan, reader, core);

	for (size_t i = 0; i < plan->columns.len; i++)
		if (!leader || (plan->columns.at[i].read && plan->columns.at[i].reader == reader &&
				!sample_plan_instance(plan, i, core)))
			return;
	vec_push(&plan->groups, {.pmu = core ?: leader->pmu, .reads = true});
	feed(plan, add_member(plan, leader), reader);
	for (size_t i = 0; i < plan->columns.len; i++)
		if (plan->columns.at[i].read && plan->columns.at[i].reader == reader)
			add_member(plan, sample_plan_instance(plan, i, core))->column = i;
}

static struct error *add_readings(struct sample_plan *plan, size_t reader)
{
	const size_t known = plan->groups.len;
	size_t widest = reader, members = 1;

	for (size_t i = 0; i < plan->columns.len; i++) {
		const struct plan_column *column = &plan->columns.at[i];

		if (!column->read || column->reader != reader)
			continue;
		members++;
		if (plan->columns.at[widest].event->pmu->kind != PMU_CORE)
			widest = i;
	}
	if (members > COLLECTOR_MAX_GROUP)
		return error_hint(
			error_new(ERROR_LIMIT, "cannot read %zu events at each sample", members),
			"name from 1 to %d", COLLECTOR_MAX_GROUP);
	vec_each(index, &plan->columns.at[widest].instances) {
		const struct pmu *pmu = plan->list.at[*index].pmu;

		if (pmu->kind == PMU_CORE || plan->groups.len == known)
			add_reading(plan, reader, pmu->kind == PMU_CORE ? pmu : NULL);
	}
	if (plan->groups.len == known)
		return error_hint(error_new(ERROR_UNSUPPORTED, "no CPU has all of those events"),
				  "'pmutool cpumask' shows each PMU's CPUs");
	return NULL;
}

static struct error *add_alone(struct sample_plan *plan, size_t column)
{
	if (is_reader(plan, column))
		return add_readings(plan, column);
	vec_each(index, &plan->columns.at[column].instances) {
		vec_push(&plan->groups, {.pmu = plan->list.at[*index].pmu});
		feed(plan, add_member(plan, &plan->list.at[*index]), column);
	}
	return NULL;
}

/* Whether the planner places it. What is read at samples has a group of its own. */
static bool is_planned(const struct sample_plan *plan, size_t column)
{
	const struct plan_column *each = &plan->columns.at[column];

	return each->event->pmu->kind == PMU_CORE && !each->event->pmu->absent && !each->reason &&
	       !each->read && !each->as_lead && !is_reader(plan, column);
}

static size_t column_of(const struct sample_plan *plan, const struct event *event)
{
	return event->added ? PLAN_NO_COLUMN : plan->origin_columns.at[event->origin];
}

/* The lead and what is read keep their counters through every turn. */
static struct error *make_schedule(const struct sample_plan *plan, struct schedule *schedule)
{
	scoped(event_list_free) struct event_list list = {.origins = plan->list.origins,
							  .groups = plan->list.groups};

	vec_each(event, &plan->list) {
		const size_t column = column_of(plan, event);

		if (column == PLAN_NO_COLUMN || event->pmu->kind != PMU_CORE ||
		    event->pmu->absent || plan->columns.at[column].reason)
			continue;

		const bool stays = !column || !is_planned(plan, column);

		if (stays && event->origin >= plan->metrics.typed)
			continue;

		struct event *copy = vec_push(&list, event_copy(event));

		copy->modifiers.pinned |= stays;
		copy->group = stays ? 0 : copy->group;
	}
	return schedule_make(&list,
			     &(struct schedule_request){plan->target->scope, plan->target->cpus,
							.ask_kernel = true},
			     schedule);
}

static bool has_slot(const struct schedule_event *planned, struct schedule_slot wanted)
{
	vec_each(slot, &planned->slots)
		if (slot->group == wanted.group && slot->member == wanted.member)
			return true;
	return false;
}

static bool is_refused(const struct schedule *schedule, const struct schedule_group *group)
{
	return schedule->events.at[group->members.at[0]].reason;
}

/* Adds one of the schedule's counters to the newest group, which may begin with the lead. */
static void add_counter(struct sample_plan *plan, const struct schedule *schedule,
			struct schedule_slot slot)
{
	const struct event *event =
		&schedule->list.at[schedule->groups.at[slot.group].members.at[slot.member]];
	scoped(indexes_free) struct indexes columns = {0};
	struct plan_member *member = NULL;
	bool pinned = false;

	for (size_t i = 0; i < schedule->list.len; i++) {
		const size_t column = column_of(plan, &schedule->list.at[i]);

		if (column == PLAN_NO_COLUMN || !has_slot(&schedule->events.at[i], slot))
			continue;
		if (!is_planned(plan, column))
			return;
		member = member ?: column ? NULL : newest(plan)->at;
		pinned |= plan->columns.at[column].event->modifiers.pinned;
		vec_push(&columns, column);
	}

	struct event opened = *event;

	opened.modifiers.pinned = pinned;
	/* The planner may have given the lead another code, so that the rest fit beside it. */
	if (member && event->added)
		member->event = event_recoded(&member->event, event->config[0]);
	member = member ?: add_member(plan, &opened);
	vec_each(column, &columns)
		feed(plan, member, *column);
}

/* With NULL for `turn`, it has all that was planned for the PMU. */
static void add_planned(struct sample_plan *plan, const struct schedule *schedule,
			const struct pmu *pmu, const struct schedule_group *turn, uint32_t lap)
{
	const struct event *lead = sample_plan_instance(plan, 0, pmu);

	vec_push(&plan->groups, {.pmu = pmu, .turn = lap ? ++plan->turns : 0, .lap = lap});
	if (lead && (lap || is_planned(plan, 0)))
		feed(plan, add_member(plan, lead), 0);
	vec_each(group, &schedule->groups) {
		if (group->pmu != pmu || is_refused(schedule, group) ||
		    (turn && group->is_turn && group != turn))
			continue;
		for (size_t i = 0; i < group->members.len; i++)
			add_counter(
				plan, schedule,
				(struct schedule_slot){(size_t)(group - schedule->groups.at), i});
	}
	if (!newest(plan)->len)
		plan->groups.len--;
}

static size_t count_turns(const struct schedule *schedule, const struct pmu *pmu)
{
	size_t turns = 0;

	vec_each(group, &schedule->groups)
		turns += group->is_turn && group->pmu == pmu && !is_refused(schedule, group);
	return turns;
}

static struct error *check_turns(const struct sample_plan *plan, const struct pmu *pmu,
				 size_t turns)
{
	const struct event *lead = sample_plan_instance(plan, 0, pmu);

	if (plan->turns + turns > PLAN_MAX_TURNS)
		return error_hint(error_new(ERROR_LIMIT, "those events need more than %d turns",
					    PLAN_MAX_TURNS),
				  "ask for fewer events or metrics");
	if (turns > 1 && (!lead || lead->pmu->kind == PMU_OTHER || is_reader(plan, 0)))
		return error_hint(error_new(ERROR_INPUT,
					    "the events of %s must take turns, and %s cannot be "
					    "sampled in each",
					    pmu->name, plan->columns.at[0].name),
				  "name cycles first, outside any {group}:S");
	return NULL;
}

/* If one kind of core takes turns, each has a lap, so that the lead is sampled on all. */
static struct error *add_cores(struct sample_plan *plan, const struct schedule *schedule)
{
	scoped(pmu_list_free) struct pmu_list cores = {0};
	bool rotates = false;

	TRY(catalog_cores(plan->catalog, &cores));
	vec_each(pmu, &cores)
		rotates |= count_turns(schedule, *pmu) > 1;
	if (!rotates && !is_planned(plan, 0))
		TRY(add_alone(plan, 0));
	/* The first group must have the lead. */
	for (int has_lead = true; has_lead >= false; has_lead--) {
		vec_each(pmu, &cores) {
			const size_t turns = count_turns(schedule, *pmu);
			const uint32_t lap = rotates && has_lead ? plan->turns + 1 : 0;

			if (has_lead != (sample_plan_instance(plan, 0, *pmu) != NULL))
				continue;
			TRY(check_turns(plan, *pmu, turns));
			if (turns < 2)
				add_planned(plan, schedule, *pmu, NULL, lap);
			vec_each(group, &schedule->groups)
				if (turns > 1 && group->is_turn && group->pmu == *pmu &&
				    !is_refused(schedule, group))
					add_planned(plan, schedule, *pmu, group, lap);
		}
	}
	return NULL;
}

/* An event that the user named is an error if it cannot be had, and a metric's has a reason. */
static struct error *note_refusals(struct sample_plan *plan, const struct schedule *schedule)
{
	for (size_t i = 0; i < schedule->list.len; i++) {
		const size_t index = column_of(plan, &schedule->list.at[i]);
		const char *reason = schedule->events.at[i].reason;

		if (!reason || index == PLAN_NO_COLUMN || plan->columns.at[index].reason)
			continue;
		if (plan->columns.at[index].typed)
			return error_hint(error_new(ERROR_UNSUPPORTED, "cannot sample %s: %s",
						    plan->columns.at[index].name, reason),
					  "leave it out");
		plan->columns.at[index].reason = xstrdup(reason);
	}
	vec_each(warning, &schedule->warnings)
		strings_add(&plan->warnings, "%s", *warning);
	return NULL;
}

static bool is_understood(const struct schedule *schedule)
{
	vec_each(pmu, &schedule->pmus)
		if (pmu->method == SCHEDULE_UNKNOWN)
			return false;
	return true;
}

static bool has_group(const struct sample_plan *plan, size_t column)
{
	vec_each(source, &plan->sources)
		if (source->column == column)
			return true;
	return false;
}

struct error *sample_plan_schedule(struct sample_plan *plan)
{
	scoped(schedule_free) struct schedule schedule = {0};
	size_t planned = 0;

	for (size_t i = 1; i < plan->columns.len; i++)
		planned += is_planned(plan, i);
	if (planned) {
		TRY(make_schedule(plan, &schedule));
		TRY(note_refusals(plan, &schedule));
	}
	/* With no plan the kernel shares the counters out, and the coverage shows how. */
	if (planned && is_understood(&schedule))
		TRY(add_cores(plan, &schedule));
	plan->added = schedule.list;
	schedule.list = (struct event_list){0};
	for (size_t i = 0; i < plan->columns.len; i++)
		if (!has_group(plan, i) && !plan->columns.at[i].read && !plan->columns.at[i].reason)
			TRY(add_alone(plan, i));
	return NULL;
}
