/* The tree of regions for people: a line for each region, and a column for each event or metric. */
#include "cmd/stat/table.h"

#include "base/clock.h"
#include "base/text.h"
#include "result/topdown.h"
#include "symbol/shorten.h"

enum {
	MOST_INDENT = 16,      /* levels; deeper ones give their depth as a number */
	LONGEST_FUNCTION = 64, /* bytes; a longer name is shortened */
	MOST_LINES = 100,      /* if a glob has chosen the functions */
};

/*
 * A row's value, or the usual figure beside it. A column with no row has the largest loss of the
 * top-down tree, or else the time of a function's call.
 */
struct region_column {
	const struct row *first;
	bool is_figure, is_loss;
	char *title;
	enum landmark landmark;
};

/* The rows of one region in one place. */
struct region_line {
	const struct row *rows;
	size_t count;
	char *name; /* shortened, or NULL */
	char *loss; /* the largest in its top-down tree; NULL if it has no tree */
};

struct region_grid {
	const struct report *report;
	bool grouped;
	bool has_threads; /* some region was run by several */
	size_t hidden;    /* lines that were left out */
	struct {
		VEC(struct region_line);
	} lines;
	struct {
		VEC(struct region_column);
	} columns;
};

static void grid_free(struct region_grid *grid)
{
	vec_each(column, &grid->columns)
		free(column->title);
	vec_each(line, &grid->lines) {
		free(line->name);
		free(line->loss);
	}
	vec_free(&grid->columns);
	vec_free(&grid->lines);
}

static bool is_same_column(const struct row *a, const struct row *b)
{
	return a->rank == b->rank && a->metric == b->metric;
}

static char *cell_text(const struct region_grid *grid, const struct region_column *column,
		       const struct row *row)
{
	if (column->is_figure)
		return *row->figure.unit
			       ? xasprintf("%.*f", row->figure.decimals, row->figure.value)
			       : xstrdup("");

	scoped(freep) char *value = stat_table_value(row, grid->grouped);
	scoped(freep) char *spread =
		grid->report->totals && row->runs > 1 && count_has_value(row->status)
			? xasprintf(" +-%.1f%%", row->spread)
			: NULL;

	if (row->status != COUNT_ESTIMATED && row->status != COUNT_PARTIAL)
		return xasprintf("%s%s", value, spread ?: "");
	return xasprintf("%s%s (%.0f%% %s)", value, spread ?: "", format_percent(row, 0),
			 row->status == COUNT_ESTIMATED ? "est." : "part");
}

static char *title_of(const struct row *row, bool is_figure)
{
	if (!is_figure)
		return xasprintf("%s%s%s", row->unit, *row->unit ? " " : "", row->name);
	return row->figure.percent_of ? xasprintf("%% %s", row->figure.percent_of)
				      : xstrdup(row->figure.unit);
}

static void add_column(struct region_grid *grid, const struct row *row, bool is_figure)
{
	vec_each(column, &grid->columns) {
		if (is_same_column(column->first, row) && column->is_figure == is_figure)
			return;
	}
	vec_push(&grid->columns, {row, is_figure, .title = title_of(row, is_figure)});
}

/* A ratio of two events says something new. A rate is only the count over the time beside it. */
static bool has_ratio(const struct row *row)
{
	return row->event && (row->figure.percent_of || strstr(row->figure.unit, " per "));
}

static int by_time(const void *left, const void *right)
{
	const struct region_line *a = left, *b = right;

	return COMPARE(b->rows->region.seconds, a->rows->region.seconds)
		       ?: COMPARE(a->rows, b->rows);
}

static int by_place(const void *left, const void *right)
{
	return COMPARE(((const struct region_line *)left)->rows,
		       ((const struct region_line *)right)->rows);
}

/* A glob can give thousands of lines. A caller took longer than its callees, so it stays too. */
static void keep_longest(struct region_grid *grid)
{
	bool has_glob = false;

	vec_each(list, &grid->report->options->request.functions)
		has_glob |= strpbrk(*list, "*?[") != NULL;
	if (!has_glob || grid->lines.len <= MOST_LINES)
		return;
	vec_sort(&grid->lines, by_time);
	grid->hidden = grid->lines.len - MOST_LINES;
	grid->lines.len = MOST_LINES;
	vec_sort(&grid->lines, by_place);
}

