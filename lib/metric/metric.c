/* Chooses the metrics, and makes the list of events that measures them. */
#include "metric/metric.h"

#include "base/text.h"
#include "metric/compile.h"
#include "pmu/parse.h"

#include <math.h>

#define WHOLE SIZE_MAX /* in place of an instance's number */
#define NO_CORE "this machine has no core PMU"

struct metric_resolver {
	struct metric_compiler compiler;
	struct metrics *metrics;
	struct event_list *list; /* NULL if the metrics are only described */
};

static void resolver_free(struct metric_resolver *resolver)
{
	metric_compiler_free(&resolver->compiler);
}

static bool lacks_core(struct catalog *catalog)
{
	scoped(pmu_list_free) struct pmu_list cores = {0};

	return !error_discard(catalog_cores(catalog, &cores)) && cores.len && cores.at[0]->absent;
}

static bool has_pmu(struct catalog *catalog, const char *name)
{
	scoped(pmu_list_free) struct pmu_list found = {0};

	return !error_discard(catalog_match(catalog, text_after(name, "uncore_") ?: name, &found));
}

/* The PMU that an unknown event is on, if that is what the machine lacks. The caller frees it. */
static char *missing_pmu(struct catalog *catalog, const char *name)
{
	scoped(freep) char *pmu = strchr(name, '/') ? xstrndup(name, strcspn(name, "/")) : NULL;

	vec_each(table, &catalog->tables) {
		const struct vendor_range named = vendor_events(*table, name);
		const char *unit =
			named.first < named.end ? vendor_event_at(*table, named.first).pmu : NULL;

		if (!pmu && unit)
			pmu = xstrdup(unit);
	}
	return pmu && !has_pmu(catalog, pmu) ? take(pmu) : NULL;
}

/* Why a table's metric cannot use the operand, or NULL. The caller frees it. */
static char *obstacle(const struct metric_compiler *compiler, const struct metric_operand *operand)
{
	const bool bare = !strpbrk(operand->name, "/#");

	/* One cause for them all is easier to read than each metric's first missing event. */
	if (operand->error ? bare && lacks_core(compiler->catalog)
			   : operand->events.at[0].pmu->absent)
		return xstrdup(NO_CORE);
	if (operand->error) {
		scoped(freep) char *missing = missing_pmu(compiler->catalog, operand->name);

		return !missing ? xstrdup(operand->error->message)
				: xasprintf("it needs the PMU %s, which %s", missing,
					    compiler->catalog->model ? "--model leaves out"
								     : "is not here");
	}

	const struct pmu *pmu = operand->events.at[0].pmu;

	if (pmu->kind == PMU_UNCORE && compiler->target->core_only)
		return xasprintf("it needs %s, which counts whole CPUs and cannot follow a task or "
				 "cgroup",
				 operand->name);

	scoped(error_freep) struct error *refusal =
		compiler->target->refusal ? compiler->target->refusal(operand->events.at) : NULL;

	return refusal ? xasprintf("%s: %s", operand->name, refusal->message) : NULL;
}

static struct error *check_operands(struct metric_compiler *compiler, struct metric *metric)
{
	const struct formula_graph *nodes = &metric->formula.nodes;

	/* "x if has_event(x) else 0" must not pass for a measurement where nothing can be measured.
	 */
	if (metric->definition->source == METRIC_VENDOR && nodes->len == 1 &&
	    nodes->at[0].operation == FORMULA_NUMBER && lacks_core(compiler->catalog))
		metric->reason = xstrdup(NO_CORE);
	vec_each(number, &metric->formula.operands) {
		struct metric_operand *operand = metric_look_up(compiler, *number);

		if (operand->typed && operand->error)
			return error_context(take(operand->error), "metric %s",
					     metric->definition->name);
		if (!operand->typed && !metric->reason)
			metric->reason = obstacle(compiler, operand);
	}
	return NULL;
}

/* The term that an event leaves open, as in "chip=?", up to its question mark; or NULL. */
static char *open_term(const char *name)
{
	const char *end = strstr(name, "=?"), *start = end;

	while (start && start > name && !strchr(",/", start[-1]))
		start--;
	return end ? xstrndup(start, (size_t)(end + 1 - start)) : NULL;
}

static bool shares_name(const struct metric_library *library,
			const struct metric_definition *definition)
{
	vec_each(other, library)
		if (other != definition && other->source == definition->source &&
		    text_equal(other->name, definition->name))
			return true;
	return false;
}

