#include "render/profile_table.h"

#include "query/comparison.h"
#include "render/change_words.h"
#include "render/profile_keys.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

enum {
	BAR_WIDTH = 8,
	FIGURE_WIDTH = 8, /* a percentage and its gap */
	MARGIN_WIDTH = 7, /* "+-1.5" and its gap */
	AMOUNT_WIDTH = 9, /* "1.25 ms" and its gap */
	MODULE_WIDTH = 16,
	NAME_WIDTH = 24, /* what the metrics leave to a row's name */
};

/* Solid for a row's own weight, in eighths of a column, and shaded for what it calls. */
static void add_bar(struct table *table, uint64_t own, uint64_t all, uint64_t whole)
{
	static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
	const bool draw = words_can_draw();
	const long self = lround(percent_of(own, whole) * BAR_WIDTH * 8 / 100);
	const long total = lround(percent_of(all, whole) * BAR_WIDTH / 100);
	char bar[BAR_WIDTH * sizeof("█")] = "";
	char *end = bar;

	for (long column = 0; column < BAR_WIDTH; column++) {
		const long filled = self - 8 * column;

		if (filled >= (draw ? 8 : 4))
			end = stpcpy(end, draw ? "█" : "#");
		else if (draw && filled > 0 && column + 1 >= total)
			end = stpcpy(end, eighths[filled]);
		else if (column < total)
			end = stpcpy(end, !draw ? "-" : filled >= 4 ? "█" : "░");
	}
	table_cell(table, "%s", bar);
	table_style(table, self >= 2 * BAR_WIDTH ? STYLE_RED : STYLE_YELLOW);
}

static void add_change(const struct text_report *report, struct table *table, uint64_t before,
		       uint64_t after)
{
	const double change = query_change(report->query, before, after);

	table_take(table, words_change(report->query, before, after));
	table_style(table, change > 0 ? STYLE_RED : change < 0 ? STYLE_GREEN : STYLE_DIM);
}

static void add_noise(const struct text_report *report, struct table *table,
		      const struct breakdown_row *row)
{
	const struct query *query = report->query;
	const struct change change = comparison_of_row(query, &report->summary, row);

	table_style(table, change_style(&change));
	table_cell(table, "%s", change_is_beyond_noise(&change) ? "*" : "");
	if (!row->now.self.weight && !row->base.self.weight) {
		table_cell(table, "%s", "");
		return;
	}
	table_take(table, words_amount(query->profile, query->weight,
				       (uint64_t)fmin(ceil(change.margin), 9e18)));
	table_style(table, STYLE_DIM);
}

static void add_margin(const struct text_report *report, struct table *table,
		       const struct breakdown_row *row)
{
	const double margin =
		estimate_margin(estimate_share(breakdown_sums(report->query, row, false, false)));

	if (isnan(margin) || !row->now.self.weight)
		table_cell(table, "%s", "");
	else
		table_cell(table, "%s%.1f", words_plus_minus(), fmax(margin, 0.1));
	table_style(table, STYLE_DIM);
}

/* Gives about how wide they are. */
static size_t add_figure_columns(const struct text_report *report, struct table *table)
{
	const struct query *query = report->query;

	if (query->base) {
		table_column(table, "Before", COLUMN_RIGHT);
		table_column(table, "After", COLUMN_RIGHT);
		table_column(table, "Self", COLUMN_RIGHT);
		if (comparison_knows_noise(query)) {
			table_column(table, "", COLUMN_OPTIONAL);
			table_column(table, "Noise", COLUMN_RIGHT);
		}
		if (report->with_totals)
			table_column(table, "Total", COLUMN_RIGHT);
		return (report->with_totals ? 4U : 3U) * (FIGURE_WIDTH + 1) +
		       (comparison_knows_noise(query) ? FIGURE_WIDTH + 4U : 0);
	}
	if (report->heaviest_parted) {
		table_column(table, "Own work", COLUMN_RIGHT);
		table_column(table, "In MPI", COLUMN_RIGHT);
		table_column(table, "Unsure", COLUMN_RIGHT);
	} else {
		table_column(table, "Self", COLUMN_RIGHT);
	}
	if (report->with_margin)
		table_column(table, "", COLUMN_OPTIONAL);
	if (report->with_bar)
		table_column(table, "", 0);
	if (report->with_totals)
		table_column(table, "Total", COLUMN_RIGHT);
	if (report->style->with_samples)
		table_column(table, "Samples", COLUMN_RIGHT);
	return (report->style->with_samples ? AMOUNT_WIDTH : 0U) +
	       (report->heaviest_parted ? MPI_PARTS * AMOUNT_WIDTH + 1U : FIGURE_WIDTH) +
	       (report->with_margin ? MARGIN_WIDTH : 0U) +
	       (report->with_totals ? FIGURE_WIDTH : 0U) + (report->with_bar ? BAR_WIDTH + 2U : 0);
}

