#include "cmd/list/show.h"

#include "arch/models.h"
#include "render/json.h"

static void add_source(json *object, const struct pmu_event *source)
{
	json_add_text(object, "terms", source->terms);
	if (source->unit)
		json_add_text(object, "unit", source->unit);
	if (source->scale != 1)
		json_add_real(object, "scale", source->scale, -1);
	if (source->snapshot)
		json_add_bool(object, "snapshot", true);
	if (source->per_pkg)
		json_add_bool(object, "per_pkg", true);
}

static void add_vendor(json *object, const struct vendor_event *vendor)
{
	scoped(pmu_event_free) struct pmu_event event = pmu_event_from_vendor(vendor);
	const char *const texts[][2] = {
		{"topic", vendor->topic},
		{"pmu", vendor->pmu},
		{"long_description", vendor->description},
		{"counters", vendor->counters},
		{"errata", vendor->errata},
		{"warning", vendor->caution},
	};

	add_source(object, &event);
	for (size_t i = 0; i < ARRAY_LEN(texts); i++) {
		if (texts[i][1])
			json_add_text(object, texts[i][0], texts[i][1]);
	}
	if (vendor->deprecated)
		json_add_bool(object, "deprecated", true);
}

static void add_entry(json *array, const struct section *section, const struct entry *entry)
{
	json *object = json_add_object(array, NULL);
	unsigned int column = 0;
	unsigned int code = 0;

	json_add_text(object, "name", entry->name);
	if (entry->problem) {
		json_add_text(object, "error", entry->problem);
		return;
	}
	if (!section->pmu && !entry->unencoded)
		json_add_uint(object, "type", entry->type);
	for (size_t word = 0; !entry->unencoded && word < CONFIG_WORDS; word++) {
		if (!word || entry->config[word])
			json_add_hex(object, config_names[word], entry->config[word]);
	}
	if (entry->source)
		add_source(object, entry->source);
	if (entry->vendor.name)
		add_vendor(object, &entry->vendor);
	if (entry->parameters.len)
		json_add_strings(object, "parameters", &entry->parameters);
	if (entry->uncountable)
		json_add_bool(object, "supported", false);
	if (entry->alias)
		json_add_text(object, "alias", entry->alias);
	if (entry->description)
		json_add_text(object, "description", entry->description);
	if (section->pmu && model_grid_cell(section->pmu, entry->config[0], &column, &code)) {
		json_add_uint(object, "column", column);
		json_add_hex(object, "code", code);
	}
}

/* Gives the array for its events. */
static json *add_pmu(json *pmus, const struct pmu *pmu)
{
	json *object = json_add_object(pmus, NULL);

	json_add_text(object, "pmu", pmu->name);
	json_add_uint(object, "type", pmu->type);
	json_add_text(object, "kind", pmu_kind_name(pmu->kind));
	if (pmu->has_cpus)
		json_add_cpus(object, "cpus", &pmu->cpus);

	json *formats = json_add_object(object, "formats");

	vec_each(format, &pmu->formats)
		json_add_text(formats, format->name, format->text);
	return json_add_array(object, "events");
}

void show_listing_json(const struct listing *listing, const struct strings *warnings, FILE *out)
{
	scoped(json_freep) json *document = json_document();
	json *pmus = json_add_array(document, "pmus");
	json *generic = json_add_array(document, "generic");
	json *vendor = json_add_array(document, "vendor");
	json *notes = json_add_object(document, "notes");

	vec_each(section, listing) {
		json *events = section->pmu                      ? add_pmu(pmus, section->pmu)
			       : section->kind == SECTION_VENDOR ? vendor
								 : generic;

		vec_each(entry, section)
			add_entry(events, section, entry);
		if (section->note)
			json_add_text(notes, section_name(section), section->note);
	}
	json_add_strings(document, "warnings", warnings);
	json_print(document, out);
}