/* Overloads keep their whole names if the short ones are alike. */
static void shorten_names(struct region_grid *grid)
{
	scoped(intern_free) struct intern shorts = {0}, wholes = {0};
	scoped(freep) size_t *meanings = xcalloc(grid->lines.len, sizeof(*meanings));

	vec_each(line, &grid->lines) {
		const char *name = line->rows->aggregate->region->name;
		const size_t before = wholes.keys.len;

		if (!line->rows->region.durations || strlen(name) <= LONGEST_FUNCTION)
			continue;
		line->name = shorten_to_fit(name, LONGEST_FUNCTION);
		meanings[intern_add_text(&shorts, line->name)] +=
			intern_add_text(&wholes, name) == before;
	}
	vec_each(line, &grid->lines) {
		if (line->name && meanings[intern_add_text(&shorts, line->name)] > 1)
			free(take(line->name));
	}
}

static struct rows rows_of(const struct region_line *line)
{
	return (struct rows){(struct row *)line->rows, line->count, 0};
}

/* A hybrid processor has a tree for each kind of core. */
static char *loss_text(const struct region_line *line)
{
	const struct rows rows = rows_of(line);
	scoped(topdown_trees_free) struct topdown_trees trees = topdown_of_rows(&rows);
	scoped(strings_free) struct strings names = {0};

	vec_each(tree, &trees) {
		const struct topdown_verdict *loss = &tree->loss;

		if (loss->cause)
			strings_add(&names, "%5.1f%% %s", 100 * loss->cause->fraction,
				    loss->cause->name);
		else if (loss->stop == TOPDOWN_CLOSE)
			strings_add(&names, "%s or %s", loss->pair[0]->name, loss->pair[1]->name);
	}
	return names.len ? strings_join(&names, ", ") : xstrdup("-");
}

static void add_columns_of(struct region_grid *grid, struct region_line *line)
{
	grid->has_threads |= line->rows->region.threads.threads > 1;
	for (const struct row *row = line->rows; row < line->rows + line->count; row++) {
		/* The whole run's rows have said why. */
		if (row->status == COUNT_NOT_SUPPORTED)
			continue;
		if (row_in_tree(row)) {
			line->loss = line->loss ?: loss_text(line);
			continue;
		}
		add_column(grid, row, false);
		if (has_ratio(row))
			add_column(grid, row, true);
	}
}

static void fill_grid(struct region_grid *grid)
{
	bool has_durations = false, has_losses = false;

	vec_each(row, grid->report->rows) {
		if (!row->aggregate->region)
			continue;
		if (!grid->lines.len || row->aggregate != row[-1].aggregate)
			vec_push(&grid->lines, {.rows = row});
		grid->lines.at[grid->lines.len - 1].count++;
		has_durations |= row->region.durations && row->region.durations->len;
	}
	keep_longest(grid);
	shorten_names(grid);
	vec_each(line, &grid->lines) {
		add_columns_of(grid, line);
		has_losses |= line->loss != NULL;
	}
	if (has_losses)
		vec_push(&grid->columns, {.is_loss = true, .title = xstrdup("largest loss")});
	for (enum landmark landmark = 0; has_durations && landmark < LANDMARKS; landmark++)
		vec_push(&grid->columns,
			 {.title = xstrdup(landmark_name(landmark)), .landmark = landmark});
}

static char *duration_text(double seconds)
{
	static const char *const units[] = {"s ", "ms", "us", "ns"};
	size_t unit = 0;

	for (; seconds < 1 && unit + 1 < ARRAY_LEN(units); unit++)
		seconds *= 1000;
	return xasprintf("%.*f %s", unit == 3 ? 0 : 3, seconds, units[unit]);
}

/* A region that never ended has no line, so those inside it give its name with their own. */
static char *name_text(const struct region_grid *grid, const struct region_line *line)
{
	const struct aggregate *aggregate = line->rows->aggregate;
	const struct region *region = aggregate->region;
	const char *mark = line->rows->region.is_short ? " *" : "";
	const struct aggregate *above = line == grid->lines.at ? NULL : line[-1].rows->aggregate;
	const struct region *shown =
		above && above->key.ids[0] == aggregate->key.ids[0] ? above->region : NULL;

	while (shown && shown != region->parent)
		shown = shown->parent;

	const bool is_own = shown || !region->parent;
	scoped(freep) char *name = !is_own      ? region_path(region)
				   : line->name ? xstrdup(line->name)
						: region_name(region);

	if (!shown)
		return xasprintf("%s%s", name, mark);
	if (region->depth > MOST_INDENT)
		return xasprintf("%*s[%u] %s%s", 2 * MOST_INDENT, "", region->depth + 1, name,
				 mark);
	return xasprintf("%*s%s%s", 2 * (int)region->depth, "", name, mark);
}

static void add_number(const struct region_grid *grid, double value, int decimals,
		       struct table *table)
{
	scoped(freep) char *text = stat_table_value(
		&(struct row){.value = value, .decimals = decimals}, grid->grouped);

	table_cell(table, "%s", text);
}

