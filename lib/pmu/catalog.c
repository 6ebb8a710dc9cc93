#include "pmu/catalog.h"

#include "base/nearest.h"
#include "base/sysroot.h"
#include "base/text.h"
#include "pmu/published.h"

#include <limits.h>
#include <linux/perf_event.h>

/* The kernel's ABI fixes these. */
static const struct pmu_spec builtins[] = {
	[PMU_SOFTWARE] = {.name = "software", .type = PERF_TYPE_SOFTWARE, .kind = PMU_SOFTWARE},
	[PMU_TRACEPOINT] = {.name = "tracepoint",
			    .type = PERF_TYPE_TRACEPOINT,
			    .kind = PMU_TRACEPOINT},
	[PMU_BREAKPOINT] = {.name = "breakpoint",
			    .type = PERF_TYPE_BREAKPOINT,
			    .kind = PMU_BREAKPOINT},
};

struct catalog *catalog_new(const struct pmu_spec *model, const struct pmu_spec *const *known)
{
	struct catalog *catalog = xcalloc(1, sizeof(*catalog));

	catalog->model = model;
	catalog->known = known;
	for (; model; model = model->next)
		vec_push(&catalog->pmus, pmu_from_spec(model));
	return catalog;
}

void catalog_freep(struct catalog **catalog)
{
	if (!*catalog)
		return;
	vec_each(pmu, &(*catalog)->pmus)
		pmu_free(*pmu);
	vec_free(&(*catalog)->pmus);
	vec_free(&(*catalog)->tables);
	strings_free(&(*catalog)->problems);
	pmu_free((*catalog)->absent_core);
	free(take(*catalog));
}

void pmu_list_free(struct pmu_list *list)
{
	vec_free(list);
}

static struct pmu *find_opened(const struct catalog *catalog, const char *name)
{
	vec_each(pmu, &catalog->pmus) {
		if (text_equal((*pmu)->name, name))
			return *pmu;
	}
	return NULL;
}

struct pmu *catalog_builtin(struct catalog *catalog, enum pmu_kind kind)
{
	return find_opened(catalog, builtins[kind].name)
		       ?: *vec_push(&catalog->pmus, pmu_from_spec(&builtins[kind]));
}

/* Leaves *pmu NULL if there is none of exactly that name. */
static struct error *open_named(struct catalog *catalog, const char *name, struct pmu **pmu)
{
	*pmu = find_opened(catalog, name);
	for (enum pmu_kind kind = 0; !*pmu && kind < ARRAY_LEN(builtins); kind++) {
		if (text_equal(builtins[kind].name, name))
			*pmu = catalog_builtin(catalog, kind);
	}
	if (*pmu || catalog->model || *name == '.' || strchr(name, '/') || strlen(name) > NAME_MAX)
		return NULL;
	TRY(sysroot_optional(pmu_open(name, pmu)));
	if (*pmu)
		vec_push(&catalog->pmus, *pmu);
	return NULL;
}

static int compare_pmus(const void *a, const void *b)
{
	return strverscmp((*(struct pmu *const *)a)->name, (*(struct pmu *const *)b)->name);
}

struct error *catalog_load(struct catalog *catalog)
{
	scoped(strings_free) struct strings names = {0};

	if (catalog->loaded)
		return NULL;
	if (!catalog->model)
		TRY(sysroot_optional(sysroot_list(&names, PMU_FOLDER)));
	vec_each(name, &names) {
		struct pmu *pmu = NULL;
		scoped(error_freep) struct error *error = open_named(catalog, *name, &pmu);

		if (error && error->kind == ERROR_SYSTEM)
			return take(error);
		if (!pmu)
			strings_add(&catalog->problems, "PMU %s is left out: %s", *name,
				    error ? error->message : "it has no type file");
	}
	vec_sort(&catalog->pmus, compare_pmus);
	catalog->loaded = true;
	return NULL;
}

struct error *catalog_cores(struct catalog *catalog, struct pmu_list *cores)
{
	struct pmu *usual = NULL;

