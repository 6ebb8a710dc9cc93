#include "pmu/listing.h"

#include "base/text.h"
#include "pmu/advice.h"
#include "pmu/generic.h"
#include "pmu/libpfm.h"
#include "pmu/published.h"
#include "pmu/terms.h"
#include "pmu/tracepoint.h"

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

bool listing_has_words(const struct listing_request *request, const char *const *texts,
		       size_t count)
{
	vec_each(word, &request->words) {
		size_t i = 0;

		while (i < count && !(texts[i] && strcasestr(texts[i], *word)))
			i++;
		if (i == count)
			return false;
	}
	return true;
}

static bool has_code(const struct filler *filler, const struct pmu *pmu, const struct entry *entry)
{
	vec_each(code, &filler->request->codes) {
		if (pmu && pmu->kind == PMU_CORE && !entry->problem &&
		    memcmp(entry->config, (uint64_t[CONFIG_WORDS]){*code}, sizeof(entry->config)) ==
			    0)
			return true;
	}
	return false;
}

/* Adds a copy of the entry if the search finds it, and otherwise gives NULL. */
static struct entry *add(const struct filler *filler, const char *name, const char *spelling,
			 struct entry entry)
{
	const char *const texts[] = {name, entry.alias, entry.description,
				     entry.vendor.description};

	if (!listing_has_words(filler->request, texts, ARRAY_LEN(texts)))
		return NULL;
	entry.name = xstrdup(name);
	entry.spelling = xstrdup(spelling);
	return vec_push(filler->section, entry);
}

static void entry_free(struct entry *entry)
{
	free(entry->name);
	free(entry->spelling);
	free(entry->problem);
	strings_free(&entry->parameters);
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
		struct entry *entry = is_selected(filler, *name, NULL)
					      ? add(filler, *name, *name,
						    (struct entry){.type = PERF_TYPE_TRACEPOINT})
					      : NULL;

		if (entry && !filler->request->names_only)
			TRY(keep_problem(&entry->problem, tracepoint_id(*name, &entry->config[0])));
	}
	return NULL;
}

/*
 * Adds an event of a PMU if it is `selected` or has a wanted code. A NULL PMU is one that is not
 * here. `entry` has its descriptions.
 */
static struct error *add_named(const struct filler *filler, const struct pmu *pmu,
			       struct pmu_event *event, const char *spelling,
			       struct entry described, bool selected)
{
	const struct listing_request *request = filler->request;
	struct entry *entry = selected || request->codes.len
				      ? add(filler, event->name, spelling, described)
				      : NULL;

	if (!entry || (selected && request->names_only))
		return NULL;
	entry->unencoded = !pmu;
	if (pmu) {
		entry->type = pmu->type;
		TRY(keep_problem(&entry->problem, terms_encode_named(pmu, event, entry->config,
								     &entry->parameters)));
	} else if (entry->vendor.problem) {
		entry->problem = xasprintf("%s: %s", entry->vendor.file, entry->vendor.problem);
	}
	entry->source = event->loaded && !event->vendor ? event : NULL;
	if (!selected && !has_code(filler, pmu, entry))
		entry_free(&filler->section->at[--filler->section->len]);
	return NULL;
}

static struct error *fill_pmu(const struct filler *filler, struct pmu *pmu)
{
	if (pmu->kind == PMU_TRACEPOINT)
		return filler->request->without_tracepoints ? NULL : fill_tracepoints(filler);
	TRY(keep_problem(&filler->section->note, pmu_load(pmu)));
	vec_each(event, &pmu->events) {
		scoped(freep) char *spelling = xasprintf("%s/%s/", pmu->name, event->name);
		const struct entry described = {.description = pmu_event_description(pmu, event)};

		TRY(add_named(filler, pmu, event, spelling, described,
			      is_selected(filler, event->name, spelling)));
	}
	return NULL;
}

