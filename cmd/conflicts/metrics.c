/* What a plan means for its metrics, shown to people. */
#include "base/text.h"
#include "cmd/conflicts/grid.h"
#include "render/table.h"

enum {
	INDENT = 2
};

/* Names all the metrics that have the same reason as the one at `first`. */
static void print_left_out(const struct metrics *metrics, const struct metric_plans *plans,
			   size_t first, FILE *out)
{
	const char *reason = plans->at[first].reason;
	scoped(strings_free) struct strings names = {0};

	for (size_t i = 0; i < plans->len; i++) {
		if (!plans->at[i].reason || !text_equal(plans->at[i].reason, reason))
			continue;
		if (i < first)
			return;
		strings_add(&names, "%s", metrics->at[i].label);
	}

	scoped(freep) char *joined = strings_join(&names, ", ");

	terminal_paragraph(out, "  note: ", "%s will not count: %s", joined, reason);
}

void grid_print_metrics(const struct metrics *metrics, const struct metric_plans *plans, FILE *out)
{
	scoped(table_freep) struct table *table = table_new();
	size_t whole = 0, split = 0;

	table_column(table, "Pieces", COLUMN_RIGHT);
	table_column(table, "Split metric", 0);
	for (size_t i = 0; i < plans->len; i++) {
		if (plans->at[i].reason)
			continue;
		if (plans->at[i].pieces == 1) {
			whole++;
			continue;
		}
		split++;
		table_row(table);
		table_cell(table, "%zu", plans->at[i].pieces);
		table_cell(table, "%s", metrics->at[i].label);
	}
	terminal_line(out, STYLE_BOLD, "%zu metric%s: %zu whole, %zu split, %zu left out",
		      plans->len, text_plural(plans->len), whole, split,
		      plans->len - whole - split);
	if (split)
		fputc('\n', out);
	table_print(table, out, INDENT);
	for (size_t i = 0; i < plans->len; i++)
		if (plans->at[i].reason)
			print_left_out(metrics, plans, i, out);
}
