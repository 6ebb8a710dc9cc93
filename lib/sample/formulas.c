#include "sample/formulas.h"

#include "metric/constants.h"
#include "profile/events.h"

/* A list of events, and the column of each operand of the formulas that go with it. */
struct formula_operands {
	const struct sample_plan *plan;
	const struct event_list *list;
	const struct indexes *columns;
	bool asked; /* these are the plan's, whose operands are origins; or else they are indexes */
};

static const char *operand_event(const struct formula_operands *operands, size_t operand)
{
	if (!operands->asked)
		return operands->list->at[operand].name;
	vec_each(event, operands->list)
		if (event->origin == operand)
			return event->name;
	return "an event";
}

static const char **column_names(const struct formula_operands *operands,
				 const struct formula *formula)
{
	const char **names = xcalloc(formula->operands.len + 1, sizeof(*names));

	for (size_t i = 0; i < formula->operands.len; i++) {
		const size_t operand = formula->operands.at[i];

		if (operand < operands->columns->len &&
		    operands->columns->at[operand] != PLAN_NO_COLUMN)
			names[i] = operands->plan->columns.at[operands->columns->at[operand]].name;
	}
	return names;
}

static void bind_formulas(const struct formula_operands *operands, const struct metric *metric,
			  struct profile_metric *stored)
{
	scoped(freep) const char **names = column_names(operands, &metric->formula);
	scoped(freep) const char **others = column_names(operands, &metric->threshold);

	vec_each(node, &metric->formula.nodes) {
		if (node->operation != FORMULA_OPERAND || names[node->inputs[0]])
			continue;

		const char *event =
			operand_event(operands, metric->formula.operands.at[node->inputs[0]]);

		if (operands->asked)
			stored->reason = xasprintf("it needs %s, which takes no samples", event);
		else
			stored->missing = xstrdup(event);
		return;
	}
	profile_metric_bind(stored, &stored->formula, &metric->formula, names);
	profile_metric_bind(stored, &stored->threshold, &metric->threshold, others);
}

static void store(const struct formula_operands *operands, const struct metrics *metrics,
		  struct profile_metrics *all)
{
	vec_each(metric, metrics) {
		struct profile_metric *asked = profile_metrics_find(all, metric->label);
		struct profile_metric stored = profile_metric_of(metric->definition, metric->label);

		/* One that was asked for by name does not know its place in the tree yet. */
		if (asked) {
			if (!asked->is_node && asked->groups) {
				asked->is_node = stored.is_node;
				asked->level = stored.level;
				asked->parent = take(stored.parent);
			}
			profile_metric_free(&stored);
			continue;
		}
		stored.shown = operands->asked;
		stored.in_tree = metric->in_tree;
		stored.assumption = metric->assumption ? xstrdup(metric->assumption) : NULL;
		if (metric->reason)
			stored.reason = xstrdup(metric->reason);
		else
			bind_formulas(operands, metric, &stored);
		if (!stored.formula.nodes.len)
			free(take(stored.brief));
		vec_push(all, stored);
	}
}

/* An event that names no mode is in whichever its column has. */
static size_t find_column(const struct sample_plan *plan, const struct event *event)
{
	for (size_t i = 0; i < plan->columns.len; i++) {
		const struct plan_column *column = &plan->columns.at[i];
		struct event alike = *event;

		if (!event->modifiers.user && !event->modifiers.kernel)
			alike.modifiers = column->event->modifiers;
		if (event_same(&alike, column->event))
			return i;
	}
	for (size_t i = 0; i < plan->columns.len; i++)
		if (event->pmu == plan->columns.at[i].event->pmu &&
		    event_name_fit(plan->columns.at[i].name, event->name))
			return i;
	return PLAN_NO_COLUMN;
}

/* Tables that cannot be read cost only the metrics that nobody has asked for. */
static void store_library(const struct sample_plan *plan, struct profile_metrics *all)
{
	scoped(event_list_free) struct event_list list = {0};
	scoped(metrics_free) struct metrics metrics = {0};
	scoped(indexes_free) struct indexes columns = {0};

	if (error_discard(metrics_describe(plan->catalog, &plan->machine, &list, &metrics)))
		return;
	metric_library_find_tree(&metrics.library);
	vec_each(event, &list)
		vec_push(&columns, find_column(plan, event));
	store(&(struct formula_operands){plan, &list, &columns, false}, &metrics, all);
}

static void store_constants(const struct sample_plan *plan, struct profile_metrics *all)
{
	for (size_t i = 0; metric_constant_name(i); i++) {
		const char *name = metric_constant_name(i);
		bool assumed = false;
		double value = 0;

		if (error_discard(
			    metric_constant(plan->catalog, &plan->machine, name, &value, &assumed)))
			continue;

		struct profile_metric *constant =
			vec_push(all, {.name = xasprintf("#%s", name), .scale = 1});

		formula_add_number(&constant->formula.nodes, value);
	}
}

void formulas_store(const struct sample_plan *plan, struct profile_metrics *all)
{
	size_t hardware = 0;

	vec_each(column, &plan->columns)
		hardware += pmu_is_hardware(column->event->pmu);
	store(&(struct formula_operands){plan, &plan->list, &plan->origin_columns, true},
	      &plan->metrics, all);
	if (hardware > 1 || (hardware && plan->metrics.len))
		store_library(plan, all);
	if (plan->columns.len > 1 || plan->metrics.len)
		store_constants(plan, all);
}
