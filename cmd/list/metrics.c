/* list --metrics: the metrics that a request picks, and their groups. */
#include "base/text.h"
#include "cmd/list/show.h"
#include "render/json.h"
#include "render/table.h"

enum {
	INDENT = 2
};

struct metric_listing {
	const struct survey *survey;
	struct indexes picked;
};

static bool globs_pick(const struct strings *globs, const char *name)
{
	vec_each(glob, globs)
		if (text_glob(*glob, name) || strcasestr(name, *glob))
			return true;
	return false;
}

static bool is_picked(const struct survey *survey, const struct listing_request *request,
		      size_t index)
{
	const struct metric_definition *definition = survey->metrics.at[index].definition;
	const char *const texts[] = {definition->name, definition->brief, definition->description};
	bool named = !request->globs.len || globs_pick(&request->globs, definition->name);

	vec_each(group, &survey->groups)
		vec_each(glob, &request->globs)
			named |= text_glob(*glob, group->name) &&
				 indexes_have(&group->members, index);
	return named && listing_has_words(request, texts, ARRAY_LEN(texts));
}

static struct strings groups_of(const struct survey *survey, size_t index)
{
	struct strings names = {0};

	vec_each(group, &survey->groups)
		if (indexes_have(&group->members, index))
			strings_add(&names, "%s", group->name);
	return names;
}

/* The members that can be measured, or none unless the listing has one of those. */
static struct strings members_of(const struct metric_listing *listing,
				 const struct survey_group *group)
{
	struct strings names = {0};
	bool picked = false;

	vec_each(member, &group->members) {
		const struct metric *metric = &listing->survey->metrics.at[*member];

		if (metric->reason)
			continue;
		strings_add(&names, "%s", metric->label);
		picked |= indexes_have(&listing->picked, *member);
	}
	if (!picked)
		strings_free(&names);
	return names;
}

static void add_if_given(json *object, const char *key, const char *text)
{
	if (text && *text)
		json_add_text(object, key, text);
}

static void print_json(const struct metric_listing *listing, const struct strings *warnings,
		       FILE *out)
{
	scoped(json_freep) json *document = json_document();
	json *metrics = json_add_array(document, "metrics");
	json *groups = json_add_array(document, "groups");

	vec_each(index, &listing->picked) {
		const struct metric *metric = &listing->survey->metrics.at[*index];
		scoped(strings_free) struct strings names = groups_of(listing->survey, *index);
		json *object = json_add_object(metrics, NULL);

		json_add_text(object, "name", metric->definition->name);
		add_if_given(object, "instance", metric->instance);
		json_add_strings(object, "groups", &names);
		json_add_text(object, "formula", metric->definition->formula);
		json_add_real(object, "scale", metric->scale, -1);
		json_add_text(object, "unit", metric->unit);
		add_if_given(object, "threshold", metric->definition->threshold);
		add_if_given(object, "description", metric->definition->brief);
		add_if_given(object, "long_description", metric->definition->description);
		add_if_given(object, "assumes", metric->assumption);
		add_if_given(object, "reason", metric->reason);
	}
	vec_each(group, &listing->survey->groups) {
		scoped(strings_free) struct strings names = members_of(listing, group);
		json *object = names.len ? json_add_object(groups, NULL) : NULL;

		if (!object)
			continue;
		json_add_text(object, "name", group->name);
		add_if_given(object, "description", group->description);
		json_add_strings(object, "metrics", &names);
	}
	json_add_strings(document, "warnings", warnings);
	json_print(document, out);
}

static void print_names(const struct metric_listing *listing, FILE *out)
{
	const char *last = "";

	vec_each(index, &listing->picked) {
		const struct metric *metric = &listing->survey->metrics.at[*index];

		if (!metric->reason && !text_equal(last, metric->definition->name))
			terminal_line(out, STYLE_PLAIN, "%s", last = metric->definition->name);
	}
}

static void print_groups(const struct metric_listing *listing, FILE *out)
{
	scoped(table_freep) struct table *table = table_new();

	table_column(table, "GROUP", 0);
	table_column(table, "METRICS", COLUMN_RIGHT);
	table_column(table, "DESCRIPTION", COLUMN_WRAP | COLUMN_OPTIONAL);
	vec_each(group, &listing->survey->groups) {
		scoped(strings_free) struct strings names = members_of(listing, group);

		if (!names.len)
			continue;
		table_row(table);
		table_cell(table, "%s", group->name);
		table_cell(table, "%zu", names.len);
		table_cell(table, "%s", group->description ?: "");
	}
	table_print(table, out, INDENT);
}

static void print_detail(const char *lead, const char *text, FILE *out)
{
	scoped(freep) char *flowing = xstrdup(text ?: "");

	for (char *at = flowing; (at = strchr(at, '\n'));)
		*at = ' ';
	if (*flowing)
		terminal_paragraph(out, lead, "%s", flowing);
}

static void print_metric(const struct survey *survey, size_t index, bool verbose, FILE *out)
{
	const struct metric *metric = &survey->metrics.at[index];
	const struct metric_definition *definition = metric->definition;
	scoped(strings_free) struct strings names = groups_of(survey, index);
	scoped(freep) char *groups = strings_join(&names, ", ");
	const bool long_form = *definition->description && (verbose || !*definition->brief);

	terminal_line(out, STYLE_BOLD, "%s%s%s%s", metric->label, *metric->unit ? " (" : "",
		      metric->unit, *metric->unit ? ")" : "");
	print_detail("    ", long_form ? definition->description : definition->brief, out);
	print_detail("    groups: ", groups, out);
	if (verbose) {
		scoped(freep) char *scaled =
			xasprintf("%g x (%s)", metric->scale, definition->formula);

		print_detail("    formula: ", metric->scale == 1 ? definition->formula : scaled,
			     out);
		print_detail("    high if: ", definition->threshold, out);
	}
	print_detail("    assumes: ", metric->assumption, out);
	print_detail("    cannot be measured: ", metric->reason, out);
}

static void print_text(const struct metric_listing *listing, bool picks, bool verbose, FILE *out)
{
	const struct metrics *metrics = &listing->survey->metrics;
	size_t shown = 0;

	vec_each(index, &listing->picked) {
		if (metrics->at[*index].reason && !picks)
			continue;
		print_metric(listing->survey, *index, verbose, out);
		shown++;
	}
	if (shown && !picks) {
		fputc('\n', out);
		print_groups(listing, out);
		fputc('\n', out);
	}
	if (shown < listing->picked.len)
		terminal_paragraph(
			out, "note: ",
			"%zu %smetrics cannot be measured here; give the glob '*' to see "
			"them, each with the cause",
			listing->picked.len - shown, shown ? "more " : "");
}

size_t show_metrics(const struct survey *survey, const struct listing_request *request,
		    struct list_style style, const struct strings *warnings, FILE *out)
{
	struct metric_listing listing = {.survey = survey};

	for (size_t i = 0; i < survey->metrics.len; i++)
		if (is_picked(survey, request, i))
			vec_push(&listing.picked, i);
	if (style.json)
		print_json(&listing, warnings, out);
	else if (request->names_only)
		print_names(&listing, out);
	else
		print_text(&listing, request->globs.len || request->words.len, style.verbose, out);

	const size_t count = listing.picked.len;

	vec_free(&listing.picked);
	return count;
}
