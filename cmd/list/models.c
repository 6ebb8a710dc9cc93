#include "cmd/list/show.h"

#include "arch/models.h"
#include "base/text.h"
#include "cmd/command.h"
#include "pmu/published.h"
#include "render/json.h"
#include "render/table.h"

/* What --models says of one name. */
struct model_row {
	const struct pmu_spec *spec;
	bool has_rules;
	size_t events, metrics; /* in its vendor table */
};

static struct model_row describe(const char *name)
{
	struct model_row row = {.spec = command_find_model(name)};
	struct pmu *pmu = pmu_from_spec(row.spec);
	const struct vendor_table *table = pmu_table(pmu);
	struct vendor_metrics metrics = {0};

	row.has_rules = model_find(pmu);
	if (table) {
		const struct vendor_range events = vendor_events(table, NULL);

		vendor_metrics(table, &metrics);
		row.events = events.end - events.first;
		row.metrics = metrics.len;
	}
	vec_free(&metrics);
	pmu_free(pmu);
	return row;
}

static void show_json(const struct strings *names, FILE *out)
{
	scoped(json_freep) json *document = json_document();
	json *models = json_add_array(document, "models");

	vec_each(name, names) {
		const struct model_row row = describe(*name);
		json *object = json_add_object(models, NULL);

		json_add_text(object, "name", *name);
		json_add_text(object, "description", row.spec->title);
		json_add_bool(object, "plans", row.has_rules);
		json_add_uint(object, "events", row.events);
		json_add_uint(object, "metrics", row.metrics);
	}
	json_print(document, out);
}

static void show_text(const struct strings *names, FILE *out)
{
	scoped(table_freep) struct table *table = table_new();

	table_column(table, "MODEL", 0);
	table_column(table, "EVENTS", COLUMN_RIGHT);
	table_column(table, "METRICS", COLUMN_RIGHT);
	table_column(table, "PLANS", 0);
	table_column(table, "DESCRIPTION", COLUMN_WRAP);
	vec_each(name, names) {
		const struct model_row row = describe(*name);

		table_row(table);
		table_cell(table, "%s", *name);
		table_cell(table, "%zu", row.events);
		table_cell(table, "%zu", row.metrics);
		table_cell(table, "%s", row.has_rules ? "anywhere" : "by probing");
		table_cell(table, "%s", row.spec->title);
	}
	table_print(table, out, 0);
	fputc('\n', out);
	terminal_paragraph(out, "",
			   "Events and metrics are those of the vendor tables. Probing needs the "
			   "machine itself.");
}

void show_models(bool as_json, bool names_only, FILE *out)
{
	scoped(strings_free) struct strings names = command_model_names();

	if (as_json) {
		show_json(&names, out);
	} else if (names_only) {
		vec_each(name, &names)
			terminal_line(out, STYLE_PLAIN, "%s", *name);
	} else {
		show_text(&names, out);
	}
}