static void add_generic(const struct filler *filler, const char *name,
			const struct generic *generic)
{
	if ((generic->type == PERF_TYPE_SOFTWARE) == (filler->section->kind == SECTION_SOFTWARE) &&
	    is_selected(filler, name, generic->alias))
		add(filler, name, name,
		    (struct entry){.alias = generic->alias,
				   .description = generic->description,
				   .type = generic->type,
				   .config = {generic->config}});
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

static bool is_unit_selected(const struct filler *filler, const struct pmu *pmu, const char *unit)
{
	vec_each(glob, &filler->request->globs) {
		if (unit && (pmu ? catalog_name_covers(*glob, pmu)
				 : text_glob(*glob, unit) ||
					     text_glob(*glob, text_after(unit, "uncore_") ?: unit)))
			return true;
	}
	return false;
}

/*
 * Whether to show an event whose PMU is not here. A model stands for the whole processor, though it
 * has formats only for the cores. A machine with no core PMU shows what is asked for.
 */
static bool shows_absent(const struct filler *filler, const struct catalog *catalog,
			 const struct vendor_event *vendor)
{
	const struct listing_request *request = filler->request;

	return !request->names_only &&
	       (catalog->model || (catalog->absent_core && !vendor->pmu &&
				   (request->globs.len || request->words.len)));
}

static bool is_hybrid(const struct catalog *catalog)
{
	size_t cores = 0;

	vec_each(pmu, &catalog->pmus)
		cores += (*pmu)->kind == PMU_CORE;
	return cores > 1;
}

static struct error *add_published(const struct filler *filler, const struct catalog *catalog,
				   const struct vendor_table *table,
				   const struct vendor_event *vendor)
{
	struct pmu *pmu = catalog_unit(catalog, table, vendor->pmu, vendor->compat);

	if (pmu ? error_discard(pmu_load(pmu)) : !shows_absent(filler, catalog, vendor))
		return NULL;

	const bool selected = is_selected(filler, vendor->name, vendor->topic) ||
			      is_unit_selected(filler, pmu, vendor->pmu);
	scoped(pmu_event_free) struct pmu_event event = pmu_event_from_vendor(vendor);
	const bool one_kind = pmu && pmu->kind == PMU_CORE && is_hybrid(catalog);
	scoped(freep) char *spelling =
		one_kind ? xasprintf("%s/%s/", pmu->name, vendor->name) : NULL;

	return add_named(filler, pmu, &event, spelling ?: vendor->name,
			 (struct entry){.description = vendor->brief, .vendor = *vendor}, selected);
}

static void fill_libpfm(const struct filler *filler, const struct catalog *catalog)
{
	scoped(libpfm_events_free) struct libpfm_events events = {0};

	libpfm_list(catalog->model ? catalog->model->model : NULL, &events);
	vec_each(event, &events) {
		struct entry entry = {.description = event->description, .type = event->type};

		memcpy(entry.config, event->config, sizeof(entry.config));
		if (is_selected(filler, event->name, NULL))
			add(filler, event->name, event->name, entry);
	}
}

static int compare_topics(const void *a, const void *b)
{
	const struct entry *first = a;
	const struct entry *second = b;

	return strcmp(first->vendor.topic ?: "", second->vendor.topic ?: "")
		       ?: text_compare_fold(first->spelling, second->spelling);
}

/* libpfm4 repeats most of a table in other spellings, so it is listed only where there is none. */
static struct error *fill_vendor(const struct filler *filler, struct catalog *catalog)
{
	const struct catalog_tables *tables = NULL;

	TRY(catalog_tables(catalog, &tables));
	vec_each(table, tables) {
		const struct vendor_range all = vendor_events(*table, NULL);

		for (size_t i = all.first; i < all.end; i++) {
			const struct vendor_event event = vendor_event_at(*table, i);

			TRY(add_published(filler, catalog, *table, &event));
		}
	}
	vec_sort(filler->section, compare_topics);
	if (!tables->len && !catalog->absent_core)
		fill_libpfm(filler, catalog);
	filler->section->note = advice_on_tables(catalog);
	return NULL;
}

static void section_free(struct section *section)
{
	vec_each(entry, section)
		entry_free(entry);
	vec_free(section);
	free(section->note);
}

static struct error *add_section(struct catalog *catalog, const struct listing_request *request,
				 enum section_kind kind, struct pmu *pmu, struct listing *listing)
{
	struct section *section = vec_push(listing, {.kind = kind, .pmu = pmu});
	struct filler filler = {request, section, !request->globs.len && !request->codes.len};

	vec_each(glob, &request->globs)
		filler.whole |= pmu ? catalog_name_covers(*glob, pmu)
				    : text_glob(*glob, section_name(section));
	if (pmu)
		TRY(fill_pmu(&filler, pmu));
	else if (kind == SECTION_VENDOR)
		TRY(fill_vendor(&filler, catalog));
	else
		fill_generic(&filler);
	if (kind == SECTION_HARDWARE && catalog->absent_core)
		section->note = xstrdup("there is no core PMU here, so none of these can count");
	if (!section->len && (!filler.whole || request->words.len))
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
	return catalog->model && catalog->absent_core
		       ? NULL
		       : add_section(catalog, request, SECTION_VENDOR, NULL, listing);
}

void listing_request_free(struct listing_request *request)
{
	strings_free(&request->globs);
	vec_free(&request->codes);
	strings_free(&request->words);
}

void listing_free(struct listing *listing)
{
	vec_each(section, listing)
		section_free(section);
	vec_free(listing);
}