static void add_duration(double seconds, const char *suffix, struct table *table)
{
	scoped(freep) char *text = duration_text(seconds);

	table_cell(table, "%s%s", text, suffix);
}

static void add_landmark(const struct row_region *region, enum landmark landmark,
			 struct table *table)
{
	const double ns =
		region->durations ? distribution_landmark(region->durations, landmark) : NAN;

	if (isnan(ns))
		table_cell(table, "%s", "");
	else
		add_duration(ns / NS_PER_SECOND, "", table);
}

static void add_line(const struct region_grid *grid, const struct region_line *line,
		     const struct region_column *from, const struct region_column *to,
		     struct table *table)
{
	const struct row_region *region = &line->rows->region;
	scoped(freep) char *name = name_text(grid, line);

	stat_table_begin_row(table, grid->report, line->rows);
	table_cell(table, "%s", name);
	table_style(table, region->is_short ? STYLE_YELLOW : STYLE_PLAIN);
	if (from == grid->columns.at) {
		add_number(grid, region->calls, 0, table);
		add_duration(region->seconds, "", table);
	}
	if (from == grid->columns.at && grid->has_threads) {
		add_number(grid, region->threads.threads, 0, table);
		add_duration(region->elapsed, region->is_estimated ? " (est.)" : "", table);
	}
	for (const struct region_column *column = from; column < to; column++) {
		const struct row *row = line->rows;

		if (column->is_loss) {
			table_cell(table, "%s", line->loss ?: "");
			continue;
		}
		if (!column->first) {
			add_landmark(region, column->landmark, table);
			continue;
		}
		while (row < line->rows + line->count && !is_same_column(column->first, row))
			row++;

		scoped(freep) char *text =
			row < line->rows + line->count ? cell_text(grid, column, row) : NULL;

		table_cell(table, "%s", text ?: "");
		if (text && row->metric && row->threshold > 0)
			table_style(table, STYLE_RED);
	}
}

static struct table *make_block(const struct region_grid *grid, const struct region_column *from,
				const struct region_column *to)
{
	struct table *table = table_new();

	if (!grid->report->totals)
		table_column(table, "", COLUMN_RIGHT);
	if (grid->report->options->aggregation)
		table_column(table, "thread", 0);
	table_column(table, "region", 0);
	if (from == grid->columns.at) {
		table_column(table, "calls", COLUMN_RIGHT);
		table_column(table, "time", COLUMN_RIGHT);
	}
	if (from == grid->columns.at && grid->has_threads) {
		table_column(table, "threads", COLUMN_RIGHT);
		table_column(table, "elapsed", COLUMN_RIGHT);
	}
	for (const struct region_column *column = from; column < to; column++)
		table_column(table, column->title, column->is_loss ? 0 : COLUMN_RIGHT);
	vec_each(line, &grid->lines)
		add_line(grid, line, from, to, table);
	return table;
}

/* The number of the column after that one. The times of a call stay together. */
static size_t next_column(const struct region_grid *grid, size_t column)
{
	if (column == grid->columns.len)
		return column;
	return column +
	       (grid->columns.at[column].first || grid->columns.at[column].is_loss ? 1 : LANDMARKS);
}

static bool block_fits(const struct region_grid *grid, size_t from, size_t to, FILE *out)
{
	scoped(table_freep) struct table *table =
		make_block(grid, grid->columns.at + from, grid->columns.at + to);

	return table_fits(table, out, STAT_INDENT);
}

/* Columns that do not fit go on in another table below. */
static void print_blocks(const struct region_grid *grid, FILE *out)
{
	size_t to = 0;

	do {
		const size_t from = to;

		do
			to = next_column(grid, to);
		while (to < grid->columns.len &&
		       block_fits(grid, from, next_column(grid, to), out));

		scoped(table_freep) struct table *table =
			make_block(grid, grid->columns.at + from, grid->columns.at + to);

		table_print(table, out, STAT_INDENT);
		fputc('\n', out);
	} while (to < grid->columns.len);
	if (grid->hidden) {
		terminal_paragraph(out, " ",
				   "These %d took longest. -j, -x and --save have %zu more.",
				   MOST_LINES, grid->hidden);
		fputc('\n', out);
	}
}

static void print_trees(const struct region_grid *grid, FILE *out)
{
	vec_each(line, &grid->lines) {
		const struct rows rows = rows_of(line);
		struct report own = *grid->report;

		if (!line->loss)
			continue;
		own.rows = &rows;
		terminal_paragraph(out, " ", "In %s:", line->name ?: line->rows->region.path);
		topdown_print_tree(&own, out);
		fputc('\n', out);
	}
}

