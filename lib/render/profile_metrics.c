/* The metrics of a whole profile, and the answer that its top-down tree gives. */
#include "render/profile_words.h"

#include "base/text.h"
#include "query/cause.h"
#include "render/metric_words.h"
#include "render/profile_keys.h"
#include "render/topdown_words.h"

#include <math.h>

enum {
	MOST_OWNERS = 5,
	LEAST_OWNED = 3, /* percent */
	MOST_NAMED = 6,
};

static void print_owners(const struct extra_columns *columns, enum breakdown_by by, bool inlined,
			 FILE *out)
{
	const struct query *query = columns->query;
	const struct extra_span span = extra_span_fit(columns, 0, columns->len, 0, out);
	scoped(breakdown_free) struct breakdown rows = breakdown_make(query, by, inlined);
	scoped(table_freep) struct table *table = table_new();
	struct breakdown_row owners[MOST_OWNERS];
	size_t count = 0;

	breakdown_rank(query, columns->at[0].metric, &rows);
	vec_each(row, &rows)
		if (count < MOST_OWNERS && (by != BY_LINE || row->key.line) &&
		    cause_percent(row->cause, columns->all_caused) >= LEAST_OWNED)
			owners[count++] = *row;
	extra_span_add_titles(span, table);

	const struct key_columns keys = key_columns_add(query->profile, &(struct sort_keys){{by}},
							owners, count, span.width, false, table);

	for (size_t i = 0; i < count; i++) {
		table_row(table);
		extra_span_add_cells(span, breakdown_sums(query, &owners[i], false, false),
				     (struct sample_sums){0}, table);
		key_columns_fill(&keys, &owners[i], table, out);
	}
	fputs(count ? "\n" : "", out);
	table_print(table, out, 0);
}

static void print_where(const struct query *query, const struct topdown_part *part, bool inlined,
			FILE *out)
{
	scoped(extra_columns_free) struct extra_columns columns =
		extra_columns_of_cause(query, part->metric);

	print_owners(&columns, BY_FUNCTION, inlined, out);
	print_owners(&columns, BY_LINE, inlined, out);
}

static bool has_level(const struct query *query, unsigned int level)
{
	vec_each(metric, &query->info.metrics)
		if (metric->is_node && metric->level <= level && metric->missing)
			return false;
	return true;
}

static void print_next(const struct query *query, const struct topdown_verdict *verdict, FILE *out)
{
	const struct topdown_part *cause = verdict->cause;
	scoped(freep) char *precise = cause ? topdown_precise_options(cause) : NULL;
	scoped(freep) char *word = cause ? text_shell_word(cause->name) : NULL;
	scoped(strings_free) struct strings steps = {0};

	if (verdict->stop == TOPDOWN_CLOSE)
		strings_add(&steps, "a longer run or a higher -F may tell %s and %s apart",
			    verdict->pair[0]->name, verdict->pair[1]->name);
	if (cause && cause->has_parts && verdict->stop == TOPDOWN_DEEPEST)
		strings_add(&steps, "'pmutool %s --td-level %u' breaks it down",
			    has_level(query, cause->level + 1) ? "report" : "record",
			    cause->level + 1);
	if (precise)
		strings_add(&steps, "'pmutool record %s' samples it at its source", precise);
	if (word)
		strings_add(&steps, "'pmutool report -e %s' ranks every row by it", word);
	fputs(steps.len ? "\n" : "", out);
	vec_each(step, &steps)
		terminal_paragraph(out, step == steps.at ? "Next: " : "      ", "%s", *step);
}

bool profile_print_answer(const struct query *query, bool inlined, FILE *out)
{
	scoped(topdown_trees_free) struct topdown_trees trees = topdown_of_profile(query);
	scoped(intern_free) struct intern described = {0};

	vec_each(tree, &trees) {
		const struct topdown_verdict *loss = &tree->loss;
		const char *pmu = trees.len > 1 ? tree->at[0].metric->stored->pmu : NULL;
		scoped(freep) char *kind = xasprintf("%s%s", pmu ? " for " : "", pmu ?: "");
		const struct topdown_wording wording = {"", kind, "", &described, out};

		fputc('\n', out);
		topdown_explain(tree, loss, &wording);
		if (tree->useful)
			topdown_explain_useful(tree->useful, &wording);
		if (loss->cause)
			print_where(query, loss->cause, inlined, out);
		for (size_t i = 0; !loss->cause && loss->stop == TOPDOWN_CLOSE && i < 2; i++)
			print_where(query, loss->pair[i], inlined, out);
		print_next(query, loss, out);
	}
	return trees.len;
}

