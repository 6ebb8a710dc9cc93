#include "metric/compile.h"

#include "base/number.h"
#include "base/text.h"
#include "metric/constants.h"
#include "pmu/breakpoint.h"
#include "pmu/cpuid.h"
#include "pmu/parse.h"
#include "pmu/published.h"

static const struct metric_definition *innermost(const struct metric_compiler *compiler)
{
	return &compiler->library->at[compiler->open.at[compiler->open.len - 1]];
}

/* A user's "cycles" may go with its company, while a table's never does: they are two operands. */
static size_t operand_named(struct metric_compiler *compiler, const char *name)
{
	const struct metric_definition *user = innermost(compiler);
	const bool typed = user->source == METRIC_TYPED;
	scoped(freep) char *key = xasprintf("%d%s/%s", typed, user->pmu, name);
	const size_t number = intern_add_text(&compiler->operand_keys, key);

	if (number == compiler->operands.len)
		vec_push(&compiler->operands, {*vec_push(&compiler->library->texts, xstrdup(name)),
					       user->pmu, typed, .origin = FORMULA_ABSENT});
	return number;
}

/* On a hybrid machine a name stands for an event on each kind of core, and a metric is for one. */
static void keep_to_pmu(struct event_list *events, const char *pmu)
{
	size_t kept = 0;

	vec_each(event, events)
		kept += text_equal(event->pmu->name, pmu);
	if (!kept || kept == events->len)
		return;
	kept = 0;
	vec_each(event, events) {
		if (text_equal(event->pmu->name, pmu))
			events->at[kept++] = *event;
		else
			event_free(event);
	}
	events->len = kept;
}

static struct error *find_events(struct catalog *catalog, struct metric_operand *operand)
{
	/* A model has no msr PMU, and for a plan all that matters is that TSC needs no counter. */
	const bool stands_in =
		catalog->model && !operand->typed &&
		(text_equal(operand->name, "TSC") || text_after(operand->name, "msr/tsc"));
	struct error *error = NULL;

	catalog->terse = !operand->typed;
	if (*operand->name != '@')
		error = events_parse_text(catalog, stands_in ? "duration_time" : operand->name,
					  &operand->events);
	catalog->terse = false;
	TRY(error);
	if (operand->events.origins != 1 || operand->events.groups || !operand->events.len)
		return error_hint(
			error_new(ERROR_INPUT, "'%s' is not a single event", operand->name),
			"name each event, and join them with +");
	keep_to_pmu(&operand->events, operand->pmu);
	return NULL;
}

struct metric_operand *metric_look_up(struct metric_compiler *compiler, size_t number)
{
	struct metric_operand *operand = &compiler->operands.at[number];

	if (!operand->looked_up)
		operand->error = find_events(compiler->catalog, operand);
	operand->looked_up = true;
	return operand;
}

/* What has no value becomes an operand with that error, which matters only on its branch. */
static size_t failed_operand(struct metric_compiler *compiler, const char *name,
			     struct error *error)
{
	const size_t operand = operand_named(compiler, name);

	error_free(compiler->operands.at[operand].error);
	compiler->operands.at[operand].looked_up = true;
	compiler->operands.at[operand].error = error_context(error, "%s", name);
	return formula_add_operand(&compiler->graph, operand);
}

static size_t constant_node(struct metric_compiler *compiler, const char *name)
{
	scoped(freep) char *spelled = xasprintf("#%s", name);
	scoped(freep) char *folded = text_fold(spelled);
	const size_t number = intern_add_text(&compiler->constant_names, folded);
	bool assumed = false;
	double value = 0;

	if (number < compiler->constant_nodes.len)
		return compiler->constant_nodes.at[number];

	struct error *error =
		metric_constant(compiler->catalog, compiler->target, name, &value, &assumed);

	if (assumed)
		strings_add(&compiler->assumed, "%s is %g", folded, value);
	return *vec_push(&compiler->constant_nodes,
			 error ? failed_operand(compiler, spelled, error)
			       : formula_add_number(&compiler->graph, value));
}

/* EVENT:R or pmu/EVENT/R: the cycles for which one holds up retirement. It takes no counter. */
static size_t latency_node(struct metric_compiler *compiler, const char *name)
{
	struct formula_graph *graph = &compiler->graph;
	scoped(freep) char *event =
		xstrndup(name, strlen(name) - (text_ends_with(name, ":R") ? 2 : 1));
	const size_t number = operand_named(compiler, event);
	const struct metric_operand *operand = metric_look_up(compiler, number);
	double mean = 0;

	if (operand->error)
		return formula_add_operand(graph, number);

	const struct vendor_event *entry = operand->events.at[0].vendor;

	if (entry && entry->latency && number_parse_real(entry->latency, &mean) && mean >= 0)
		return formula_add(graph, (struct formula_node){FORMULA_NUMBER, .number = mean,
								.assumes = FORMULA_ASSUMES_MEAN});

	const size_t node = failed_operand(
		compiler, name,
		error_hint(
			error_new(
				ERROR_UNSUPPORTED,
				"pmutool measures no retire latency, and the table gives no mean"),
			"give the event a RetirementLatencyMean in a table for --tables"));

	graph->at[node].unmeasured = true;
	return node;
}

