#include "render/saved.h"

#include "render/change_words.h"

static void add_series(json *object, const struct saved_row *row, enum saved_side side,
		       bool compared)
{
	const struct saved_series *series = &row->sides[side];
	const struct stats *files = &series->files;

	json_add_text(object, "status",
		      !files->count                     ? "not counted"
		      : series->flags & SAVED_PARTIAL   ? "partial"
		      : series->flags & SAVED_ESTIMATED ? "estimated"
							: "counted");
	if (series->flags & SAVED_WIDENED)
		json_add_text(object, "scope", saved_scope(&row->key));
	json_add_uint(object, "files", files->count);
	json_add_uint(object, "runs", series->runs.count);
	json_add_real(object, "least", files->count ? files->least : NAN, -1);
	json_add_real(object, "mean",
		      !files->count ? NAN
		      : compared    ? series->runs.mean
				    : files->mean,
		      -1);
	json_add_real(object, "most", files->count ? files->most : NAN, -1);
	json_add_text(object, "least_file", series->least_file);
	json_add_text(object, "most_file", series->most_file);
	if (series->durations.len)
		json_add_landmarks(object, &series->durations);
}

static void add_row(json *object, const struct saved_row *row, bool compared)
{
	static const char *const kinds[] = {
		[SAVED_EVENT] = "event", [SAVED_METRIC] = "metric", [SAVED_REGION] = "region"};
	const struct saved_key *key = &row->key;

	json_add_text(object, "kind", kinds[key->kind]);
	json_add_text(object, "name", key->name);
	json_add_text(object, "unit", key->unit);
	if (*key->region)
		json_add_text(object, "region", key->region);
	if (*key->place)
		json_add_text(object, "where", key->place);
	add_series(object, row, SAVED_AFTER, compared);
	if (compared)
		add_series(json_add_object(object, "before"), row, SAVED_BEFORE, true);
	if (row->judged) {
		json_add_real(object, "change", change_amount(&row->change), -1);
		change_add_json(&row->change, object);
	}
}

void saved_print_json(const struct saved *saved, FILE *out)
{
	const bool compared = saved->files[SAVED_BEFORE];
	scoped(json_freep) json *root = json_document();

	json_add_uint(root, "files", saved->files[SAVED_AFTER]);
	if (compared)
		json_add_uint(json_add_object(root, "before"), "files", saved->files[SAVED_BEFORE]);

	json *warnings = json_add_array(root, "warnings");
	json *rows = json_add_array(root, "rows");

	vec_each(warning, &saved->warnings.keys)
		json_add_text(warnings, NULL, warning->bytes);
	vec_each(row, saved)
		add_row(json_add_object(rows, NULL), row, compared);
	json_print(root, out);
}