static void add_metric(const struct query *query, const struct query_metric *metric,
		       const struct topdown_part *part, bool marked, struct table *table)
{
	const struct estimate now = estimate_metric(metric, sums_of_all(query));
	const struct estimate before = estimate_metric(metric, sums_of_all(query->base ?: query));
	scoped(freep) char *old = metric_words(metric, before, WORDS_FULL);
	scoped(freep) char *new = metric_words(metric, now, WORDS_FULL);
	const bool high = !isnan(now.value) && estimate_is_high(metric, sums_of_all(query));

	table_row(table);
	table_cell(table, "%s", query->base ? old : "");
	table_cell(table, "%s", new);
	table_cell(table, "%s", estimates_differ(before, now) ? "*" : "");
	table_cell(table, "%*s%s%s", part ? 2 * (int)part->depth : 0, "",
		   marked ? "> "
		   : part ? "  "
			  : "",
		   metric->stored->name);
	table_style(table, marked ? STYLE_BOLD : STYLE_PLAIN);
	/* POWER's parts are cycles per instruction, which says more as a share. */
	if (part && !metric->stored->unit && !isnan(part->fraction))
		table_cell(table, "%5.1f%%", 100 * part->fraction);
	else
		table_cell(table, "%s", metric_words_unit(metric));
	table_cell(table, "%s", high ? "high" : "");
	table_style(table, STYLE_RED);
}

/* The first few. The caller frees it. */
static char *name_some(const struct strings *names)
{
	const struct strings some = {names->at, names->len > MOST_NAMED ? MOST_NAMED : names->len,
				     0};
	scoped(freep) char *list = strings_join(&some, ", ");

	return some.len < names->len ? xasprintf("%s and %zu more", list, names->len - some.len)
				     : take(list);
}

static void explain_reasons(const struct query *query, FILE *out)
{
	scoped(intern_free) struct intern reasons = {0};

	vec_each(metric, &query->metrics)
		if (metric->reason)
			intern_add_text(&reasons, metric->reason);
	vec_each(reason, &reasons.keys) {
		scoped(strings_free) struct strings names = {0};

		vec_each(metric, &query->metrics)
			if (metric->reason && text_equal(metric->reason, reason->bytes))
				strings_add(&names, "%s", metric->stored->name);

		scoped(freep) char *list = name_some(&names);

		terminal_paragraph(out, "Note: ", "no figure for %s: %s", list,
				   (const char *)reason->bytes);
	}
}

static void explain_ranking(const struct query *query, FILE *out)
{
	const struct query_metric *metric = query->ranking;
	scoped(strings_free) struct strings names = {0};

	vec_each(column, &metric->base.operands)
		strings_add(&names, "%s", profile_column_name(query->profile, *column));
	if (formula_uses_seconds(&metric->base))
		strings_add(&names, "CPU time");

	scoped(freep) char *list = name_some(&names);

	terminal_paragraph(
		out, "Note: ", "rows are ranked by %s of %s they own%s%s%s",
		query->base ? "the change in how much" : "how much", metric->stored->name,
		names.len ? ", which is their figure times their " : "", list,
		cause_is_benefit(metric)
			? ". More of it is better, so the first rows do the most work, and "
			  "need not be at fault"
			: "");
}

void profile_print_metrics(const struct query *query, FILE *out)
{
	scoped(topdown_trees_free) struct topdown_trees trees = topdown_of_profile(query);
	scoped(table_freep) struct table *table = table_new();

	if (!query->metrics.len)
		return;
	table_column(table, "Before", COLUMN_RIGHT | COLUMN_OPTIONAL);
	table_column(table, query->base ? "After" : "Overall", COLUMN_RIGHT);
	table_column(table, "", COLUMN_OPTIONAL);
	table_column(table, "Metric", COLUMN_CUT);
	table_column(table, "", COLUMN_OPTIONAL | COLUMN_CUT);
	table_column(table, "", COLUMN_OPTIONAL);
	vec_each(tree, &trees) {
		vec_each(part, tree)
			add_metric(query, part->metric, part,
				   part->level && topdown_on_path(tree, &tree->loss, part), table);
	}
	vec_each(metric, &query->metrics)
		if (!metric->stored->in_tree)
			add_metric(query, metric, NULL, false, table);
	fputc('\n', out);
	table_print(table, out, 0);
	explain_reasons(query, out);
	if (query->base)
		terminal_paragraph(out, "Note: ",
				   "* marks a metric whose 95%% intervals do not meet; they allow "
				   "for sampling, but not for the noise between runs");
	if (query->ranking)
		explain_ranking(query, out);
}

static void explain_method(const struct query *query, enum event_method method, const char *words,
			   FILE *out)
{
	scoped(strings_free) struct strings names = {0};

	for (size_t i = 0; i < query->profile->column_count; i++) {
		const struct column_measure *event = &query->measures.at[i];

		if (event->is_event && event->method == method &&
		    (method != METHOD_OVERFLOW || column_is_estimated(event)))
			strings_add(&names, "%.80s", profile_column_name(query->profile, i));
	}

	scoped(freep) char *list = name_some(&names);

	if (names.len > 3 && method == METHOD_OVERFLOW)
		terminal_paragraph(out, "Method    ", "%zu events %s", names.len, words);
	else if (names.len)
		terminal_paragraph(out, "Method    ", "%s: %s", list, words);
}

void profile_print_methods(const struct query *query, FILE *out)
{
	explain_method(query, METHOD_OVERFLOW, "took turns, so the counts are estimates (~)", out);
	explain_method(query, METHOD_WINDOWS,
		       "estimated (~) from short windows, which give no figure for lines", out);
	/* Another tool's further columns may be anything. */
	if (query->info.backend)
		explain_method(query, METHOD_READ,
			       "read at another event's samples, so right only for code that runs "
			       "longer than a period, and given with no interval",
			       out);
}
