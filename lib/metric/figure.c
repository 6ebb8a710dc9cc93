#include "metric/figure.h"

#include "base/intern.h"
#include "base/text.h"
#include "pmu/generic.h"

#include <inttypes.h>
#include <math.h>

#define MISSES(cache, name) \
	{ \
		cache "-load-misses", "100 * own / " cache "-loads", 2, \
			"of all " name " accesses", "of accesses" \
	}
#define L2_READS "l2cache_0/0x405/"
#define L2_WRITES "l2cache_0/0x406/"
#define OF_L2_TRAFFIC "100 * own / (" L2_READS " + " L2_WRITES ")", 2, "of all reads and writes"

/*
 * A line has the first of these that gives a number. In a formula, `own` is the line's count, and
 * `busy` the nanoseconds in which it could occur.
 */
static const struct figure_definition {
	const char *event; /* or NULL for any */
	const char *formula;
	int decimals;
	const char *unit; /* or NULL for a rate in the event's own unit */
	const char *percent_of;
} definitions[] = {
	{"task-clock", "own / 1e9 / duration_time", 3, "CPUs utilized", NULL},
	{"cpu-clock", "own / 1e9 / duration_time", 3, "CPUs utilized", NULL},
	{"cycles", "own / busy", 3, "GHz", NULL},
	{"instructions", "own / cycles", 2, "insn per cycle", NULL},
	{"branch-misses", "100 * own / branches", 2, "of all branches", "of branches"},
	{"cache-misses", "100 * own / cache-references", 3, "of all cache refs", "of references"},
	{"stalled-cycles-frontend", "100 * own / cycles", 2, "frontend cycles idle", "of cycles"},
	{"stalled-cycles-backend", "100 * own / cycles", 2, "backend cycles idle", "of cycles"},
	MISSES("L1-dcache", "L1-dcache"),
	MISSES("L1-icache", "L1-icache"),
	MISSES("LLC", "LL-cache"),
	MISSES("dTLB", "dTLB cache"),
	MISSES("iTLB", "iTLB cache"),
	{L2_READS, OF_L2_TRAFFIC, "reads"},
	{L2_WRITES, OF_L2_TRAFFIC, "writes"},
	{NULL, "own / busy * 1e9", 3, NULL, NULL},
};

enum {
	/* The names that are no other event come first among the operands. */
	OPERAND_OWN,
	OPERAND_BUSY,
	OPERANDS = 4,
};

/* A definition, compiled when a line first needs it. */
struct figure_formula {
	struct formula formula;
	struct intern names;
	struct formula_graph *graph;
};

struct figures {
	struct figure_line *lines;
	struct strings names; /* each line's event, as the definitions spell it */
	struct figure_formula formulas[ARRAY_LEN(definitions)];
	struct indexes partners; /* the lines that a formula or `busy` may need */
};

/* On a hybrid machine, a generic event's upper half names its PMU. */
static char *name_of(const struct event *event)
{
	if (!event || event->tool || event->snapshot)
		return NULL;

	const bool generic = event->pmu->kind == PMU_SOFTWARE || event->pmu->kind == PMU_CORE;

	return (generic ? generic_name(event->type, (uint32_t)event->config[0]) : NULL)
		       ?: xasprintf("%s/0x%" PRIx64 "/", event->pmu->name, event->config[0]);
}

static bool is_clock(const char *name)
{
	return text_equal(name, "task-clock") || text_equal(name, "cpu-clock");
}

static bool applies(const struct figure_definition *definition, const char *name)
{
	return name && (!definition->event || text_equal(definition->event, name));
}

static struct error *number_name(void *context, enum formula_query query, const char *name,
				 size_t *node)
{
	struct figure_formula *compiled = context;

	(void)query;
	*node = formula_add_operand(compiled->graph, intern_add_text(&compiled->names, name));
	return NULL;
}

static void compile(struct figure_formula *compiled, const char *text)
{
	struct formula_graph graph = {0};
	size_t root = 0;

	compiled->graph = &graph;
	intern_add_text(&compiled->names, "own");
	intern_add_text(&compiled->names, "busy");
	if (!error_discard(formula_parse(
		    &graph, text, &(struct formula_scope){number_name, compiled, true}, &root)))
		compiled->formula = formula_extract(&graph, root);
	compiled->graph = NULL;
	vec_free(&graph);
}

struct figures *figures_new(const struct figure_line *lines, size_t count)
{
	struct figures *figures = xcalloc(1, sizeof(*figures));