/* An operand with that reason as its error, and a name that no event or constant can have. */
static size_t unavailable_node(struct metric_compiler *compiler, const char *reason)
{
	scoped(freep) char *name = xasprintf("# %zu", compiler->questions);
	const size_t operand = operand_named(compiler, name);

	compiler->operands.at[operand].looked_up = true;
	compiler->operands.at[operand].error = error_new(ERROR_UNSUPPORTED, "%s", reason);
	return formula_add_operand(&compiler->graph, operand);
}

static struct error *compile_text(struct metric_compiler *compiler, size_t index, const char *text,
				  size_t *node);

static struct error *circle(const struct metric_compiler *compiler, size_t from)
{
	scoped(strings_free) struct strings names = {0};

	for (size_t i = from; i < compiler->open.len; i++)
		strings_add(&names, "%s", compiler->library->at[compiler->open.at[i]].name);

	scoped(freep) char *path = strings_join(&names, " -> ");

	return error_hint(error_new(ERROR_INPUT, "a cycle of references: %s -> %s", path,
				    compiler->library->at[compiler->open.at[from]].name),
			  "define one of them by events alone");
}

static struct error *compile_definition(struct metric_compiler *compiler, size_t index,
					size_t *node)
{
	while (compiler->roots.len <= index)
		vec_push(&compiler->roots, 0);
	*node = compiler->roots.at[index] - 1;
	if (compiler->roots.at[index])
		return NULL;
	for (size_t i = 0; i < compiler->open.len; i++)
		if (compiler->open.at[i] == index)
			return circle(compiler, i);
	if (compiler->open.len == METRICS_MAX_NESTING)
		return error_hint(error_new(ERROR_LIMIT,
					    "metrics name one another more than %d deep",
					    METRICS_MAX_NESTING),
				  "write some of them out");
	TRY(compile_text(compiler, index, compiler->library->at[index].formula, node));
	compiler->roots.at[index] = *node + 1;
	return NULL;
}

static struct error *answer(void *context, enum formula_query query, const char *name,
			    size_t *node);

/* Intel's fractions of `slots` cannot interrupt, but general counters can count the same slots. */
static const struct {
	const char *name, *formula;
} slot_fractions[] = {
	{"topdown-retiring", "uops_retired.slots"},
	{"topdown-fe-bound",
	 "idq_bubbles.core if has_event(idq_bubbles.core) else idq_uops_not_delivered.core"},
	{"topdown-be-bound", "topdown.backend_bound_slots"},
	{"topdown-bad-spec", "topdown.bad_spec_slots if has_event(topdown.bad_spec_slots) else "
			     "max(0, topdown.slots - topdown\\-retiring - topdown\\-fe\\-bound - "
			     "topdown\\-be\\-bound)"},
	{"topdown-heavy-ops", "uops_retired.heavy"},
	{"topdown-br-mispredict", "topdown.br_mispredict_slots"},
	/* The cores that have only the second event issue six operations a cycle. */
	{"topdown-fetch-lat", "idq_bubbles.fetch_latency if has_event(idq_bubbles.fetch_latency) "
			      "else 6 * idq_uops_not_delivered.cycles_0_uops_deliv.core"},
	{"topdown-mem-bound", "topdown.memory_bound_slots"},
};

/* A formula for the same amount, if the event cannot be sampled itself; otherwise NULL. */
static const char *sampled_form(struct metric_compiler *compiler, const char *name)
{
	/* While a task runs, its time stamps and its reference cycles are the same. */
	if (!compiler->target->whole_cpus &&
	    (text_equal(name, "TSC") || text_equal(name, "msr/tsc/")))
		return "cpu_clk_unhalted.ref_tsc if has_event(cpu_clk_unhalted.ref_tsc) else "
		       "unavailable('the time stamp counter cannot interrupt')";

	const char *bare = strchr(name, '/') ? strchr(name, '/') + 1 : name;

	for (size_t i = 0; i < ARRAY_LEN(slot_fractions); i++) {
		const char *rest = text_after(bare, slot_fractions[i].name);

		if (!rest || (*rest && !text_equal(rest, "/")))
			continue;

		const struct metric_operand *operand =
			metric_look_up(compiler, operand_named(compiler, name));

		if (!operand->error && pmu_find_sysfs_event(operand->events.at[0].pmu, "slots"))
			return slot_fractions[i].formula;
	}
	return NULL;
}