/* Gives the number of instances of the metric: one, or one for each chip or core. */
static size_t name_instance(const struct metric_resolver *resolver, struct metric *metric)
{
	const struct metric_definition *definition = metric->definition;
	size_t count = 1;

	vec_each(number, &metric->formula.operands) {
		const struct metric_operand *operand = &resolver->compiler.operands.at[*number];
		scoped(freep) char *term = open_term(operand->name);

		/* Our own metrics are for the whole machine, so they add its chips up. */
		if (term && !metric->instance && resolver->list && !metric->reason &&
		    definition->source != METRIC_OWN) {
			metric->instance = xasprintf("%s%zu", term, metric->number);
			count = operand->events.len;
		}
	}
	if (!metric->instance && *definition->pmu &&
	    shares_name(&resolver->metrics->library, definition))
		metric->instance = xstrdup(definition->pmu);
	metric->label = metric->instance ? xasprintf("%s[%s]", definition->name, metric->instance)
					 : xstrdup(definition->name);
	return count;
}

static const char *const assumptions[] = {
	[FORMULA_ASSUMES_MEAN] = "the table's mean retire latency",
	[FORMULA_ASSUMES_FALLBACK] = "the formula's upper limit for a retire latency",
	[FORMULA_ASSUMES_MEAN | FORMULA_ASSUMES_FALLBACK] =
		"the table's means and upper limits for retire latencies",
};

static void warn_of_assumptions(struct metrics *metrics)
{
	for (size_t i = 1; i < ARRAY_LEN(assumptions); i++) {
		scoped(strings_free) struct strings names = {0};

		vec_each(metric, metrics)
			if (metric->assumption == assumptions[i])
				strings_add(&names, "%s", metric->label);

		scoped(freep) char *list = strings_join(&names, ", ");

		if (names.len)
			strings_add(&metrics->warnings,
				    "estimated with %s, which this run does not measure: %s",
				    assumptions[i], list);
	}
}

/* A faulty formula is an error if it was asked for by name, and otherwise hides no other. */
static struct error *compile(struct metric_compiler *compiler, size_t index, bool by_name,
			     struct metric *metric)
{
	const size_t questions = compiler->questions;
	const bool compiled = index < compiler->roots.len && compiler->roots.at[index];
	const struct metric_definition *definition = metric->definition;
	scoped(error_freep) struct error *error = metric_compile(compiler, index, &metric->formula);

	if (error && by_name)
		return take(error);
	if (error)
		metric->reason = xstrdup(error->message);
	if (definition->source == METRIC_TYPED && !compiled && compiler->questions == questions)
		return error_hint(
			error_new(ERROR_INPUT, "metric %s names no event", definition->name),
			"write it as ipc=instructions/cycles");
	TRY(check_operands(compiler, metric));
	if (metric->reason) {
		formula_free(&metric->formula);
		return NULL;
	}
	metric->assumption =
		assumptions[metric->formula.nodes.at[metric->formula.nodes.len - 1].assumes];
	if (*definition->threshold)
		error = metric_compile_threshold(compiler, index, &metric->threshold);
	return by_name ? take(error) : NULL;
}

static struct error *add_metric(struct metric_resolver *resolver, size_t index, const char *asked,
				bool in_tree)
{
	struct metrics *metrics = resolver->metrics;
	const struct metric_definition *definition = &metrics->library.at[index];
	const char *unit = NULL;
	const double scale = metric_definition_scale(definition, &unit);

	/* A Centriq's metrics are no part of another machine's "all". */
	if (text_equal_fold(asked, "all") && definition->source == METRIC_OWN && *definition->pmu &&
	    !has_pmu(resolver->compiler.catalog, definition->pmu))
		return NULL;
	vec_each(other, metrics) {
		if (other->definition == definition)
			return NULL;
		if (other->definition->source == definition->source ||
		    !text_equal(other->definition->name, definition->name) ||
		    (*other->definition->pmu && *definition->pmu &&
		     !text_equal(other->definition->pmu, definition->pmu)))
			continue;
		/* Among "all", the vendor's metric hides ours. */
		if (other->definition->source != METRIC_TYPED)
			return NULL;
		return error_hint(
			error_new(ERROR_INPUT, "two metrics are named %s", definition->name),
			"rename the one given with --metric");
	}
	for (size_t i = 0, count = 1; i < count; i++) {
		struct metric *metric = vec_push(
			metrics,
			{.definition = definition,
			 .unit = unit,
			 .scale = scale,
			 .number = i,
			 .loose = in_tree ? *definition->loose_groups
					  : metric_groups_have(definition->loose_groups, asked),
			 .in_tree = in_tree});

		TRY(compile(&resolver->compiler, index, text_equal_fold(asked, definition->name),
			    metric));
		count = name_instance(resolver, metric);
	}
	return NULL;
}

static struct error *add_named(struct metric_resolver *resolver, const char *names)
{
	scoped(strings_free) struct strings split = {0};

