/*
 * How a profile's events and metrics are stored. The comment "#pmutool.event=NAME" starts an event,
 * and each "#pmutool.event.FIELD=VALUE" after it sets a field; metrics are alike. pprof itself does
 * not print comments that start with #.
 */
#include "format/pprof_fields.h"

#include "base/number.h"
#include "base/text.h"

#include <math.h>

#define EVENT_PREFIX "#pmutool.event"
#define METRIC_PREFIX "#pmutool.metric"

enum {
	LONGEST_TEXT = 2000
};

enum stored_kind {
	STORED_TEXT,
	STORED_REAL,
	STORED_PART, /* from 0 to 1 */
	STORED_FLAG,
	STORED_LEVEL,
	STORED_METHOD,
	STORED_EVENTS,
	STORED_FORMULA, /* over those events */
};

struct stored_field {
	const char *key;
	enum stored_kind kind;
	size_t offset;
};

#define FIELD(type, name, kind) \
	{ \
#name, kind, offsetof(struct type, name) \
	}

static const struct stored_field event_fields[] = {
	FIELD(profile_event, method, STORED_METHOD),
	FIELD(profile_event, reason, STORED_TEXT),
	FIELD(profile_event, scale, STORED_REAL),
	FIELD(profile_event, covered, STORED_PART),
	FIELD(profile_event, sampled, STORED_REAL),
	FIELD(profile_event, spread, STORED_REAL),
	FIELD(profile_event, period, STORED_REAL),
	FIELD(profile_event, basis, STORED_TEXT),
	FIELD(profile_event, whole, STORED_TEXT),
	FIELD(profile_event, share, STORED_PART),
	{0},
};

static const struct stored_field metric_fields[] = {
	FIELD(profile_metric, unit, STORED_TEXT),
	FIELD(profile_metric, groups, STORED_TEXT),
	FIELD(profile_metric, brief, STORED_TEXT),
	FIELD(profile_metric, assumption, STORED_TEXT),
	FIELD(profile_metric, precise, STORED_TEXT),
	FIELD(profile_metric, pmu, STORED_TEXT),
	FIELD(profile_metric, parent, STORED_TEXT),
	FIELD(profile_metric, reason, STORED_TEXT),
	FIELD(profile_metric, missing, STORED_TEXT),
	FIELD(profile_metric, scale, STORED_REAL),
	FIELD(profile_metric, events, STORED_EVENTS),
	FIELD(profile_metric, formula, STORED_FORMULA),
	FIELD(profile_metric, threshold, STORED_FORMULA),
	FIELD(profile_metric, is_node, STORED_FLAG),
	FIELD(profile_metric, level, STORED_LEVEL),
	FIELD(profile_metric, shown, STORED_FLAG),
	FIELD(profile_metric, in_tree, STORED_FLAG),
	{0},
};

static const char *const methods[] = {EVENT_METHODS};

/*
 * A formula is its nodes, each with a semicolon after it: a letter, and then a number, an event's
 * index, or the indexes of earlier nodes. So a / (2 * b) is "E0;N2;E1;*1,2;/0,3;".
 */
static const char letters[] = "NES~?mMr+-*/%<>&|^";

static unsigned int arity_of(int operation)
{
	return operation <= FORMULA_SECONDS  ? 0
	       : operation == FORMULA_NEGATE ? 1
	       : operation == FORMULA_IF     ? 3
					     : 2;
}

static char *spell_formula(const struct formula *formula)
{
	scoped(strings_free) struct strings parts = {0};

	vec_each(node, &formula->nodes) {
		strings_add(&parts, "%c",
			    node->operation <= FORMULA_RATIO ? letters[node->operation]
							     : node->operation);
		if (node->operation == FORMULA_NUMBER)
			strings_add(&parts, "%.17g", node->number);
		if (node->operation == FORMULA_OPERAND)
			strings_add(&parts, "%zu", formula->operands.at[node->inputs[0]]);
		for (size_t i = 0; i < node->arity; i++)
			strings_add(&parts, "%s%zu", i ? "," : "", node->inputs[i]);
		strings_add(&parts, ";");
	}
	return strings_join(&parts, "");
}

static bool read_index(const char **at, size_t end, size_t *index)
{
	uint64_t number = 0;
	const bool valid = number_scan(at, 10, &number) && number < end;

	*index = (size_t)number;
	return valid;
}

static bool read_node(const char **at, size_t events, struct formula_graph *graph)
{
	const char *letter = strchr(letters, *(*at)++);
	char *end = NULL;

	if (!letter || graph->len == PROFILE_MAX_NODES)
		return false;

	const int operation = letter - letters <= FORMULA_RATIO ? (int)(letter - letters) : *letter;
	struct formula_node node = {operation, .arity = arity_of(operation)};

	if (operation == FORMULA_NUMBER) {
		node.number = strtod(*at, &end);
		if (end == *at || isinf(node.number))
			return false;
		*at = end;
	}
	if (operation == FORMULA_OPERAND && !read_index(at, events, node.inputs))
		return false;
	for (size_t i = 0; i < node.arity; i++)
		if ((i && *(*at)++ != ',') || !read_index(at, graph->len, &node.inputs[i]))
			return false;
	vec_push(graph, node);
	return *(*at)++ == ';';
}

