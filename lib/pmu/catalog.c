#include "pmu/catalog.h"

#include "base/nearest.h"
#include "base/sysroot.h"
#include "base/text.h"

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
	if (model)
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

/* Whether `name` is `typed` and then an instance's number: "0", "_0_1", or hex as in "_21000". */
static bool is_instance(const char *typed, const char *name)
{
	const char *suffix = text_after(name, typed);

	if (!suffix || !*suffix)
		return suffix;
	if (*suffix != '_')
		return !strchr("0123456789", suffix[-1]) && !suffix[strspn(suffix, "0123456789_")];
	/* A digit tells a hex number from a word that is spelt with a to f. */
	return !suffix[strspn(suffix, "0123456789abcdef_")] &&
	       (strpbrk(suffix, "0123456789") || strlen(suffix) == 2);
}

bool catalog_name_covers(const char *name, const struct pmu *pmu)
{
	scoped(freep) char *pattern = text_fold(name);
	scoped(freep) char *full = text_fold(pmu->name);
	const char *bare = text_after(full, "uncore_") ?: full;

	return text_glob(pattern, full) || text_glob(pattern, bare) ||
	       (*pattern && (is_instance(pattern, full) || is_instance(pattern, bare)));
}

static struct error *no_such_pmu(const struct catalog *catalog, const char *name)
{
	struct error *error = error_new(ERROR_NOT_FOUND, "there is no PMU '%.80s' here", name);
	struct nearest nearest = {.wanted = name};

	for (const struct pmu_spec *const *spec = catalog->known; spec && *spec; spec++) {
		if ((*spec)->kind == PMU_UNCORE && is_instance(name, (*spec)->name))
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