	figures->lines = xcalloc(count, sizeof(*lines));
	for (size_t i = 0; i < count; i++) {
		const char *name = *vec_push(&figures->names, name_of(lines[i].event));

		figures->lines[i] = lines[i];
		for (size_t d = 0; d < ARRAY_LEN(definitions); d++)
			if (applies(&definitions[d], name) && !figures->formulas[d].names.keys.len)
				compile(&figures->formulas[d], definitions[d].formula);
	}
	for (size_t i = 0; i < count; i++) {
		const char *name = figures->names.at[i];
		bool needed = name && is_clock(name);

		for (size_t d = 0; name && d < ARRAY_LEN(definitions); d++)
			vec_each(key, &figures->formulas[d].names.keys)
				needed |= text_equal(key->bytes, name);
		if (needed)
			vec_push(&figures->partners, i);
	}
	return figures;
}

void figures_free(struct figures *figures)
{
	if (!figures)
		return;
	for (size_t d = 0; d < ARRAY_LEN(definitions); d++) {
		formula_free(&figures->formulas[d].formula);
		intern_free(&figures->formulas[d].names);
	}
	strings_free(&figures->names);
	vec_free(&figures->partners);
	free(figures->lines);
	free(figures);
}

static bool count_alike(const struct event *a, const struct event *b)
{
	const struct event_modifiers *x = &a->modifiers, *y = &b->modifiers;

	return a->pmu == b->pmu && x->user == y->user && x->kernel == y->kernel &&
	       x->hypervisor == y->hypervisor && x->guest == y->guest && x->host == y->host &&
	       x->non_idle == y->non_idle;
}

/* The count of the named event beside the line's, or with no name of a clock. NaN if none. */
static double partner(const struct figures *figures, const struct figure_line *own,
		      const char *name, const double *values)
{
	vec_each(i, &figures->partners) {
		const struct figure_line *other = &figures->lines[*i];

		if (other->cgroup == own->cgroup && !isnan(values[*i]) &&
		    (name ? text_equal(figures->names.at[*i], name) &&
				     count_alike(own->event, other->event)
			  : is_clock(figures->names.at[*i])))
			return values[*i];
	}
	return NAN;
}

static double busy_ns(const struct figures *figures, const struct figure_line *own,
		      const double *values, double seconds, double enabled_ns)
{
	/* An uncore PMU counts all the time, whichever CPUs are busy. */
	if (own->event->pmu->kind == PMU_UNCORE || own->whole_cpus)
		return seconds * 1e9;

	const double clocked_ns = partner(figures, own, NULL, values);

	/* The clock runs on every kind of core, and such an event on its own kind alone. */
	return own->event->pmu->has_cpus && !isnan(clocked_ns) ? enabled_ns : clocked_ns;
}

static struct figure spell(const struct figure_definition *definition, const struct event *event,
			   double value)
{
	struct figure figure = {value, .decimals = definition->decimals,
				.percent_of = definition->percent_of};
	const char *prefix = definition->unit ?: event->unit ?: "";
	static const char *const multiples[] = {"K", "M", "G"};

	figure.value *= definition->unit ? 1 : event->scale;
	for (size_t i = 0, plain = !*prefix; plain && figure.value > 1000 && i < 3; i++) {
		figure.value /= 1000;
		prefix = multiples[i];
	}
	snprintf(figure.unit, sizeof(figure.unit), "%.32s%s", prefix,
		 definition->unit ? "" : "/sec");
	return figure;
}

struct figure figures_evaluate(const struct figures *figures, size_t line, const double *values,
			       double seconds, double enabled_ns)
{
	const struct figure_line *own = &figures->lines[line];

	for (size_t d = 0; d < ARRAY_LEN(definitions); d++) {
		if (!applies(&definitions[d], figures->names.at[line]))
			continue;

		const struct figure_formula *compiled = &figures->formulas[d];
		double operands[OPERANDS] = {
			[OPERAND_OWN] = values[line],
			[OPERAND_BUSY] = busy_ns(figures, own, values, seconds, enabled_ns),
		};

		for (size_t i = OPERAND_BUSY + 1; i < compiled->names.keys.len; i++)
			operands[i] =
				partner(figures, own, compiled->names.keys.at[i].bytes, values);

		const double value = formula_evaluate(&compiled->formula, operands, seconds);

		if (!isnan(value))
			return spell(&definitions[d], own->event, value);
	}
	return (struct figure){0};
}
