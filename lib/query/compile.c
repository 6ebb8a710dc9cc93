#include "query/compile.h"

#include "base/text.h"
#include "query/measures.h"

struct saved_compiler {
	const struct profile *profile;
	const struct profile_metrics *stored;
	const struct metric_library *library;
	const struct metric_definition *user; /* the innermost that is being compiled */
	unsigned int depth;
	struct formula_graph graph; /* its operands are columns */
	size_t *roots;              /* each definition's node plus 1, or 0 */
	char *missing;              /* the event that the latest error is about, or NULL */
};

static struct error *compile_definition(struct saved_compiler *compiler,
					const struct metric_definition *definition, size_t *node);

static struct error *lacks(struct saved_compiler *compiler, const char *event)
{
	free(compiler->missing);
	compiler->missing = xstrdup(event);
	return error_new(ERROR_NOT_FOUND, "the profile has no event '%s'", event);
}

static const struct profile_metric *find_stored(const struct saved_compiler *compiler,
						const char *name)
{
	const struct profile_metric *exact = profile_metrics_find(compiler->stored, name);

	vec_each(metric, compiler->stored)
		if (!exact && profile_metric_is(metric, name))
			return metric;
	return exact;
}

static struct error *stored_node(struct saved_compiler *compiler,
				 const struct profile_metric *metric, size_t *node)
{
	scoped(indexes_free) struct indexes nodes = {0};

	if (metric->missing)
		return lacks(compiler, metric->missing);
	if (!metric->formula.nodes.len)
		return error_hint(error_new(ERROR_UNSUPPORTED, "%s: %s", metric->name,
					    metric->reason ?: "it has no formula"),
				  "write the formula without it");
	vec_each(operand, &metric->formula.operands) {
		const int column =
			measures_find(compiler->profile, metric->events.at[*operand], NULL);

		if (column < 0)
			return lacks(compiler, metric->events.at[*operand]);
		vec_push(&nodes, formula_add_operand(&compiler->graph, (size_t)column));
	}
	*node = formula_insert(&compiler->graph, &metric->formula, nodes.at);
	return NULL;
}

/* As when counting, an event comes before a metric of the same name. */
static struct error *value_node(struct saved_compiler *compiler, const char *name, size_t *node)
{
	const bool typed = compiler->user->source == METRIC_TYPED;
	bool rival = false;
	const int column = measures_find(compiler->profile, name, &rival);

	if (rival && typed)
		return error_hint(
			error_new(ERROR_INPUT, "the profile has more than one event '%s'", name),
			"write its whole name in quotes, such as '%s'",
			profile_column_name(compiler->profile, (size_t)column));
	if (column >= 0) {
		*node = formula_add_operand(&compiler->graph, (size_t)column);
		return NULL;
	}

	const struct metric_definition *other =
		metric_library_find(compiler->library, compiler->user, name);
	const struct profile_metric *stored = typed ? find_stored(compiler, name) : NULL;

	if (other && other != compiler->user && (other->source == METRIC_TYPED || !stored))
		return compile_definition(compiler, other, node);
	return stored ? stored_node(compiler, stored, node) : lacks(compiler, name);
}

static struct error *answer(void *context, enum formula_query query, const char *name, size_t *node)
{
	struct saved_compiler *compiler = context;
	scoped(freep) char *spelled = xasprintf("#%s", name);
	const struct profile_metric *constant = NULL;

	switch (query) {
	case FORMULA_VALUE:
		return value_node(compiler, name, node);
	case FORMULA_CONSTANT:
		constant = find_stored(compiler, spelled);
		return constant ? stored_node(compiler, constant, node)
				: error_hint(error_new(ERROR_NOT_FOUND,
						       "the profile holds no constant %s", spelled),
					     "write its value in its place");
	case FORMULA_HAS_EVENT:
	case FORMULA_SOURCE_COUNT:
		*node = formula_add_number(&compiler->graph,
					   measures_find(compiler->profile, name, NULL) >= 0);
		return NULL;
	case FORMULA_IS_CPU:
		return error_hint(
			error_new(ERROR_UNSUPPORTED, "a profile does not name its processor"),
			"write 0 or 1 in place of strcmp_cpuid_str()");
	default:
		return error_hint(
			error_new(ERROR_UNSUPPORTED, "only its own machine can define it"),
			"record with -M %s", compiler->user->name);
	}
}

static struct error *compile_definition(struct saved_compiler *compiler,
					const struct metric_definition *definition, size_t *node)
{
	const struct formula_scope scope = {answer, compiler, definition->source == METRIC_TYPED};
	const struct metric_definition *outer = compiler->user;
	size_t *root = &compiler->roots[definition - compiler->library->at];

	if (*root == SIZE_MAX || compiler->depth == METRICS_MAX_NESTING)
		return error_hint(
			error_new(ERROR_INPUT,
				  "metrics name one another in a cycle, or more than %d deep",
				  METRICS_MAX_NESTING),
			"define %s by events alone", definition->name);
	if (!*root) {
		*root = SIZE_MAX;
		compiler->user = definition;
		compiler->depth++;
		TRY(formula_parse(&compiler->graph, definition->formula, &scope, node));
		compiler->depth--;
		compiler->user = outer;
		*root = *node + 1;
	}
	*node = *root - 1;
	return NULL;
}

struct error *query_compile(const struct profile *profile, const struct profile_metrics *stored,
			    const struct metric_library *library,
			    const struct metric_definition *definition,
			    struct profile_metric *result)
{
	scoped(freep) size_t *roots = xcalloc(library->len, sizeof(*roots));
	struct saved_compiler compiler = {profile, stored, library, .roots = roots};
	size_t root = 0;
	struct error *error = compile_definition(&compiler, definition, &root);
	scoped(formula_free) struct formula formula =
		error ? (struct formula){0} : formula_extract(&compiler.graph, root);
	const char *names[PROFILE_MAX_COLUMNS];

	vec_free(&compiler.graph);
	*result = profile_metric_of(definition, definition->name);
	result->missing = compiler.missing;
	for (size_t i = 0; i < formula.operands.len; i++)
		names[i] = profile_column_name(profile, formula.operands.at[i]);
	profile_metric_bind(result, &result->formula, &formula, names);
	if (!error)
		return NULL;
	if (definition->source == METRIC_TYPED)
		return error_context(error, "metric %s", definition->name);
	result->reason = result->missing ? NULL : xstrdup("only its own machine can define it");
	error_free(error);
	return NULL;
}
