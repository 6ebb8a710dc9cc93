#include "query/metrics.h"

#include "base/nearest.h"
#include "base/text.h"
#include "query/cause.h"
#include "query/compile.h"

#include <math.h>

struct metric_chooser {
	struct query *query;
	struct profile_metrics *stored;
	struct metric_library library; /* the reader's own, and then pmutool's */
	struct indexes added;          /* the stored ones that the reader asked for, in order */
};

static void chooser_free(struct metric_chooser *chooser)
{
	metric_library_free(&chooser->library);
	indexes_free(&chooser->added);
}

static void show(struct metric_chooser *chooser, struct profile_metric *metric)
{
	const size_t index = (size_t)(metric - chooser->stored->at);

	metric->shown = true;
	if (!indexes_have(&chooser->added, index))
		vec_push(&chooser->added, index);
}

static struct error *advise(struct error *error, const char *option, const char *argument)
{
	scoped(freep) char *word = text_shell_word(argument);

	return error_hint(error, "record what it needs: pmutool record %s %s COMMAND", option,
			  word);
}

static struct error *add_typed(struct metric_chooser *chooser, const struct strings *formulas)
{
	for (size_t i = 0; i < formulas->len; i++) {
		struct profile_metric metric;
		struct error *error =
			query_compile(chooser->query->profile, chooser->stored, &chooser->library,
				      &chooser->library.at[i], &metric);
		struct profile_metric *stored = profile_metrics_put(chooser->stored, metric);

		if (error)
			return stored->missing ? advise(error, "--metric", formulas->at[i]) : error;
		show(chooser, stored);
	}
	return NULL;
}

static bool is_chosen(const struct profile_metric *metric, const char *name)
{
	return *metric->name != '#' &&
	       (text_equal_fold(name, "all") || profile_metric_is(metric, name) ||
		metric_groups_have(metric->groups ?: "", name));
}

/* pmutool's own metrics serve a profile that does not hold them, such as one from perf. */
static void add_portable(struct metric_chooser *chooser, const char *name)
{
	vec_each(definition, &chooser->library) {
		const struct profile_metric named = {.name = (char *)definition->name,
						     .groups = (char *)definition->groups};
		struct profile_metric metric;

		if (definition->source != METRIC_OWN || !is_chosen(&named, name) ||
		    profile_metrics_find(chooser->stored, definition->name))
			continue;
		error_free(query_compile(chooser->query->profile, chooser->stored,
					 &chooser->library, definition, &metric));
		vec_push(chooser->stored, metric);
	}
}

static struct error *unknown(const struct metric_chooser *chooser, const char *name)
{
	struct nearest nearest = {.wanted = name};
	struct error *error =
		advise(error_new(ERROR_NOT_FOUND, "the profile has no metric or group '%s'", name),
		       "-M", name);

	vec_each(metric, chooser->stored)
		if (*metric->name != '#')
			nearest_offer(&nearest, metric->name, metric->name);

	scoped(freep) char *hint = nearest_finish(&nearest, error->hint);

	return error_hint(error, "%s", hint);
}

static struct error *unusable(const struct profile_metric *metric, const char *option,
			      const char *argument)
{
	if (metric->missing)
		return advise(error_new(ERROR_NOT_FOUND, "%s needs %s, which was not recorded",
					metric->name, metric->missing),
			      option, argument);
	return error_hint(error_new(ERROR_UNSUPPORTED, "%s cannot be computed: %s", metric->name,
				    metric->reason ?: "it has no formula"),
			  "'pmutool report -M all' shows the metrics that this profile can give");
}

/* A group is shown as far as it was recorded. The rest of it is said to be missing. */
static struct error *add_named(struct metric_chooser *chooser, const char *name, bool groups)
{
	const struct profile_metric *first = NULL;
	bool usable = false;

	add_portable(chooser, name);
	vec_each(metric, chooser->stored) {
		if (!is_chosen(metric, name) || (!groups && !profile_metric_is(metric, name)))
			continue;
		first = first ?: metric;
		usable |= metric->formula.nodes.len > 0;
		if (metric->formula.operands.len || !text_equal_fold(name, "all"))
			show(chooser, metric);
	}
	return usable ? NULL : first ? unusable(first, "-M", name) : unknown(chooser, name);
}

static bool is_known(struct metric_chooser *chooser, const char *name)
{
	add_portable(chooser, name);
	vec_each(metric, chooser->stored)
		if (profile_metric_is(metric, name))
			return true;
	return false;
}

/* The tree is cut at that level, even if it was recorded deeper. */
static struct error *add_tree(struct metric_chooser *chooser, unsigned int level)
{
	scoped(freep) char *number = xasprintf("%u", level);
	bool found = false;

	vec_each(metric, chooser->stored) {
		if (metric->in_tree && metric->level > level)
			metric->shown = metric->in_tree = false;
		if (!metric->is_node || metric->level > level)
			continue;
		if (metric->missing)
			return unusable(metric, "--td-level", number);
		metric->shown = metric->in_tree = found = true;
	}
	return found ? NULL
		     : advise(error_new(ERROR_NOT_FOUND, "the profile has no top-down metrics"),
			      "--td-level", number);
}

