#include "pmu/advice.h"

#include "base/nearest.h"
#include "base/text.h"
#include "pmu/dialect.h"
#include "pmu/generic.h"
#include "pmu/libpfm.h"
#include "pmu/published.h"
#include "pmu/tracepoint.h"

static const struct pmu_spec *known_elsewhere(const struct catalog *catalog, const char *name)
{
	for (const struct pmu_spec *const *spec = catalog->known; spec && *spec; spec++) {
		for (const struct pmu_spec_entry *event = (*spec)->events; event->name; event++) {
			if (text_equal_fold(event->name, name))
				return *spec;
		}
	}
	return NULL;
}

static void offer_all(struct catalog *catalog, const struct catalog_tables *tables,
		      struct nearest *nearest)
{
	scoped(libpfm_events_free) struct libpfm_events vendors = {0};
	scoped(strings_free) struct strings caches = {0};

	for (const struct generic *generic = generics; generic->name; generic++) {
		nearest_offer(nearest, generic->name, generic->name);
		if (generic->alias)
			nearest_offer(nearest, generic->alias, generic->name);
	}
	vec_each(pmu, &catalog->pmus) {
		vec_each(event, &(*pmu)->events)
			nearest_offer(nearest, event->name, event->name);
	}
	generic_cache_names(&caches);
	vec_each(name, &caches)
		nearest_offer(nearest, *name, *name);
	vec_each(table, tables) {
		const struct vendor_range all = vendor_events(*table, NULL);

		for (size_t i = all.first; i < all.end; i++) {
			const struct vendor_event event = vendor_event_at(*table, i);

			if (catalog_unit(catalog, *table, event.pmu, event.compat))
				nearest_offer(nearest, event.name, event.name);
		}
	}
	if (!tables->len)
		libpfm_list(catalog->model ? catalog->model->model : NULL, &vendors);
	vec_each(event, &vendors)
		nearest_offer(nearest, event->name, event->name);
}

#define PLAIN_WORD "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"
#define WITH_MODEL "'list' and 'conflicts' can do without it, with --model"

char *advice_on_tables(struct catalog *catalog)
{
	scoped(pmu_list_free) struct pmu_list cores = {0};
	const struct error *trouble = vendor_trouble();

	if (trouble)
		return xasprintf("%s: %s", trouble->message, trouble->hint ?: "try again");
	if (error_discard(catalog_cores(catalog, &cores)) ||
	    (catalog->model && cores.at[0]->absent))
		return NULL;

	const struct pmu *core = cores.at[0];

	if (core->absent && pmu_table(core))
		return xasprintf("there is no core PMU here; " WITH_MODEL " %s",
				 vendor_table_name(pmu_table(core)));
	if (pmu_table(core))
		return NULL;
	return xasprintf("no vendor table is for this processor%s%s; %s",
			 pmu_cpuid(core) ? ", " : "", pmu_cpuid(core) ?: "",
			 vendor_is_compiled()
				 ? "--tables takes a newer kernel's"
				 : "mapfile.csv needs a line of ID,VERSION,FOLDER for it");
}

static bool find_in(const struct vendor_table *table, const char *name, struct vendor_event *event)
{
	const struct vendor_range found = vendor_events(table, name);

	if (found.first < found.end)
		*event = vendor_event_at(table, found.first);
	return found.first < found.end;
}

/* For a name that the tables have, though no PMU here takes it. NULL for any other. */
static char *whose_event(const struct catalog *catalog, const struct catalog_tables *tables,
			 const char *name)
{
	const struct vendor_cpus *cpus = vendor_cpus();
	const struct pmu_spec *spec = known_elsewhere(catalog, name);
	scoped(strings_free) struct strings owners = {0};
	struct vendor_event event;

	vec_each(table, tables) {
		if (!find_in(*table, name, &event))
			continue;
		if (event.problem)
			return xasprintf("%s: %s", event.file, event.problem);
		if (!event.pmu || text_after(event.pmu, "cpu_"))
			return xasprintf("it is an event of this processor, but the kernel has no "
					 "core PMU here; " WITH_MODEL " %s",
					 vendor_table_name(*table));
		return xasprintf(
			"it is an event of the PMU %s, which %s", event.pmu,
			catalog->model
				? "--model leaves out; use the machine itself, or a capture of it"
				: "is not here; its driver may not be loaded");
	}
	if (spec)
		return xasprintf("it is an event of %s (%s), which is not here; " WITH_MODEL " %s",
				 spec->title, spec->name, spec->model);
	/* Reading all of a folder's tables would take a second. */
	vec_each(cpu, cpus) {
		if (vendor_is_compiled() && find_in(vendor_table_named(cpu->name), name, &event) &&
		    (!owners.len || !text_equal(owners.at[owners.len - 1], cpu->name)))
			strings_add(&owners, "%s", cpu->name);
	}
	return owners.len
		       ? xasprintf("it is an event of %s%s, not of this processor; 'list' and "
				   "'conflicts' take --model %s",
				   owners.at[0], owners.len > 1 ? " and others" : "", owners.at[0])
		       : NULL;
}

/* The name may have been in a part of the tables that could not be read. */
static char *tables_fault(struct catalog *catalog, const struct catalog_tables *tables,
			  const char *name)
{
	scoped(strings_free) struct strings problems = {0};

	catalog_table_problems(catalog, &problems);
	if (problems.len)
		return xasprintf("part of the vendor tables is unreadable: %s", problems.at[0]);
	/* Vendors write their names with underscores or dots. */
	return strpbrk(name, "_.") && !tables->len ? advice_on_tables(catalog) : NULL;
}

struct error *advice_unknown_event(struct catalog *catalog, const char *name)
{
	const struct catalog_tables *tables = NULL;
	struct nearest nearest = {.wanted = name};

	TRY(catalog_tables(catalog, &tables));

	struct error *error = error_new(ERROR_NOT_FOUND, "unknown event '%.80s'", name);

	if (catalog->terse)
		return error;

	scoped(freep) char *owner = whose_event(catalog, tables, name);
	scoped(freep) char *fault = tables_fault(catalog, tables, name);

	if (owner || dialect_hint(name))
		return error_hint(error, "%s", owner ?: dialect_hint(name));
	offer_all(catalog, tables, &nearest);

	/* Only a plain word is shown in a command that may be pasted into a shell. */
	const bool plain = !name[strspn(name, PLAIN_WORD)] && strlen(name) <= 80;
	scoped(freep) char *search =
		xasprintf("'pmutool list%s%s --search %s' looks in the events' descriptions",
			  catalog->model ? " --model " : "",
			  catalog->model ? catalog->model->model : "", plain ? name : "WORD");
	scoped(freep) char *guess = nearest_finish(&nearest, "");

	return error_hint(error, "%s%s%s%s%s", guess, *guess ? " " : "", search, fault ? "; " : "",
			  fault ?: "");
}

struct error *advice_unknown_tracepoint(const char *name)
{
	scoped(strings_free) struct strings names = {0};
	struct nearest nearest = {.wanted = name};

	TRY(tracepoint_match("*:*", &names));
	vec_each(each, &names)
		nearest_offer(&nearest, *each, *each);

	scoped(freep) char *hint = nearest_finish(&nearest, "'pmutool list tracepoint' shows them");

	return error_hint(error_new(ERROR_NOT_FOUND, "unknown tracepoint '%.80s'", name), "%s",
			  hint);
}
