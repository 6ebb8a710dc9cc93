/* From what the user typed to the distinct events. plan_groups.c then schedules them. */
#include "sample/plan.h"

#include "arch/models.h"
#include "base/text.h"
#include "perf/perf.h"
#include "profile/collector.h"

static struct error *check_event(const struct event *event)
{
	TRY(model_check_sampling(event));
	if (event->pmu->kind == PMU_UNCORE || event->percpu || (event->tool && !event->tie))
		return error_hint(
			error_new(ERROR_INPUT,
				  "cannot sample %s: it does not belong to a running task",
				  event->name),
			"count it with 'pmutool stat -a'");
	return NULL;
}

/* A table's metric may name duration_time, which the profile knows by itself. */
static struct error *refuse_in_metric(const struct event *event)
{
	return event->tool ? NULL : check_event(event);
}

static void fit_modes(struct event *event, bool with_kernel)
{
	struct event_modifiers *only = &event->modifiers;

	if (event->precise_form && !only->precise)
		only->precise = 2;
	if (only->user || only->kernel || only->hypervisor)
		return;
	only->user = true;
	only->kernel = with_kernel || perf_happens_only_in_kernel(event);
}

/* Where cores differ, each kind has an instance named "PMU/NAME/MODIFIERS". They are one event. */
static char *common_name(const struct event *event, bool has_siblings)
{
	const char *first = strchr(event->name, '/');
	const char *last = strrchr(event->name, '/');

	if (event->merged_name || !has_siblings || first == last)
		return xstrdup(event->merged_name ?: event->name);
	return xasprintf("%.*s%s%s", (int)(last - first - 1), first + 1, last[1] ? ":" : "",
			 last + 1);
}

static bool is_same(const struct sample_plan *plan, const struct indexes *a,
		    const struct indexes *b)
{
	for (size_t i = 0; i < a->len && a->len == b->len; i++)
		if (!event_same(&plan->list.at[a->at[i]], &plan->list.at[b->at[i]]))
			return false;
	return a->len == b->len;
}

static char *distinct_name(const struct sample_plan *plan, const struct indexes *instances)
{
	scoped(freep) char *name =
		common_name(&plan->list.at[instances->at[0]], instances->len > 1);

	vec_each(column, &plan->columns)
		if (text_equal(column->name, name))
			return xasprintf("%s#%zu", name, plan->columns.len + 1);
	return take(name);
}

/* It takes the instances if they are a new event. Only a metric makes do with one that is read. */
static size_t column_for(struct sample_plan *plan, struct indexes *instances, bool typed, bool read)
{
	if (!instances->len || plan->list.at[instances->at[0]].tool)
		return PLAN_NO_COLUMN;
	vec_each(column, &plan->columns)
		if (!read && !(typed && column->read) &&
		    is_same(plan, &column->instances, instances))
			return (size_t)(column - plan->columns.at);

	char *name = distinct_name(plan, instances);

	vec_push(&plan->columns, {name, &plan->list.at[instances->at[0]], .instances = *instances});
	*instances = (struct indexes){0};
	return plan->columns.len - 1;
}

static bool wants_reading(const struct sample_plan *plan, const struct event *event)
{
	vec_each(other, &plan->list)
		if (event->group && other->group == event->group && other->modifiers.reads)
			return true;
	return false;
}

/* The column at whose samples a typed event is read, or PLAN_NO_COLUMN. */
static size_t reader_of(const struct sample_plan *plan, const struct event *event, bool read_all)
{
	if (event->origin >= plan->metrics.typed || !event->origin)
		return PLAN_NO_COLUMN;
	if (read_all)
		return 0;
	vec_each(first, &plan->list)
		if (first->group == event->group)
			return first->origin != event->origin && wants_reading(plan, event)
				       ? plan->origin_columns.at[first->origin]
				       : PLAN_NO_COLUMN;
	return PLAN_NO_COLUMN;
}

