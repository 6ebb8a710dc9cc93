/* The top-down tree for people, and the answer that it gives. */
#include "result/topdown.h"

#include "base/text.h"
#include "cmd/stat/table.h"
#include "render/profile_words.h"

#include <math.h>

enum {
	BAR_WIDTH = 10
};

static bool is_total(const struct topdown_row *entry)
{
	return entry->row->metric->definition->level == 0;
}

/* POWER's parts are cycles per instruction, which is worth seeing beside their share. */
static void add_bar(struct table *table, const struct topdown_row *entry)
{
	const bool draw = words_can_draw();
	const struct row *row = entry->row;
	char bar[BAR_WIDTH * sizeof("█")] = "";
	char *end = bar;

	if (isnan(entry->fraction))
		return;
	for (int i = 0; i < BAR_WIDTH; i++) {
		const double filled = entry->fraction * BAR_WIDTH - i;

		if (draw)
			end = stpcpy(end, filled >= 0.75 ? "█" : filled >= 0.25 ? "▌" : "·");
		else
			end = stpcpy(end, filled >= 0.5 ? "#" : ".");
	}
	if (*row->unit)
		table_cell(table, "%s%s", bar, row->threshold > 0 ? " high" : "");
	else
		table_cell(table, "%s %.3f", bar, row->value);
	table_style(table, row->threshold > 0 ? STYLE_RED : STYLE_PLAIN);
}

static void add_row(struct table *table, const struct report *report,
		    const struct topdown_row *entry)
{
	const bool marked = entry->on_path && !is_total(entry);

	stat_table_begin_row(table, report, entry->row);
	if (isnan(entry->fraction))
		table_cell(table, "%6s", "-");
	else
		table_cell(table, "%5.1f%%", 100 * entry->fraction);
	table_cell(table, "%*s%s %s", 2 * (int)entry->depth, "", marked ? ">" : " ",
		   entry->row->name);
	table_style(table, marked ? STYLE_BOLD : STYLE_PLAIN);
	stat_table_add_certainty(table, report, entry->row);
	add_bar(table, entry);
}

static bool has_children(const struct metrics *metrics, const struct metric_definition *parent)
{
	vec_each(definition, &metrics->library)
		if (definition->parent == parent)
			return true;
	return false;
}

/* Names the end of one tree's path, and gives its description unless that was given before. */
static void explain(const struct report *report, const struct topdown_row *cause,
		    struct intern *explained, FILE *out)
{
	const struct row *row = cause->row;
	const struct metric_definition *definition = row->metric->definition;
	const char *text = *definition->brief ? definition->brief : definition->description;
	const size_t known = explained->keys.len;
	scoped(freep) char *where =
		xasprintf("%s%s%s%s", row->aggregate->name ? " on " : "",
			  row->aggregate->name ?: "", row->cgroup ? " in " : "", row->cgroup ?: "");
	scoped(freep) char *flowing = xstrdup(text);

	fputc('\n', out);
	terminal_paragraph(out, " ", "Largest%s: %s, at %.1f%%.", where, row->name,
			   100 * cause->fraction);
	if (intern_add_text(explained, row->name) < known)
		return;
	for (char *at = flowing; (at = strchr(at, '\n'));)
		*at = ' ';
	if (*text)
		terminal_paragraph(out, " ", "%s%s", flowing, text_ends_with(text, ".") ? "" : ".");
	if (has_children(&report->totals->plan->events.metrics, definition))
		terminal_paragraph(out, " ", "--td-level %u breaks it down.",
				   definition->level + 1);
}

void topdown_print(const struct report *report, FILE *out)
{
	scoped(topdown_rows_free) struct topdown_rows tree = topdown_arrange(report->rows);
	scoped(table_freep) struct table *table =
		stat_table_new(report, "share", "  where the cycles go");
	scoped(intern_free) struct intern explained = {0};
	const struct topdown_row *cause = NULL;

	if (report->totals && tree.len && tree.len < report->rows->len)
		fputc('\n', out);
	vec_each(entry, &tree)
		add_row(table, report, entry);
	table_print(table, out, STAT_INDENT);
	for (size_t i = 0; report->totals && i < tree.len; i++) {
		if (tree.at[i].starts_tree)
			cause = NULL;
		if (is_total(&tree.at[i]) && tree.at[i].row->value == 0)
			terminal_paragraph(out, " ", "There are no shares, since %s counted as 0.",
					   tree.at[i].row->name);
		if (tree.at[i].on_path && !is_total(&tree.at[i]) && !isnan(tree.at[i].fraction))
			cause = &tree.at[i];
		if (cause && (i + 1 == tree.len || tree.at[i + 1].starts_tree))
			explain(report, cause, &explained, out);
	}
}
