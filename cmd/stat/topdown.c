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
		table_cell(table, "%s%s%s", bar, row->threshold > 0 ? " high" : "",
			   row->metric->assumption ? " (latency assumed)" : "");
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

/* Gives the description unless that was given before. */
static void describe(const struct row *row, struct intern *described, FILE *out)
{
	const struct metric_definition *definition = row->metric->definition;
	const char *text = *definition->brief ? definition->brief : definition->description;
	const size_t known = described->keys.len;
	scoped(freep) char *flowing = xstrdup(text);

	for (char *at = flowing; (at = strchr(at, '\n'));)
		*at = ' ';
	if (*text && intern_add_text(described, row->name) == known)
		terminal_paragraph(out, " ", "%s%s", flowing, text_ends_with(text, ".") ? "" : ".");
	if (row->metric->assumption)
		terminal_paragraph(out, " ", "That share assumes %s.", row->metric->assumption);
}

/* Why the path goes no further. `lead` says what is therefore not named. */
static void explain_stop(const struct topdown_verdict *verdict, const char *lead, FILE *out)
{
	const struct metric_definition *cause =
		verdict->cause ? verdict->cause->metric->definition : NULL;

	switch (verdict->stop) {
	case TOPDOWN_DEEPEST:
		if (cause && verdict->cause->has_parts)
			terminal_paragraph(out, " ", "--td-level %u breaks it down.",
					   cause->level + 1);
		break;
	case TOPDOWN_NO_TOTAL:
		terminal_paragraph(out, " ", "There are no shares, since %s %s.",
				   verdict->top->name,
				   count_has_value(verdict->top->status) ? "counted as 0"
									 : "was not measured");
		break;
	case TOPDOWN_EMPTY:
		terminal_paragraph(out, " ", "%s: all counted as 0.", lead);
		break;
	case TOPDOWN_UNMEASURED:
		terminal_paragraph(out, " ", "%s: %.1f%% of the whole was not measured.", lead,
				   100 * verdict->unmeasured);
		break;
	case TOPDOWN_CLOSE:
		terminal_paragraph(out, " ", "%s: %s and %s are too close to tell apart.", lead,
				   verdict->pair[0]->name, verdict->pair[1]->name);
		break;
	}
}

static void explain(const struct topdown_verdict *verdict, struct intern *described, FILE *out)
{
	const struct row *top = verdict->top;
	const char *kind = top->metric->instance;
	scoped(freep) char *where =
		xasprintf("%s%s%s%s", top->aggregate->name ? " on " : "",
			  top->aggregate->name ?: "", top->cgroup ? " in " : "", top->cgroup ?: "");
	scoped(freep) char *no_cause = xasprintf("No cause%s%s%s can be called the largest",
						 kind ? " for " : "", kind ?: "", where);

	fputc('\n', out);
	if (verdict->cause) {
		terminal_paragraph(out, " ", "Largest%s: %s, at %.1f%%.", where,
				   verdict->cause->name, 100 * verdict->fraction);
		describe(verdict->cause, described, out);
	}
	explain_stop(verdict,
		     verdict->cause ? "None of its parts can be called the largest" : no_cause,
		     out);
}

void topdown_print(const struct report *report, FILE *out)
{
	scoped(topdown_rows_free) struct topdown_rows tree = topdown_arrange(report->rows);
	scoped(table_freep) struct table *table =
		stat_table_new(report, "share", "  where the cycles go");
	scoped(intern_free) struct intern described = {0};

	if (report->totals && tree.len && tree.len < report->rows->len)
		fputc('\n', out);
	vec_each(entry, &tree)
		add_row(table, report, entry);
	table_print(table, out, STAT_INDENT);
	for (size_t i = 0; report->totals && i < tree.verdicts.len; i++)
		explain(&tree.verdicts.at[i], &described, out);
}