static struct error *add_columns(struct sample_plan *plan, bool read_all)
{
	for (size_t origin = 0; origin < plan->list.origins; origin++) {
		scoped(indexes_free) struct indexes instances = {0};

		for (size_t i = 0; i < plan->list.len; i++)
			if (plan->list.at[i].origin == origin)
				vec_push(&instances, i);

		const size_t known = plan->columns.len;
		const size_t reader =
			instances.len ? reader_of(plan, &plan->list.at[instances.at[0]], read_all)
				      : PLAN_NO_COLUMN;

		vec_push(&plan->origin_columns,
			 column_for(plan, &instances, origin < plan->metrics.typed,
				    reader != PLAN_NO_COLUMN));
		if (plan->columns.len > known) {
			plan->columns.at[known].read = reader != PLAN_NO_COLUMN;
			plan->columns.at[known].reader = reader;
			plan->columns.at[known].typed = origin < plan->metrics.typed;
		}
		if (plan->columns.len > PLAN_MAX_COLUMNS)
			return error_hint(error_new(ERROR_LIMIT,
						    "cannot sample more than %d events",
						    PLAN_MAX_COLUMNS),
					  "ask for fewer events or metrics, or a lower --td-level; "
					  "'pmutool stat' counts any number");
	}
	return NULL;
}

/* A run for nothing is worse than an error, since it may be long. */
static struct error *check_metrics(struct sample_plan *plan, const struct metric_choice *choice)
{
	const struct metric *lacking = NULL;
	size_t lacking_count = 0;

	vec_each(metric, &plan->metrics) {
		lacking = lacking ?: metric->reason ? metric : NULL;
		lacking_count += metric->reason != NULL;
	}
	vec_each(warning, &plan->metrics.warnings)
		strings_add(&plan->warnings, "%s", *warning);
	if (metric_choice_empty(choice) || lacking_count < plan->metrics.len)
		return NULL;
	return error_hint(lacking ? error_new(ERROR_UNSUPPORTED, "cannot measure %s: %s",
					      lacking->label, lacking->reason)
				  : error_new(ERROR_UNSUPPORTED, "this machine has no such metric"),
			  "'pmutool list --metrics' shows what it can measure; without metrics, "
			  "the profile still shows where the time goes");
}

struct error *sample_plan_resolve(const struct sample_plan_request *request,
				  struct sample_plan *plan)
{
	const struct metric_target target = {.whole_cpus = request->target->scope == SCOPE_CPUS,
					     .cpus = request->target->cpus,
					     .core_only = true,
					     .sampled = true,
					     .refusal = refuse_in_metric};
	scoped(strings_free) struct strings lead = {0};

	plan->catalog = request->catalog;
	plan->target = request->target;
	plan->machine = target;
	if (request->lead)
		strings_add(&lead, "%s", request->lead);
	TRY(metrics_resolve(request->catalog, request->lead ? &lead : request->events,
			    request->metrics, &target, &plan->list, &plan->metrics));
	if (!plan->metrics.typed)
		return error_hint(error_new(ERROR_INPUT, "there is no event to sample"),
				  "name one with -e");
	TRY(check_metrics(plan, request->metrics));
	vec_each(event, &plan->list) {
		TRY(check_event(event));
		fit_modes(event, request->with_kernel);
	}
	return add_columns(plan, request->read_all);
}

const struct event *sample_plan_instance(const struct sample_plan *plan, size_t column,
					 const struct pmu *core)
{
	vec_each(index, &plan->columns.at[column].instances) {
		const struct event *event = &plan->list.at[*index];

		if (event->pmu == core || event->pmu->kind != PMU_CORE)
			return event;
	}
	return NULL;
}

void sample_plan_free(struct sample_plan *plan)
{
	vec_each(column, &plan->columns) {
		free(column->name);
		free(column->reason);
		vec_free(&column->instances);
	}
	vec_each(group, &plan->groups) {
		vec_each(member, group)
			vec_free(&member->sources);
		vec_free(group);
	}
	vec_free(&plan->columns);
	vec_free(&plan->groups);
	vec_free(&plan->sources);
	vec_free(&plan->origin_columns);
	metrics_free(&plan->metrics);
	event_list_free(&plan->list);
	event_list_free(&plan->added);
	strings_free(&plan->warnings);
	*plan = (struct sample_plan){0};
}