static void add_figures(const struct text_report *report, struct table *table,
			const struct breakdown_row *row)
{
	const struct query *query = report->query;
	const uint64_t whole = report->summary.now.self.weight;

	if (query->base) {
		words_percent_cell(table, row->base.self.weight, report->summary.base.self.weight);
		words_percent_cell(table, row->now.self.weight, whole);
		add_change(report, table, row->base.self.weight, row->now.self.weight);
		if (comparison_knows_noise(query))
			add_noise(report, table, row);
		if (report->with_totals)
			add_change(report, table, row->base.total.weight, row->now.total.weight);
		return;
	}
	for (size_t i = 0; report->heaviest_parted && i < MPI_PARTS; i++)
		table_take(table, words_amount(query->profile, query->weight, row->parts[i]));
	if (!report->heaviest_parted)
		words_percent_cell(table, row->now.self.weight, whole);
	if (report->with_margin)
		add_margin(report, table, row);
	if (report->with_bar)
		add_bar(table,
			report->heaviest_parted ? row->parts[PART_OWN] : row->now.self.weight,
			report->style->self_only ? row->now.self.weight : row->now.total.weight,
			report->heaviest_parted ?: whole);
	if (report->with_totals)
		words_percent_cell(table, row->now.total.weight, whole);
	if (report->style->with_samples && report->summary.counted)
		table_cell(table, "%" PRIu64, row->now.self.samples);
	else if (report->style->with_samples)
		table_cell(table, "-");
}

static void print_rest(const struct text_report *report, const struct breakdown *rows, size_t shown)
{
	uint64_t weight = 0;

	for (size_t i = shown; i < rows->len; i++)
		weight += rows->at[i].now.self.weight;
	if (shown < rows->len)
		terminal_line(report->out, STYLE_DIM,
			      "and %zu more, with %.1f%% (--top N shows more)", rows->len - shown,
			      percent_of(weight, report->summary.now.self.weight));
}

static void add_extras(const struct query *query, struct extra_span extras,
		       const struct breakdown_row *row, bool total, struct table *table)
{
	extra_span_add_cells(extras, breakdown_sums(query, row, false, total && extras.width),
			     query->base && extras.width ? breakdown_sums(query, row, true, total)
							 : (struct sample_sums){0},
			     table);
}

/* `used` is the width of the columns that the first table has already. It is 0 for the others. */
static void print_block(const struct text_report *report, const struct breakdown *rows,
			const struct sort_keys *keys, struct extra_span extras, struct table *table,
			size_t used)
{
	const struct query *query = report->query;
	const bool is_first = used;

	if (!is_first)
		table_column(table, query->base ? "After" : "Self", COLUMN_RIGHT);
	extra_span_add_titles(extras, table);

	const struct key_columns columns =
		key_columns_add(query->profile, keys, rows->at, rows->len,
				(used ?: FIGURE_WIDTH) + extras.width, false, table);

	vec_each(row, rows) {
		table_row(table);
		if (is_first)
			add_figures(report, table, row);
		else
			words_percent_cell(table, row->now.self.weight,
					   report->summary.now.self.weight);
		add_extras(query, extras, row, false, table);
		key_columns_fill(&columns, row, table, report->out);
	}
	fputs(rows->len ? "\n" : "", report->out);
	table_print(table, report->out, 0);
}

static bool has_totals(const struct text_report *report, unsigned int by)
{
	return report->summary.stacks && by & BY_CODE && !(by & BY_DATA) &&
	       !report->style->self_only;
}

/* As in perf, a row goes by its total where that is shown. The caller frees only the vector. */
static struct breakdown large_rows(const struct text_report *report, const struct breakdown *rows,
				   unsigned int by)
{
	struct breakdown large = {0};

	vec_each(row, rows) {
		const bool total = has_totals(report, by);
		/* A function that has gone is news in a comparison, so either side may be large. */
		const double percent =
			fmax(percent_of(total ? row->now.total.weight : row->now.self.weight,
					report->summary.now.self.weight),
			     percent_of(total ? row->base.total.weight : row->base.self.weight,
					report->summary.base.self.weight));

		if (percent > 0 && percent >= report->style->least_percent)
			vec_push(&large, *row);
	}
	return large;
}

static void choose_figures(struct text_report *report, const struct breakdown *rows,
			   unsigned int by, const struct extra_columns *extras)
{
	const size_t beside = 2 * FIGURE_WIDTH + BAR_WIDTH + NAME_WIDTH +
			      (report->with_margin ? MARGIN_WIDTH : 0U);

	report->heaviest_parted = 0;
	vec_each(row, rows)
		if (breakdown_is_parted(row))
			report->heaviest_parted =
				MAX(report->heaviest_parted, row->now.self.weight);
	report->with_margin &= !report->heaviest_parted;
	report->with_totals = has_totals(report, by);
	report->with_bar = extra_span_fit(extras, 0, 0, beside, report->out).end == extras->len;
}

