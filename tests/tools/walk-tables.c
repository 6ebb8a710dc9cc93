/*
 * walk-tables TABLES: encodes every event of every processor's table, and compiles every formula
 * and threshold, with the names in both of its branches. It prints a line for each that fails, and
 * last how many it tried.
 */
#include "arch/models.h"
#include "base/text.h"
#include "metric/compile.h"
#include "pmu/parse.h"
#include "pmu/published.h"
#include "pmu/standin.h"
#include "pmu/terms.h"

#include <stdio.h>

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_."

/* The terms that Linux's uncore drivers have. Only a machine can say how wide they are. */
static const char *const uncore_terms[] = {
	"event",       "umask",   "cmask",        "thresh",       "edge",         "inv",
	"ch_mask",     "fc_mask", "filter_band0", "filter_band1", "filter_band2", "filter_band3",
	"filter_nc",   "occ_sel", "filter_opc",   "filter_state", "filter_tid",   "enallcores",
	"enallslices", "sliceid", "threadmask",   "rdwrmask",
};

struct table_walk {
	const char *name;
	struct catalog *catalog;
	struct pmu_spec uncore;
	size_t events, formulas;
};

static void report(const struct table_walk *walk, const char *name, struct error *error)
{
	if (error)
		printf("%s: %s: %s\n", walk->name, name, error->message);
	error_free(error);
}

/* A model has only cores, so each other PMU is made up when its first event is met. */
static const struct pmu *pmu_for(struct table_walk *walk, const struct vendor_table *table,
				 const char *unit)
{
	const struct pmu *known = catalog_unit(walk->catalog, table, unit, NULL);

	if (known || !unit || text_after(unit, "cpu_"))
		return known;

	scoped(freep) char *name = xasprintf(
		"%s%s", unit, text_ends_with(unit, "_0") || text_ends_with(unit, "_1") ? "" : "_0");

	for (char *at = name; (at = strchr(at, ','));)
		*at = '_';
	walk->uncore.name = name;

	struct pmu *pmu = *vec_push(&walk->catalog->pmus, pmu_from_spec(&walk->uncore));

	walk->uncore.name = NULL;
	return pmu;
}

static struct error *encode(const struct pmu *pmu, const struct vendor_event *entry)
{
	if (!pmu)
		return error_new(ERROR_NOT_FOUND, "no PMU is for it");

	scoped(freep) char *terms = xasprintf("event='%s'", entry->name);
	scoped(terms_rest_free) struct terms_rest rest = {0};
	scoped(event_free) struct event event = {.pmu = pmu, .type = pmu->type};
	const struct model *model = pmu->kind == PMU_CORE ? model_find(pmu) : NULL;

	TRY(terms_apply(&event, terms, &rest));
	if (event.caution)
		return error_new(ERROR_INPUT, "%s", event.caution);
	return model ? model_demand(model, &event, false, &(struct demand){0}) : NULL;
}

static void walk_events(struct table_walk *walk, const struct vendor_table *table)
{
	const struct vendor_range all = vendor_events(table, NULL);

	for (size_t i = all.first; i < all.end; i++, walk->events++) {
		const struct vendor_event entry = vendor_event_at(table, i);

		report(walk, entry.name, encode(pmu_for(walk, table, entry.pmu), &entry));
	}
}

/* Where a description names the precise form of one of the table's events. */
static void walk_precise_forms(const struct table_walk *walk, const char *text)
{
	for (size_t len = 0; *text; text += len ?: 1) {
		scoped(freep) char *word = xstrndup(text, len = strspn(text, NAME_CHARACTERS));
		scoped(event_list_free) struct event_list list = {0};
		const char *suffix = strstr(word, "_PS");

		if (!suffix || (suffix[3] && !text_equal(suffix, "_PS.")))
			continue;
		word[suffix - word] = '\0';
		if (error_discard(events_parse_text(walk->catalog, word, &list)))
			continue;
		word[suffix - word] = '_';
		word[suffix - word + 3] = '\0';
		report(walk, word, events_parse_text(walk->catalog, word, &list));
	}
}

static void walk_metrics(struct table_walk *walk)
{
	scoped(metric_library_free) struct metric_library library = {0};
	scoped(metric_compiler_free) struct metric_compiler compiler = {
		.catalog = walk->catalog,
		.target = &(struct metric_target){0},
		.library = &library};

	report(walk, "metrics", metric_library_load(&library, walk->catalog));
	vec_each(problem, &library.problems)
		printf("%s: %s\n", walk->name, *problem);
	walk->catalog->terse = true;
	for (size_t i = 0; i < library.len && library.at[i].source == METRIC_VENDOR;
	     i++, walk->formulas++) {
		const struct metric_definition *metric = &library.at[i];
		scoped(formula_free) struct formula formula = {0}, threshold = {0};

		report(walk, metric->name, metric_compile(&compiler, i, &formula));
		if (*metric->threshold)
			report(walk, metric->name,
			       metric_compile_threshold(&compiler, i, &threshold));
		walk->catalog->terse = true;
		walk_precise_forms(walk, metric->description);
	}
	/* A name that is another metric's has an operand too, but no node. */
	vec_each(node, &compiler.graph) {
		struct metric_operand *operand =
			node->operation == FORMULA_OPERAND && !node->unmeasured
				? metric_look_up(&compiler, node->inputs[0])
				: NULL;

		if (operand)
			report(walk, operand->name, take(operand->error));
	}
}

static const struct pmu_spec *model_named(const char *name)
{
	for (const struct pmu_spec *const *spec = model_specs; *spec; spec++)
		if (text_equal((*spec)->model, name))
			return *spec;
	return standin_for(name);
}

int main(int argc, char **argv)
{
	struct pmu_spec_entry formats[ARRAY_LEN(uncore_terms) + 1] = {0};
	struct table_walk walk = {.uncore = {.type = 100, .kind = PMU_UNCORE, .formats = formats}};
	scoped(intern_free) struct intern seen = {0};

	if (argc != 2)
		return 2;
	vendor_use(argv[1]);
	for (size_t i = 0; i < ARRAY_LEN(uncore_terms); i++)
		formats[i] = (struct pmu_spec_entry){uncore_terms[i], "config:0-63"};

	const struct vendor_cpus *cpus = vendor_cpus();

	vec_each(cpu, cpus) {
		const size_t known = seen.keys.len;

		if (intern_add_text(&seen, cpu->name) < known)
			continue;

		scoped(catalog_freep) struct catalog *catalog =
			catalog_new(model_named(cpu->name), model_specs);

		walk.name = walk.uncore.model = cpu->name;
		walk.catalog = catalog;
		walk_events(&walk, vendor_table_named(cpu->name));
		walk_metrics(&walk);
	}
	printf("%zu tables, %zu events, %zu metrics\n", seen.keys.len, walk.events, walk.formulas);
	return 0;
}