	strings_split(&split, names, ",");
	vec_each(name, &split) {
		scoped(indexes_free) struct indexes chosen = {0};

		TRY(metric_library_select(&resolver->metrics->library, *name, &chosen));
		vec_each(index, &chosen)
			TRY(add_metric(resolver, *index, *name, false));
	}
	return NULL;
}

static struct error *add_tree(struct metric_resolver *resolver, unsigned int depth)
{
	const struct metric_library *library = &resolver->metrics->library;

	if (depth)
		TRY(metric_library_check_whole(library, "a part of the top-down tree"));
	if (depth > 2 && library->slots)
		strings_add(&resolver->metrics->warnings,
			    "the tables have no top-down metrics for this core, so its tree ends "
			    "by level 2; --tables takes a newer kernel's");
	for (size_t i = 0; depth && i < library->len; i++)
		if (library->at[i].in_tree && library->at[i].level <= depth)
			TRY(add_metric(resolver, i, "", true));
	return NULL;
}

static struct error *choose(struct metric_resolver *resolver, const struct metric_choice *choice)
{
	struct metric_library *library = &resolver->metrics->library;

	vec_each(text, &choice->formulas)
		TRY(metric_library_add(library, *text));
	TRY(metric_library_load(library, resolver->compiler.catalog));
	if (choice->topdown_level)
		metric_library_find_tree(library);
	for (size_t i = 0; i < choice->formulas.len; i++)
		TRY(add_metric(resolver, i, library->at[i].name, false));
	TRY(add_tree(resolver, choice->topdown_level));
	vec_each(names, &choice->names)
		TRY(add_named(resolver, *names));
	/* A formula that was found may still name a metric that was not. */
	if (library->problems.len)
		strings_add(&resolver->metrics->warnings,
			    "part of the vendor tables is unreadable: %s", library->problems.at[0]);
	return NULL;
}

/* The operands that some metric uses, in order of first use. */
static struct indexes used_operands(const struct metric_resolver *resolver)
{
	scoped(freep) bool *seen = xcalloc(resolver->compiler.operands.len, sizeof(*seen));
	struct indexes used = {0};

	vec_each(metric, resolver->metrics) {
		vec_each(number, &metric->formula.operands) {
			if (!seen[*number])
				vec_push(&used, *number);
			seen[*number] = true;
		}
	}
	return used;
}

/* All that the user typed is read together, since a bare name goes with its company. */
static struct error *add_typed_events(struct metric_resolver *resolver,
				      const struct strings *events, const struct indexes *used)
{
	struct metric_operand *operands = resolver->compiler.operands.at;
	struct event_list *list = resolver->list;
	scoped(strings_free) struct strings arguments = {0};
	scoped(indexes_free) struct indexes typed = {0};

	vec_each(text, events)
		strings_add(&arguments, "%s", *text);
	vec_each(number, used) {
		if (!operands[*number].typed)
			continue;
		strings_add(&arguments, "%s", operands[*number].name);
		event_list_free(&operands[*number].events);
		vec_push(&typed, *number);
	}
	TRY(events_parse(resolver->compiler.catalog, &arguments, list));
	list->origins -= typed.len;

	const size_t count = list->len;

	while (list->len && list->at[list->len - 1].origin >= list->origins)
		list->len--;
	for (size_t i = list->len; typed.len && i < count; i++)
		vec_push(&operands[typed.at[list->at[i].origin - list->origins]].events,
			 list->at[i]);
	return NULL;
}

/* Appends copies of an operand's events, or of one instance's, and gives their new origin. */
static size_t add_copies(struct event_list *list, const struct metric_operand *operand,
			 size_t instance)
{
	const bool one = strstr(operand->name, "=?") && instance < operand->events.len;

	for (size_t i = 0; i < operand->events.len; i++) {
		if (one && i != instance)
			continue;

		struct event *copy = vec_push(list, event_copy(&operand->events.at[i]));

		copy->origin = list->origins;
		copy->tie = TIE_METRIC;
	}
	return list->origins++;
}

/* Makes a group of each PMU's events from `first` on. The planner may cut it, since it is weak. */
static void group_by_pmu(struct event_list *list, size_t first, bool loose)
{
	for (size_t next = first; next < list->len;) {
		const size_t leader = next++;

		for (size_t i = next; i < list->len; i++) {
			const struct event event = list->at[i];

			if (event.pmu != list->at[leader].pmu)
				continue;
			memmove(&list->at[next + 1], &list->at[next], (i - next) * sizeof(event));
			list->at[next++] = event;
		}
		if (next - leader < 2 || !pmu_is_hardware(list->at[leader].pmu))
			continue;
		list->groups++;
		for (size_t i = leader; i < next; i++) {
			list->at[i].group = list->groups;
			list->at[i].modifiers.weak = true;
			list->at[i].tie = loose ? TIE_LOOSE_METRIC : TIE_METRIC;
		}
	}
}