	/* A machine with a PMU of this name has no second kind of core, so the scan is saved. */
	TRY(open_named(catalog, "cpu", &usual));
	if (!usual)
		TRY(catalog_load(catalog));
	vec_each(pmu, &catalog->pmus) {
		if (usual ? *pmu == usual : (*pmu)->kind == PMU_CORE)
			vec_push(cores, *pmu);
	}
	if (cores->len)
		return NULL;
	if (!catalog->absent_core) {
		catalog->absent_core = pmu_from_spec(
			&(struct pmu_spec){.name = "cpu", .type = PERF_TYPE_RAW, .kind = PMU_CORE});
		catalog->absent_core->absent = true;
	}
	vec_push(cores, catalog->absent_core);
	return NULL;
}

bool catalog_name_covers(const char *name, const struct pmu *pmu)
{
	scoped(freep) char *pattern = text_fold(name);
	scoped(freep) char *full = text_fold(pmu->name);
	const char *bare = text_after(full, "uncore_") ?: full;

	return text_glob(pattern, full) || text_glob(pattern, bare) ||
	       (*pattern &&
		(pmu_name_is_instance(pattern, full) || pmu_name_is_instance(pattern, bare)));
}

static struct error *no_such_pmu(const struct catalog *catalog, const char *name)
{
	struct error *error = error_new(ERROR_NOT_FOUND, "there is no PMU '%.80s' here", name);
	struct nearest nearest = {.wanted = name};

	for (const struct pmu_spec *const *spec = catalog->known; spec && *spec; spec++) {
		if ((*spec)->kind == PMU_UNCORE && pmu_name_is_instance(name, (*spec)->name))
			return error_hint(error,
					  "it is %s; 'list' and 'conflicts' can do without it, "
					  "with --model %s",
					  (*spec)->title, (*spec)->model);
	}
	vec_each(pmu, &catalog->pmus)
		nearest_offer(&nearest, (*pmu)->name, (*pmu)->name);

	scoped(freep) char *hint = nearest_finish(&nearest, "'pmutool list' shows the PMUs");

	return error_hint(error, "%s", hint);
}

struct error *catalog_match(struct catalog *catalog, const char *name, struct pmu_list *found)
{
	const size_t before = found->len;
	struct pmu *exact = NULL;

	TRY(open_named(catalog, name, &exact));
	if (!exact)
		TRY(catalog_load(catalog));
	vec_each(pmu, &catalog->pmus) {
		if (!exact && text_equal_fold((*pmu)->name, name))
			exact = *pmu;
	}
	vec_each(pmu, &catalog->pmus) {
		if (exact ? *pmu == exact : catalog_name_covers(name, *pmu))
			vec_push(found, *pmu);
	}
	return found->len > before ? NULL : no_such_pmu(catalog, name);
}

static void add_table(struct catalog_tables *tables, const struct vendor_table *table)
{
	vec_each(known, tables) {
		if (*known == table)
			return;
	}
	if (table)
		vec_push(tables, table);
}

struct error *catalog_tables(struct catalog *catalog, const struct catalog_tables **tables)
{
	scoped(pmu_list_free) struct pmu_list cores = {0};

	*tables = &catalog->tables;
	TRY(catalog_load(catalog));
	TRY(catalog_cores(catalog, &cores));
	/* A model of an uncore PMU says nothing about the cores beside it. */
	vec_each(core, &cores) {
		if (!catalog->model || !(*core)->absent)
			add_table(&catalog->tables, pmu_table(*core));
	}
	vec_each(pmu, &catalog->pmus)
		add_table(&catalog->tables, pmu_system_table(*pmu));
	return NULL;
}

void catalog_table_problems(const struct catalog *catalog, struct strings *problems)
{
	vendor_problems(NULL, problems);
	vec_each(table, &catalog->tables)
		vendor_problems(*table, problems);
}

struct pmu *catalog_unit(const struct catalog *catalog, const struct vendor_table *table,
			 const char *unit, const char *compat)
{
	vec_each(pmu, &catalog->pmus) {
		if (pmu_is_unit(*pmu, table, unit, compat))
			return *pmu;
	}
	return NULL;
}

struct error *catalog_metrics(struct catalog *catalog, struct vendor_metrics *metrics)
{
	const struct catalog_tables *tables = NULL;

	TRY(catalog_tables(catalog, &tables));
	vec_each(table, tables) {
		struct vendor_metrics all = {0};

		vendor_metrics(*table, &all);
		vec_each(metric, &all) {
			if (!metric->compat ||
			    catalog_unit(catalog, *table, metric->pmu, metric->compat))
				vec_push(metrics, *metric);
		}
		vec_free(&all);
	}
	return NULL;
}
