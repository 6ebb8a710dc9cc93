/* The top-down tree for people, and the answer that it gives. */
#include "render/topdown_words.h"

#include "base/text.h"
#include "cmd/command.h"
#include "cmd/stat/table.h"
#include "render/profile_words.h"

#include <math.h>

enum {
	BAR_WIDTH = 10
};

/* POWER's parts are cycles per instruction, which is worth seeing beside their share. */
static void add_bar(struct table *table, const struct topdown_part *entry)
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
		    const struct topdown_tree *tree, const struct topdown_part *entry)
{
	const bool marked = entry->level && topdown_on_path(tree, &tree->verdict, entry);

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

static void explain_verdict(const struct topdown_tree *tree, const struct topdown_verdict *verdict,
			    const struct topdown_wording *wording)
{
	topdown_explain(tree, verdict, wording);
	if (verdict->stop == TOPDOWN_DEEPEST && verdict->cause && verdict->cause->has_parts)
		terminal_paragraph(wording->out, " ", "--td-level %u breaks it down.",
				   verdict->cause->level + 1);
}

static void explain(const struct topdown_tree *tree, struct intern *described, FILE *out)
{
	const struct row *top = tree->at[0].row;
	const char *instance = top->metric->instance;
	scoped(freep) char *kind = xasprintf("%s%s", instance ? " for " : "", instance ?: "");
	scoped(freep) char *where =
		xasprintf("%s%s%s%s", top->aggregate->name ? " on " : "",
			  top->aggregate->name ?: "", top->cgroup ? " in " : "", top->cgroup ?: "");
	const struct topdown_wording wording = {" ", kind, where, described, out};

	fputc('\n', out);
	explain_verdict(tree, &tree->verdict, &wording);
	if (!tree->useful || tree->verdict.stop == TOPDOWN_UNMEASURED)
		return;
	topdown_explain_useful(tree->useful, &wording);
	explain_verdict(tree, &tree->loss, &wording);
}

static void print_trees(const struct report *report, const struct topdown_trees *trees, FILE *out)
{
	scoped(table_freep) struct table *table =
		stat_table_new(report, "share", "  where the cycles go");

	vec_each(tree, trees) {
		vec_each(part, tree)
			add_row(table, report, tree, part);
	}
	table_print(table, out, STAT_INDENT);
}

void topdown_print_tree(const struct report *report, FILE *out)
{
	scoped(topdown_trees_free) struct topdown_trees trees = topdown_of_rows(report->rows);

	print_trees(report, &trees, out);
}

void topdown_print(const struct report *report, FILE *out)
{
	scoped(topdown_trees_free) struct topdown_trees trees = topdown_of_rows(report->rows);
	scoped(intern_free) struct intern described = {0};
	size_t count = 0;

	vec_each(tree, &trees)
		count += tree->len;
	if (report->totals && count && count < report->rows->len)
		fputc('\n', out);
	print_trees(report, &trees, out);
	for (size_t i = 0; report->totals && i < trees.len; i++)
		explain(&trees.at[i], &described, out);
}

/* The same target, as words for a shell. The caller frees it. */
static char *spell_target(const struct count_request *request)
{
	const struct target_request *target = &request->target;
	scoped(strings_free) struct strings words = {0};
	scoped(freep) char *cpus = target->has_cpus ? cpuset_format(&target->cpus) : NULL;

	if (command_typed_tables()) {
		strings_add(&words, "--tables");
		vec_push(&words, text_shell_word(command_typed_tables()));
	}
	if (request->all_user)
		strings_add(&words, "--all-user");
	if (cpus || target->all_cpus)
		strings_add(&words, "%s%s", cpus ? "-C " : "-a", cpus ?: "");
	vec_each(task, &target->tasks)
		strings_add(&words, "-%c %d", task->whole_process ? 'p' : 't', task->id);
	if (target->descendants)
		strings_add(&words, "--descendants");
	/* record takes only one. */
	if (target->cgroups.len && *target->cgroups.at[0]) {
		strings_add(&words, "-G");
		vec_push(&words, text_shell_word(target->cgroups.at[0]));
	}
	if (target->command && *target->command[0] == '-')
		strings_add(&words, "--");
	for (char **word = target->command; word && *word; word++)
		vec_push(&words, text_shell_word(*word));
	return strings_join(&words, " ");
}

void topdown_print_advice(const struct report *report, FILE *out)
{
	scoped(topdown_trees_free) struct topdown_trees trees = topdown_of_rows(report->rows);
	const struct topdown_verdict *loss = NULL;

	vec_each(tree, &trees)
		if ((!loss || !loss->cause) && (tree->loss.cause || tree->loss.pair[0]))
			loss = &tree->loss;
	if (!loss)
		return;

	const struct topdown_part *cause = loss->cause;
	scoped(freep) char *target = spell_target(&report->options->request);
	scoped(freep) char *precise = cause ? topdown_precise_options(cause) : NULL;

	terminal_paragraph(out, " ",
			   "To find the code behind %s:", cause ? cause->name : "each share");
	if (cause && cause->level > 1)
		terminal_line(out, STYLE_PLAIN, "   pmutool record --td-level %u %s", cause->level,
			      target);
	else
		terminal_line(out, STYLE_PLAIN, "   pmutool record --topdown %s", target);
	if (!precise)
		return;
	terminal_paragraph(out, " ", "Or, by the event that the vendor names for it:");
	terminal_line(out, STYLE_PLAIN, "   pmutool record %s %s", precise, target);
}