static void print_rows(struct text_report *report, const struct breakdown *rows,
		       struct sort_keys keys, size_t most)
{
	const struct query *query = report->query;
	const unsigned int by = sort_set(&keys);
	scoped(extra_columns_free) struct extra_columns extras =
		extra_columns_choose(query, by & BY_DATA ? EXTRAS_OF_DATA : EXTRAS_OF_EITHER);
	scoped(table_freep) struct table *table = table_new();
	struct breakdown shown = {rows->at, MIN(rows->len, most), 0};

	choose_figures(report, &shown, by, &extras);

	const size_t used = add_figure_columns(report, table);
	struct extra_span span =
		extra_span_fit(&extras, 0, !query->base, used + NAME_WIDTH, report->out);

	print_block(report, &shown, &keys, span, table, used);
	print_rest(report, rows, shown.len);
	while (span.end < extras.len) {
		scoped(table_freep) struct table *further = table_new();
		struct breakdown known = {0};

		span = extra_span_fit(&extras, span.end, 1, FIGURE_WIDTH + NAME_WIDTH, report->out);
		vec_each(row, &shown)
			if (known.len < (report->style->top ?: SIDE_ROWS) &&
			    extra_span_has_figure(span, breakdown_sums(query, row, false, false)))
				vec_push(&known, *row);
		print_block(report, &known, &keys, span, further, 0);
		vec_free(&known);
	}
}

void profile_print_table(struct text_report *report, const struct breakdown *rows,
			 struct sort_keys keys, size_t most)
{
	const struct profile_style *style = report->style;

	if (style->least_percent == 0 && !style->self_only) {
		print_rows(report, rows, keys, most);
		return;
	}

	struct breakdown large = large_rows(report, rows, sort_set(&keys));

	if (large.len)
		print_rows(report, &large, keys,
			   style->least_percent > 0 && !style->top ? SIZE_MAX : most);
	else
		terminal_paragraph(report->out, "", "No row reaches %g%%.", style->least_percent);
	vec_free(&large);
}

static void add_window_columns(const struct text_report *report, struct table *table)
{
	table_column(table, "", COLUMN_OPTIONAL);
	add_figure_columns(report, table);
}

static void start_window_row(const struct text_report *report, struct table *table,
			     const struct breakdown_row *row)
{
	static const char *const relations[] = {[RELATION_NONE] = "",
						[RELATION_CALLER] = "caller",
						[RELATION_ITSELF] = "======",
						[RELATION_CALLEE] = "callee"};

	table_row(table);
	table_cell(table, "%s", relations[row->relation]);
	table_style(table, row->relation == RELATION_ITSELF ? STYLE_BOLD : STYLE_DIM);
	add_figures(report, table, row);
}

/* A screen has no column to spare for a guess. */
static size_t measure_figures(const struct text_report *report, const struct breakdown *rows,
			      struct indexes *widths)
{
	scoped(table_freep) struct table *table = table_new();

	add_window_columns(report, table);
	vec_each(row, rows)
		start_window_row(report, table, row);
	table_hold_widths(table, widths);
	return table_width(table);
}

size_t profile_print_window(struct text_report *report, const struct table_window *window)
{
	const struct query *query = report->query;
	const unsigned int by = sort_set(&window->keys);
	scoped(extra_columns_free) struct extra_columns extras =
		extra_columns_choose(query, by & BY_DATA ? EXTRAS_OF_DATA : EXTRAS_ALL);
	scoped(table_freep) struct table *table = table_new();
	const struct breakdown shown = {window->rows->at + window->first, window->count, 0};

	/* Waits are timed and not sampled, and folded stacks do not say how they were taken. */
	report->with_margin =
		!query->base && !waits_apply(query) && query->count != (int)query->weight;
	choose_figures(report, window->rows, by, &extras);

	const size_t used = measure_figures(report, &shown, window->widths);
	const struct extra_span span = extra_span_fit(&extras, MIN(window->first_extra, extras.len),
						      1, used + NAME_WIDTH, report->out);

	add_window_columns(report, table);
	extra_span_add_titles(span, table);

	const bool is_tight =
		used + span.width + NAME_WIDTH + MODULE_WIDTH > terminal_width(report->out);
	const struct key_columns columns =
		key_columns_add(query->profile, &window->keys, shown.at, shown.len,
				used + span.width, is_tight, table);

	vec_each(row, &shown) {
		start_window_row(report, table, row);
		add_extras(query, span, row, window->by_total && report->with_totals, table);
		key_columns_fill(&columns, row, table, report->out);
	}
	table_hold_widths(table, window->widths);
	table_print(table, report->out, 0);
	return extras.len - span.end;
}
