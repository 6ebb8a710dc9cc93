#include "pmu/listing.h"

#include "base/text.h"
#include "pmu/generic.h"
#include "pmu/terms.h"
#include "pmu/tracepoint.h"
#include "pmu/vendor.h"

struct filler {
	const struct listing_request *request;
	struct section *section;
	bool whole; /* the section itself was selected */
};

const char *section_name(const struct section *section)
{
	static const char *const names[] = {[SECTION_HARDWARE] = "hardware",
					    [SECTION_SOFTWARE] = "software",
					    [SECTION_VENDOR] = "vendor"};

	return section->pmu ? section->pmu->name : names[section->kind];
}

/* As in perf list, a plain word finds the names that hold it. */
static bool is_selected(const struct filler *filler, const char *name, const char *other)
{
	vec_each(glob, &filler->request->globs) {
		if (text_glob(*glob, name) || strcasestr(name, *glob) ||
		    (other && text_glob(*glob, other)))
			return true;
	}
	return filler->whole;
}

static struct entry *add(const struct filler *filler, const char *name, const char *spelling)
{
	return vec_push(filler->section, {.name = xstrdup(name), .spelling = xstrdup(spelling)});
}

/* One bad file is that entry's problem, and hides nothing else. */
static struct error *keep_problem(char **problem, struct error *error)
{
	if (!error || error->kind == ERROR_SYSTEM)
		return error;
	*problem = take(error->message);
	error_free(error);
	return NULL;
}

static struct error *fill_tracepoints(const struct filler *filler)
{
	scoped(strings_free) struct strings names = {0};

	TRY(keep_problem(&filler->section->note, tracepoint_match("*:*", &names)));
	vec_each(name, &names) {
		if (!is_selected(filler, *name, NULL))
			continue;

		struct entry *entry = add(filler, *name, *name);

		entry->type = PERF_TYPE_TRACEPOINT;
		if (!filler->request->names_only)
			TRY(keep_problem(&entry->problem, tracepoint_id(*name, &entry->config[0])));
	}
	return NULL;
}

static struct error *fill_pmu(const struct filler *filler, struct pmu *pmu)
{
	if (pmu->kind == PMU_TRACEPOINT)
		return filler->request->without_tracepoints ? NULL : fill_tracepoints(filler);
	TRY(keep_problem(&filler->section->note, pmu_load(pmu)));
	vec_each(event, &pmu->events) {
		scoped(freep) char *spelling = xasprintf("%s/%s/", pmu->name, event->name);

		if (!is_selected(filler, event->name, spelling))
			continue;

		struct entry *entry = add(filler, event->name, spelling);

		if (filler->request->names_only)
			continue;
		entry->type = pmu->type;
		TRY(keep_problem(&entry->problem, terms_encode_named(pmu, event, entry->config,
								     &entry->parameters)));
		entry->source = event->loaded ? event : NULL;
	}
	return NULL;
}

static void add_generic(const struct filler *filler, const char *name,
			const struct generic *generic)
{
	if ((generic->type == PERF_TYPE_SOFTWARE) != (filler->section->kind == SECTION_SOFTWARE) ||
	    !is_selected(filler, name, generic->alias))
		return;

	struct entry *entry = add(filler, name, name);

	entry->alias = generic->alias;
	entry->description = generic->description;
	entry->type = generic->type;
	entry->config[0] = generic->config;
}

static void fill_generic(const struct filler *filler)
{
	scoped(strings_free) struct strings caches = {0};

	for (const struct generic *generic = generics; generic->name; generic++)
		add_generic(filler, generic->name, generic);
	generic_cache_names(&caches);
	vec_each(name, &caches) {
		struct generic generic;

		if (generic_find(*name, &generic))
			add_generic(filler, *name, &generic);
	}
}

static void fill_vendor(const struct filler *filler, const struct catalog *catalog)
{
	const char *model = catalog->model ? catalog->model->model : NULL;
	scoped(vendor_events_free) struct vendor_events events = {0};

	vendor_list(model, &events);
	if (vendor_trouble(model))
		filler->section->note = xstrdup(vendor_trouble(model));
	vec_each(event, &events) {
		if (!is_selected(filler, event->name, NULL))
			continue;

		struct entry *entry = add(filler, event->name, event->name);

		entry->description = event->description;
		entry->type = event->type;
		memcpy(entry->config, event->config, sizeof(entry->config));
	}
}

static void section_free(struct section *section)
{
	vec_each(entry, section) {
		free(entry->name);
		free(entry->spelling);
		free(entry->problem);
		strings_free(&entry->parameters);
	}
	vec_free(section);
	free(section->note);
}

static struct error *add_section(struct catalog *catalog, const struct listing_request *request,
				 enum section_kind kind, struct pmu *pmu, struct listing *listing)
{
	struct section *section = vec_push(listing, {.kind = kind, .pmu = pmu});
	struct filler filler = {request, section, !request->globs.len};

	vec_each(glob, &request->globs)
		filler.whole |= pmu ? catalog_name_covers(*glob, pmu)
				    : text_glob(*glob, section_name(section));
	if (pmu)
		TRY(fill_pmu(&filler, pmu));
	else if (kind == SECTION_VENDOR)
		fill_vendor(&filler, catalog);
	else
		fill_generic(&filler);
	if (kind == SECTION_HARDWARE && catalog->absent_core)
		section->note = xstrdup("there is no core PMU here, so none of these can count");
	if (!section->len && !filler.whole)
		section_free(&listing->at[--listing->len]);
	return NULL;
}

struct error *listing_make(struct catalog *catalog, const struct listing_request *request,
			   struct listing *listing)
{
	scoped(pmu_list_free) struct pmu_list cores = {0};

	TRY(catalog_load(catalog));
	TRY(catalog_cores(catalog, &cores));
	vec_each(pmu, &catalog->pmus)
		TRY(add_section(catalog, request, SECTION_PMU, *pmu, listing));
	/* A model of an uncore PMU says nothing about the cores beside it. */
	if (!catalog->model || !catalog->absent_core)
		TRY(add_section(catalog, request, SECTION_HARDWARE, NULL, listing));
	TRY(add_section(catalog, request, SECTION_SOFTWARE, NULL, listing));
	return catalog->absent_core ? NULL
				    : add_section(catalog, request, SECTION_VENDOR, NULL, listing);
}

void listing_free(struct listing *listing)
{
	vec_each(section, listing)
		section_free(section);
	vec_free(listing);
}
