#include "profile/metrics.h"

#include "base/text.h"
#include "profile/events.h"

#include <math.h>

static char *unless_empty(const char *text)
{
	return text && *text ? xstrdup(text) : NULL;
}

struct profile_metric profile_metric_of(const struct metric_definition *definition,
					const char *name)
{
	const char *unit = NULL;
	const double scale = metric_definition_scale(definition, &unit);

	return (struct profile_metric){
		.name = xstrdup(name),
		.unit = unless_empty(unit),
		.groups = unless_empty(definition->groups),
		.brief = unless_empty(*definition->brief ? definition->brief
							 : definition->description),
		.precise = metric_definition_precise(definition),
		.pmu = unless_empty(definition->pmu),
		.parent = definition->parent ? xstrdup(definition->parent->name) : NULL,
		.scale = scale,
		.is_node = definition->in_tree,
		.level = definition->level,
	};
}

static size_t event_number(struct profile_metric *metric, const char *name)
{
	for (size_t i = 0; i < metric->events.len; i++)
		if (text_equal(metric->events.at[i], name))
			return i;
	strings_add(&metric->events, "%s", name);
	return metric->events.len - 1;
}

void profile_metric_bind(struct profile_metric *metric, struct formula *which,
			 const struct formula *formula, const char *const *names)
{
	scoped(indexes_free) struct indexes nodes = {0};
	struct formula_graph graph = {0};

	if (!formula->nodes.len)
		return;
	for (size_t i = 0; i < formula->operands.len; i++)
		vec_push(&nodes,
			 names[i] ? formula_add_operand(&graph, event_number(metric, names[i]))
				  : formula_add_number(&graph, NAN));
	*which = formula_extract(&graph, formula_insert(&graph, formula, nodes.at));
	vec_free(&graph);
	if (which->nodes.len <= PROFILE_MAX_NODES)
		return;
	formula_free(which);
	if (which == &metric->formula)
		metric->reason = xstrdup("its formula is too long for a profile");
}

bool profile_metric_is(const struct profile_metric *metric, const char *name)
{
	scoped(freep) char *plain = xstrndup(metric->name, strcspn(metric->name, "["));

	return text_equal_fold(metric->name, name) || text_equal_fold(plain, name);
}

bool profile_metric_is_part(const struct profile_metric *part, const struct profile_metric *whole)
{
	return part->parent && part->level == whole->level + 1 &&
	       text_equal(part->pmu ?: "", whole->pmu ?: "") &&
	       profile_metric_is(whole, part->parent);
}

bool metric_is_share(const struct profile_metric *metric)
{
	return metric->is_node && text_equal(metric->unit ?: "", "%");
}

void profile_metric_free(struct profile_metric *metric)
{
	for (size_t i = 0; i < ARRAY_LEN(metric->texts); i++)
		free(metric->texts[i]);
	strings_free(&metric->events);
	formula_free(&metric->formula);
	formula_free(&metric->threshold);
}

struct profile_metric *profile_metrics_find(const struct profile_metrics *metrics, const char *name)
{
	vec_each(metric, metrics)
		if (text_equal(metric->name, name))
			return metric;
	return NULL;
}

struct profile_metric *profile_metrics_put(struct profile_metrics *metrics,
					   struct profile_metric metric)
{
	struct profile_metric *old = profile_metrics_find(metrics, metric.name);

	if (!old)
		return vec_push(metrics, metric);
	profile_metric_free(old);
	*old = metric;
	return old;
}

static struct profile_metric copy_of(const struct profile_metric *metric)
{
	struct profile_metric copy = *metric;

	for (size_t i = 0; i < ARRAY_LEN(copy.texts); i++)
		copy.texts[i] = copy.texts[i] ? xstrdup(copy.texts[i]) : NULL;
	copy.events = (struct strings){0};
	vec_each(name, &metric->events)
		strings_add(&copy.events, "%s", *name);
	copy.formula = formula_copy(&metric->formula);
	copy.threshold = formula_copy(&metric->threshold);
	return copy;
}

/* The frequency of the time-stamp counter is measured, so it differs a little from run to run. */
static bool same_number(double a, double b)
{
	return (isnan(a) && isnan(b)) || fabs(a - b) <= 1e-3 * fabs(a);
}

static const char *operand_name(const struct profile_metric *metric,
				const struct formula_node *node)
{
	return metric->events.at[metric->formula.operands.at[node->inputs[0]]];
}

static bool same_formula(const struct profile_metric *a, const struct profile_metric *b)
{
	bool same = a->scale == b->scale && a->formula.nodes.len == b->formula.nodes.len;

	for (size_t i = 0; same && i < a->formula.nodes.len; i++) {
		const struct formula_node *x = &a->formula.nodes.at[i],
					  *y = &b->formula.nodes.at[i];

		same = x->operation == y->operation && same_number(x->number, y->number) &&
		       !memcmp(x->inputs, y->inputs, x->arity * sizeof(*x->inputs)) &&
		       (x->operation != FORMULA_OPERAND ||
			event_names_alike(operand_name(a, x), operand_name(b, y)));
	}
	return same;
}

void profile_metrics_add(struct profile_metrics *metrics, const struct profile_metrics *more)
{
	const bool first = !metrics->len;

	for (size_t i = 0; i < more->len; i++) {
		const struct profile_metric *other = &more->at[i];
		/* The files of one job have theirs in the same order. */
		struct profile_metric *metric =
			first ? NULL
			: i < metrics->len && text_equal(metrics->at[i].name, other->name)
				? &metrics->at[i]
				: profile_metrics_find(metrics, other->name);

		if (!metric) {
			if (metrics->len < PROFILE_MAX_METRICS)
				vec_push(metrics, copy_of(other));
			continue;
		}
		metric->shown |= other->shown;
		metric->in_tree |= other->in_tree && metric->is_node;
		if (metric->reason || same_formula(metric, other))
			continue;
		formula_free(&metric->formula);
		free(take(metric->missing));
		metric->reason = xstrdup("the profiles define it differently");
	}
}

void profile_metrics_free(struct profile_metrics *metrics)
{
	vec_each(metric, metrics)
		profile_metric_free(metric);
	vec_free(metrics);
}