/* Gives the metric ipc, if the profile has its events and it is not shown already. */
static const struct profile_metric *add_ipc(struct metric_chooser *chooser)
{
	add_portable(chooser, "ipc");

	struct profile_metric *ipc = profile_metrics_find(chooser->stored, "ipc");

	return ipc && !ipc->shown && ipc->formula.nodes.len ? ipc : NULL;
}

static char *why_unmeasured(const struct query *query, const char *event, int column)
{
	query_each_side(side, query) {
		const struct profile_event *described =
			profile_events_find(&side->info.events, event);

		if (column < 0)
			return xasprintf("%s: %s", event,
					 (described ? described->reason : NULL)
						 ?: "it was not sampled");
		if (side->measures.at[column].method == METHOD_NONE)
			return xasprintf("%s: %s", event, side->measures.at[column].reason);
	}
	return NULL;
}

static struct formula over_columns(const struct query *query, const struct profile_metric *stored,
				   const struct formula *formula)
{
	struct formula copy = formula_copy(formula);

	vec_each(operand, &copy.operands) {
		const int column = measures_find(query->profile, stored->events.at[*operand], NULL);

		*operand = column < 0 ? FORMULA_ABSENT : (size_t)column;
	}
	return copy;
}

static struct query_metric *add_shown(struct query *query, const struct profile_metric *stored)
{
	struct query_metric *metric = vec_push(
		&query->metrics, {stored, over_columns(query, stored, &stored->formula),
				  .threshold = over_columns(query, stored, &stored->threshold)});

	if (!stored->formula.nodes.len)
		metric->reason = stored->missing ? xasprintf("%s was not recorded", stored->missing)
						 : xstrdup(stored->reason ?: "it has no formula");
	for (size_t i = 0; !metric->reason && i < metric->formula.operands.len; i++) {
		const size_t column = metric->formula.operands.at[i];

		metric->reason =
			why_unmeasured(query, stored->events.at[stored->formula.operands.at[i]],
				       column == FORMULA_ABSENT ? -1 : (int)column);
		metric->read |= !metric->reason && query->measures.at[column].method == METHOD_READ;
	}
	if (!metric->reason && formula_uses_seconds(&metric->formula) &&
	    isnan(query->measures.seconds))
		metric->reason =
			xstrdup("it needs CPU time, so cycles or a clock must be sampled too");
	if (!metric->reason)
		metric->base = cause_base(query, metric);
	return metric;
}

static struct error *choose(struct metric_chooser *chooser, const struct metric_choice *choice)
{
	TRY(add_typed(chooser, &choice->formulas));
	if (choice->topdown_level)
		TRY(add_tree(chooser, choice->topdown_level));
	vec_each(names, &choice->names) {
		scoped(strings_free) struct strings split = {0};

		strings_split(&split, *names, ",");
		vec_each(name, &split)
			TRY(add_named(chooser, *name, true));
	}
	return NULL;
}

struct error *query_metrics_choose(struct query *query, const struct query_request *request)
{
	scoped(chooser_free) struct metric_chooser chooser = {query,
							      .stored = &query->info.metrics};
	const struct metric_choice *choice = request->metrics ?: &(struct metric_choice){0};
	const bool has_ipc = measures_find(query->profile, "instructions", NULL) >= 0 &&
			     measures_find(query->profile, "cycles", NULL) >= 0;

	if (query->base)
		profile_metrics_add(chooser.stored, &query->base->info.metrics);
	vec_each(text, &choice->formulas)
		TRY(metric_library_add(&chooser.library, *text));
	if (has_ipc || !metric_choice_empty(choice) || request->event || request->colouring)
		metric_library_load_portable(&chooser.library);
	TRY(choose(&chooser, choice));
	if (request->colouring)
		TRY(add_named(&chooser, request->colouring, false));
	if (request->event && is_known(&chooser, request->event))
		TRY(add_named(&chooser, request->event, false));

	const struct profile_metric *ipc = has_ipc ? add_ipc(&chooser) : NULL;

	vec_each(index, &chooser.added)
		add_shown(query, &chooser.stored->at[*index])->added = true;
	for (size_t i = 0; i < chooser.stored->len; i++)
		if (chooser.stored->at[i].shown && !indexes_have(&chooser.added, i))
			add_shown(query, &chooser.stored->at[i]);
	if (ipc)
		add_shown(query, ipc)->unasked = true;
	return NULL;
}

void query_metrics_free(struct query_metrics *metrics)
{
	vec_each(metric, metrics) {
		formula_free(&metric->formula);
		formula_free(&metric->threshold);
		formula_free(&metric->base);
		free(metric->reason);
	}
	vec_free(metrics);
}

const struct query_metric *query_metrics_find(const struct query_metrics *metrics, const char *name)
{
	const struct query_metric *found = NULL;

	vec_each(metric, metrics) {
		if (text_equal(metric->stored->name, name))
			return metric;
		if (!found && profile_metric_is(metric->stored, name))
			found = metric;
	}
	return found;
}