static bool read_formula(const char *text, size_t events, struct formula *formula)
{
	struct formula_graph graph = {0};
	bool valid = *text && strlen(text) < PPROF_MAX_TEXT;

	while (valid && *text)
		valid = read_node(&text, events, &graph);
	formula_free(formula);
	if (valid)
		*formula = formula_extract(&graph, graph.len - 1);
	vec_free(&graph);
	return valid;
}

/* A field that has its usual value is left out. */
static void spell_field(enum stored_kind kind, const void *member, struct strings *values)
{
	const double *real = member;
	const unsigned int *number = member;
	const struct strings *names = member;
	const struct formula *formula = member;

	if (kind == STORED_TEXT && *(char *const *)member)
		strings_add(values, "%.*s", LONGEST_TEXT, *(char *const *)member);
	if (kind == STORED_REAL && *real != 1 && isfinite(*real))
		strings_add(values, "%.17g", *real);
	if (kind == STORED_PART && *real < 1)
		strings_add(values, "%.17g", fmax(*real, 0));
	if (kind == STORED_FLAG && *(const bool *)member)
		strings_add(values, "1");
	if (kind == STORED_LEVEL && *number)
		strings_add(values, "%u", *number);
	if (kind == STORED_METHOD)
		strings_add(values, "%s", methods[*(const enum event_method *)member]);
	for (size_t i = 0; kind == STORED_EVENTS && i < names->len; i++)
		strings_add(values, "%s", names->at[i]);
	if (kind == STORED_FORMULA && formula->nodes.len)
		vec_push(values, spell_formula(formula));
}

static void describe(const char *prefix, const char *name, const struct stored_field *fields,
		     const void *item, struct strings *comments)
{
	strings_add(comments, "%s=%s", prefix, name);
	for (const struct stored_field *field = fields; field->key; field++) {
		scoped(strings_free) struct strings values = {0};

		spell_field(field->kind, (const char *)item + field->offset, &values);
		vec_each(value, &values)
			strings_add(comments, "%s.%s=%s", prefix, field->key, *value);
	}
}

void pprof_describe_metrics(const struct profile_info *info, struct strings *comments)
{
	vec_each(event, &info->events)
		describe(EVENT_PREFIX, event->name, event_fields, event, comments);
	for (size_t i = 0; i < info->metrics.len && i < PROFILE_MAX_METRICS; i++)
		describe(METRIC_PREFIX, info->metrics.at[i].name, metric_fields,
			 &info->metrics.at[i], comments);
}

static bool read_field(const struct stored_field *field, const char *value, void *item)
{
	void *member = (char *)item + field->offset;
	double *real = member;
	uint64_t number = 0;

	switch (field->kind) {
	case STORED_TEXT:
		free(*(char **)member);
		*(char **)member = xstrndup(value, LONGEST_TEXT);
		return true;
	case STORED_REAL:
		return number_parse_real(value, real);
	case STORED_PART:
		return number_parse_real(value, real) && *real >= 0 && *real <= 1;
	case STORED_FLAG:
		*(bool *)member = text_equal(value, "1");
		return true;
	case STORED_LEVEL:
		if (!number_parse(value, &number))
			return false;
		*(unsigned int *)member = (unsigned int)number;
		return number <= TOPDOWN_MAX_LEVEL;
	case STORED_METHOD:
		/* A later release may have further ways, whose figures this one cannot judge. */
		while (number < METHOD_NONE && !text_equal(value, methods[number]))
			number++;
		*(enum event_method *)member = (enum event_method)number;
		return true;
	case STORED_EVENTS:
		strings_add(member, "%.*s", LONGEST_TEXT, value);
		return ((struct strings *)member)->len <= PROFILE_MAX_COLUMNS;
	default:
		return read_formula(value, ((struct profile_metric *)item)->events.len, member);
	}
}

/* `text` is ".FIELD=VALUE". Fields that this release does not know are ignored. */
static bool read_fields(const char *text, const struct stored_field *fields, void *item)
{
	for (const struct stored_field *field = fields; *text == '.' && field->key; field++) {
		const char *rest = text_after(text + 1, field->key);

		if (rest && *rest == '=')
			return item && read_field(field, rest + 1, item);
	}
	return true;
}

static bool read_event(const char *text, struct profile_events *events)
{
	if (*text != '=')
		return read_fields(text, event_fields,
				   events->len ? &events->at[events->len - 1] : NULL);
	profile_events_push(events, text + 1, METHOD_OVERFLOW);
	return events->len <= PROFILE_MAX_COLUMNS;
}

static bool read_metric(const char *text, struct profile_metrics *metrics)
{
	if (*text != '=')
		return read_fields(text, metric_fields,
				   metrics->len ? &metrics->at[metrics->len - 1] : NULL);
	vec_push(metrics, {.name = xstrndup(text + 1, LONGEST_TEXT), .scale = 1});
	return metrics->len <= PROFILE_MAX_METRICS;
}

struct error *pprof_read_metrics_comment(const char *comment, struct profile_info *info)
{
	const char *event = text_after(comment, EVENT_PREFIX);
	const char *metric = text_after(comment, METRIC_PREFIX);

	if ((!event || read_event(event, &info->events)) &&
	    (!metric || read_metric(metric, &info->metrics)))
		return NULL;
	return error_new(ERROR_INPUT, "it is damaged: '%.60s' is malformed, or one too many",
			 comment);
}