/* `row` is NULL for the region's time. */
static void add_spread(const struct region_grid *grid, const struct region_line *line,
		       const struct row *row, struct table *table)
{
	const struct thread_spread *spread = row ? &row->threads : &line->rows->region.threads;
	const double values[] = {spread->least, spread->mean, spread->most};
	scoped(freep) char *title = row ? title_of(row, false) : xstrdup("time");

	table_row(table);
	table_cell(table, "%s", row ? "" : line->rows->region.path);
	table_cell(table, "%s", title);
	for (size_t i = 0; i < ARRAY_LEN(values); i++) {
		if (row)
			add_number(grid, values[i], row->decimals, table);
		else
			add_duration(values[i], "", table);
	}
	if (spread->most > spread->least)
		table_cell(table, "%.2f", spread->most / spread->mean);
}

static void print_spreads(const struct region_grid *grid, FILE *out)
{
	static const char *const titles[] = {"least", "mean", "most", "most/mean"};
	scoped(table_freep) struct table *table = table_new();

	table_column(table, "region", 0);
	table_column(table, "", 0);
	for (size_t i = 0; i < ARRAY_LEN(titles); i++)
		table_column(table, titles[i], COLUMN_RIGHT);
	vec_each(line, &grid->lines) {
		if (line->rows->region.threads.threads <= 1)
			continue;
		add_spread(grid, line, NULL, table);
		for (const struct row *row = line->rows; row < line->rows + line->count; row++) {
			if (row->event && row->threads.threads > 1 && row->threads.most > 0)
				add_spread(grid, line, row, table);
		}
	}
	terminal_paragraph(out, " ",
			   "Rates are over the elapsed time, in which any thread was "
			   "inside. In one thread:");
	fputc('\n', out);
	table_print(table, out, STAT_INDENT);
	fputc('\n', out);
}

static const char *method_words(const char *method)
{
	return text_equal(method, "ebb")    ? "mfspr under EBB"
	       : text_equal(method, "read") ? "read()"
					    : method;
}

static void print_cost(const struct region_grid *grid, FILE *out)
{
	const struct calls_cost *cost = &grid->lines.at->rows->region.cost;
	scoped(strings_free) struct strings methods = {0};
	scoped(freep) char *instructions =
		cost->has_instructions
			? xasprintf(" and %ju instructions", (uintmax_t)cost->instructions)
			: NULL;
	bool too_short = false, uses_read = false;

	for (size_t i = 0; i < ARRAY_LEN(cost->methods) && cost->methods[i]; i++) {
		strings_add(&methods, "%s", method_words(cost->methods[i]));
		uses_read |= text_equal(cost->methods[i], "read");
	}
	vec_each(line, &grid->lines)
		too_short |= line->rows->region.is_short;

	scoped(freep) char *list = strings_join(&methods, " and ");
	scoped(freep) char *time = duration_text((double)cost->ns / NS_PER_SECOND);

	if (cost->way && text_equal(cost->way, "probe"))
		terminal_paragraph(out, " ",
				   "Entered by the kernel's probes. A call costs %s%s, which is "
				   "not taken off.",
				   time, instructions ?: "");
	else if (cost->way)
		terminal_paragraph(
			out, " ",
			"Entered by the agent%s%s. A call costs %s%s, which is not taken off.",
			*list ? ", and read with " : "", list, time, instructions ?: "");
	else
		terminal_paragraph(out, " ",
				   "%s%s%sA begin and an end cost %s%s, which is not taken off.",
				   *list ? "Read with " : "", list, *list ? ". " : "", time,
				   instructions ?: "");
	if (too_short && cost->has_hardware && uses_read)
		terminal_paragraph(
			out, " ",
			"Hardware events alone, that fit on the PMU at once, may cost far less.");
	if (too_short)
		terminal_paragraph(
			out, " ",
			"* Too short to trust: the calls themselves are over %d%% of its "
			"time.",
			TOO_SHORT_PERCENT);
	fputc('\n', out);
}

void regions_print(const struct report *report, bool grouped, FILE *out)
{
	scoped(grid_free) struct region_grid grid = {.report = report, .grouped = grouped};

	fill_grid(&grid);
	if (!grid.lines.len)
		return;
	if (!report->totals) {
		fputc('\n', out);
		print_blocks(&grid, out);
		print_trees(&grid, out);
		return;
	}
	terminal_paragraph(out, " ", "%s%s, each with those inside it:",
			   report->options->request.functions.len ? "Functions" : "Regions",
			   report->options->aggregation ? "" : ", summed over threads");
	fputc('\n', out);
	print_blocks(&grid, out);
	print_trees(&grid, out);
	if (grid.has_threads)
		print_spreads(&grid, out);
	print_cost(&grid, out);
}
