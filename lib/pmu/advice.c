#include "pmu/advice.h"

#include "base/nearest.h"
#include "base/text.h"
#include "pmu/generic.h"
#include "pmu/tracepoint.h"
#include "pmu/vendor.h"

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

static void offer_all(struct catalog *catalog, const char *model, struct nearest *nearest)
{
	scoped(vendor_events_free) struct vendor_events vendors = {0};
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
	vendor_list(model, &vendors);
	vec_each(event, &vendors)
		nearest_offer(nearest, event->name, event->name);
}

struct error *advice_unknown_event(struct catalog *catalog, const char *name)
{
	const char *model = catalog->model ? catalog->model->model : NULL;
	const struct pmu_spec *spec = known_elsewhere(catalog, name);
	struct error *error = error_new(ERROR_NOT_FOUND, "unknown event '%.80s'", name);
	struct nearest nearest = {.wanted = name};

	if (spec)
		return error_hint(error,
				  "it is an event of %s (%s), which is not here; 'list' and "
				  "'conflicts' can do without it, with --model %s",
				  spec->title, spec->name, spec->model);
	offer_all(catalog, model, &nearest);

	scoped(freep) char *hint = nearest_finish(&nearest, "'pmutool list' shows the events");

	/* Vendors write their names with underscores. */
	if (strchr(name, '_') && vendor_trouble(model))
		return error_hint(error, "%s (%s; a raw code such as r1001e always works)", hint,
				  vendor_trouble(model));
	return error_hint(error, "%s", hint);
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