/*
 * Where a name is both a metric's and an event's, a table means the metric, as perf has it, and a
 * user means the event, so that a new table cannot change the meaning of an old command line.
 */
static struct error *value_node(struct metric_compiler *compiler, const char *name, size_t *node)
{
	const char *form = compiler->target->sampled ? sampled_form(compiler, name) : NULL;

	if (form)
		return formula_parse(&compiler->graph, form,
				     &(struct formula_scope){answer, compiler, false}, node);

	const struct metric_definition *user = innermost(compiler);
	const struct metric_definition *other = metric_library_find(compiler->library, user, name);
	const size_t operand = operand_named(compiler, name);
	const bool prefers_event = user->source == METRIC_TYPED || other == user;

	if (other && (!prefers_event || metric_look_up(compiler, operand)->error))
		return compile_definition(compiler, (size_t)(other - compiler->library->at), node);
	*node = formula_add_operand(&compiler->graph, operand);
	return NULL;
}

static struct error *is_cpu(struct catalog *catalog, const char *pattern, double *truth)
{
	scoped(pmu_list_free) struct pmu_list cores = {0};

	TRY(cpuid_check_regex(pattern));
	TRY(catalog_cores(catalog, &cores));

	const char *id = cores.len ? pmu_cpuid(cores.at[0]) : NULL;

	*truth = id && cpuid_matches(pattern, id);
	return NULL;
}

static struct error *answer(void *context, enum formula_query query, const char *name, size_t *node)
{
	struct metric_compiler *compiler = context;
	struct formula_graph *graph = &compiler->graph;

	compiler->questions++;
	if (query == FORMULA_VALUE && (text_ends_with(name, ":R") || text_ends_with(name, "/R")) &&
	    !breakpoint_is(name)) {
		*node = latency_node(compiler, name);
		return NULL;
	}
	if (query == FORMULA_VALUE)
		return value_node(compiler, name, node);
	if (query == FORMULA_CONSTANT) {
		*node = constant_node(compiler, name);
		return NULL;
	}
	if (query == FORMULA_UNAVAILABLE) {
		*node = unavailable_node(compiler, name);
		return NULL;
	}
	if (query == FORMULA_IS_CPU) {
		*node = formula_add_number(graph, 0);
		return is_cpu(compiler->catalog, name, &graph->at[*node].number);
	}

	const size_t number = operand_named(compiler, name);
	const struct metric_operand *operand = metric_look_up(compiler, number);

	if (query == FORMULA_HAS_EVENT)
		*node = formula_add_number(graph,
					   !operand->error && !operand->events.at[0].pmu->absent);
	else if (operand->error)
		*node = formula_add_operand(graph, number);
	else
		*node = formula_add_number(graph, (double)operand->events.len);
	return NULL;
}

static struct error *compile_text(struct metric_compiler *compiler, size_t index, const char *text,
				  size_t *node)
{
	const struct metric_definition *definition = &compiler->library->at[index];
	const struct formula_scope scope = {answer, compiler, definition->source == METRIC_TYPED};

	vec_push(&compiler->open, index);

	struct error *error = definition->problem
				      ? error_new(ERROR_INPUT, "%s", definition->problem)
				      : formula_parse(&compiler->graph, text, &scope, node);

	compiler->open.len--;
	return error ? error_context(error, "metric %s", definition->name) : NULL;
}

struct error *metric_compile(struct metric_compiler *compiler, size_t definition,
			     struct formula *formula)
{
	size_t root = 0;

	TRY(compile_definition(compiler, definition, &root));
	*formula = formula_extract(&compiler->graph, root);
	return NULL;
}

struct error *metric_compile_threshold(struct metric_compiler *compiler, size_t definition,
				       struct formula *formula)
{
	size_t root = 0;

	TRY(compile_text(compiler, definition, compiler->library->at[definition].threshold, &root));
	*formula = formula_extract(&compiler->graph, root);
	return NULL;
}

void metric_compiler_free(struct metric_compiler *compiler)
{
	vec_each(operand, &compiler->operands) {
		event_list_free(&operand->events);
		error_free(operand->error);
	}
	vec_free(&compiler->operands);
	vec_free(&compiler->graph);
	intern_free(&compiler->operand_keys);
	intern_free(&compiler->constant_names);
	vec_free(&compiler->constant_nodes);
	vec_free(&compiler->roots);
	vec_free(&compiler->open);
	strings_free(&compiler->assumed);
}