/* Gives the metric its own copies of its events, and turns its operands into their origins. */
static struct error *bind(struct metric_resolver *resolver, struct metric *metric)
{
	struct metric_compiler *compiler = &resolver->compiler;
	struct event_list *list = resolver->list;
	struct indexes *own = &metric->formula.operands;
	const size_t first = list->len, first_origin = list->origins;

	/* A threshold is worth no counter, so it makes do with the events that are there anyway. */
	vec_each(number, &metric->threshold.operands) {
		size_t origin = metric_look_up(compiler, *number)->origin;

		for (size_t i = 0; i < own->len; i++)
			if (own->at[i] == *number)
				origin = first_origin + i;
		*number = origin;
	}
	vec_each(number, own)
		*number = add_copies(list, metric_look_up(compiler, *number),
				     metric->instance ? metric->number : WHOLE);
	group_by_pmu(list, first, metric->loose);
	if (list->len > EVENT_LIST_MAX)
		return event_list_too_long();
	if (own->len)
		return NULL;
	/* A row belongs to the places where its events are counted, so even this metric needs one.
	 */
	vec_push(own, list->origins);
	TRY(events_parse_text(compiler->catalog, "duration_time", list));
	list->at[list->len - 1].tie = TIE_METRIC;
	return NULL;
}

struct error *metrics_resolve(struct catalog *catalog, const struct strings *events,
			      const struct metric_choice *choice,
			      const struct metric_target *target, struct event_list *list,
			      struct metrics *metrics)
{
	scoped(resolver_free) struct metric_resolver resolver = {
		.compiler = {.catalog = catalog, .target = target, .library = &metrics->library},
		.metrics = metrics,
		.list = list,
	};

	if (!metric_choice_empty(choice))
		TRY(choose(&resolver, choice));

	scoped(indexes_free) struct indexes used = used_operands(&resolver);

	TRY(add_typed_events(&resolver, events, &used));
	metrics->typed = list->origins;
	vec_each(number, &used) {
		struct metric_operand *operand = &resolver.compiler.operands.at[*number];

		operand->origin = add_copies(list, operand, WHOLE);
	}
	metrics->shown = list->origins;
	vec_each(metric, metrics)
		TRY(bind(&resolver, metric));
	warn_of_assumptions(metrics);
	vec_each(assumption, &resolver.compiler.assumed)
		strings_add(&metrics->warnings,
			    "a model is no machine, so the formulas assume that %s; plan with "
			    "--sysroot for a real one",
			    *assumption);
	return NULL;
}

static void list_operands(struct metric_compiler *compiler, struct formula *formula,
			  struct event_list *list)
{
	vec_each(number, &formula->operands) {
		struct metric_operand *operand = metric_look_up(compiler, *number);

		if (!operand->error && operand->origin == FORMULA_ABSENT) {
			operand->origin = list->len;
			vec_push(list, event_copy(operand->events.at));
		}
		*number = operand->origin;
	}
}

struct error *metrics_describe(struct catalog *catalog, const struct metric_target *target,
			       struct event_list *list, struct metrics *metrics)
{
	scoped(resolver_free) struct metric_resolver resolver = {
		.compiler = {.catalog = catalog, .target = target, .library = &metrics->library},
		.metrics = metrics,
	};

	TRY(metric_library_load(&metrics->library, catalog));
	/* A listing shows what there is, with the tables' faults beside it. */
	strings_free(&metrics->library.problems);
	TRY(add_named(&resolver, "all"));
	for (size_t i = 0; list && i < metrics->len; i++) {
		list_operands(&resolver.compiler, &metrics->at[i].formula, list);
		list_operands(&resolver.compiler, &metrics->at[i].threshold, list);
	}
	return NULL;
}

void metrics_free(struct metrics *metrics)
{
	vec_each(metric, metrics) {
		free(metric->instance);
		free(metric->label);
		free(metric->reason);
		formula_free(&metric->formula);
		formula_free(&metric->threshold);
	}
	vec_free(metrics);
	strings_free(&metrics->warnings);
	metric_library_free(&metrics->library);
}

void metric_choice_free(struct metric_choice *choice)
{
	strings_free(&choice->formulas);
	strings_free(&choice->names);
}

double metric_evaluate(const struct metric *metric, const double *values, double seconds)
{
	const double value = metric->scale * formula_evaluate(&metric->formula, values, seconds);

	return isfinite(value) ? value : NAN;
}

double metric_threshold(const struct metric *metric, const double *values, double seconds)
{
	const double value = formula_evaluate(&metric->threshold, values, seconds);

	return isnan(value) ? value : (double)(value != 0);
}
