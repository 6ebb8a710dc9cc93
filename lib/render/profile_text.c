/* The report for people: a header and a table, then callers and source lines. */
#include "render/profile_words.h"

#include "base/text.h"
#include "query/comparison.h"
#include "query/lookup.h"
#include "query/origin.h"
#include "render/change_words.h"
#include "render/profile_keys.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

enum {
	DEFAULT_ROWS = 20,
	SIDE_ROWS = 10,
	BAR_WIDTH = 8,
	FIGURE_WIDTH = 8, /* a percentage and its gap */
	AMOUNT_WIDTH = 9, /* "1.25 ms" and its gap */
	NAME_WIDTH = 24,  /* what the metrics leave to a row's name */
};

struct text_report {
	const struct query *query;
	const struct profile_style *style;
	struct breakdown_summary summary;
	bool with_totals, with_bar;
	uint64_t heaviest_parted; /* of the table's rows that have MPI's part set apart, or 0 */
	FILE *out;
};

static void print_verdict(const struct text_report *report)
{
	const struct change change = comparison_of_total(report->query, &report->summary);
	scoped(freep) char *words = change_words(&change);

	terminal_paragraph(
		report->out, "Change    ", "%s, %s", words,
		change_is_beyond_noise(&change) ? "beyond the noise (*)"
		: change.noise_known            ? "within the noise"
		: change.has_interval
			? "allowing only for sampling: with one run a side the noise is unknown"
			: "but with one run a side the noise is unknown");
}

static void print_times(FILE *out, const char *title, const struct profile_info *info)
{
	scoped(freep) char *times = words_times(info);

	if (times)
		terminal_paragraph(out, title, "%s", times);
}

static bool has_module(const struct query *query, const char *ending)
{
	for (uint32_t i = 0; i < query->profile->modules.keys.len; i++)
		if (text_ends_with(
			    profile_text(query->profile, profile_module(query->profile, i)->path),
			    ending))
			return true;
	return false;
}

/* A live run has seen the options of a JVM whose code it sampled, and warns of them itself. */
static bool may_lack_java_flag(const struct query *query)
{
	return has_module(query, "/libjvm.so") &&
	       !strstr(query->info.command ?: "", "+PreserveFramePointer") &&
	       (text_equal(query->info.backend ?: "", "perf.data") || !has_module(query, "[jit]"));
}

static void print_header(const struct text_report *report)
{
	const struct query *query = report->query;
	const struct profile_info *info = &query->info;
	const struct breakdown_summary *summary = &report->summary;
	scoped(freep) char *headline = words_headline(query, summary);

	if (info->command)
		terminal_paragraph(report->out, "Command   ", "%.300s%s", info->command,
				   strlen(info->command) > 300 ? "..." : "");
	terminal_paragraph(report->out, "Event     ", "%s", headline);
	if (comparison_has_runs(query))
		print_verdict(report);
	if (query->base)
		print_times(report->out, "Before    ", &query->base->info);
	print_times(report->out, query->base ? "After     " : "Time      ", info);
	if (info->backend)
		terminal_paragraph(report->out, "Back end  ", "%s%s%s", info->backend,
				   info->reason ? ": " : "", info->reason ?: "");
	profile_print_methods(query, report->out);
	if (info->filter)
		terminal_paragraph(report->out, "Filter    ", "%s", info->filter);
	if (percent_of(summary->cut.weight, summary->now.self.weight) >= 0.05)
		terminal_paragraph(
			report->out, "Stacks    ",
			"%.1f%% are cut off, so outer functions' totals are too low%s",
			percent_of(summary->cut.weight, summary->now.self.weight),
			may_lack_java_flag(query) ? "; give java -XX:+PreserveFramePointer" : "");
	vec_each(warning, &info->warnings)
		terminal_paragraph(report->out, "Warning   ", "%s", warning->text);
}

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

static void add_owned(struct table *table, char *text)
{
	table_cell(table, "%s", text);
	free(text);
}

static void add_change(const struct text_report *report, struct table *table, uint64_t before,
		       uint64_t after)
{
	const double change = query_change(report->query, before, after);

	add_owned(table, words_change(report->query, before, after));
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
	add_owned(table, words_amount(query->profile, query->weight,
				      (uint64_t)fmin(ceil(change.margin), 9e18)));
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
	if (report->with_bar)
		table_column(table, "", 0);
	if (report->with_totals)
		table_column(table, "Total", COLUMN_RIGHT);
	return (report->heaviest_parted ? MPI_PARTS * AMOUNT_WIDTH + 1U : FIGURE_WIDTH) +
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
		add_owned(table, words_amount(query->profile, query->weight, row->parts[i]));
	if (!report->heaviest_parted)
		words_percent_cell(table, row->now.self.weight, whole);
	if (report->with_bar)
		add_bar(table,
			report->heaviest_parted ? row->parts[PART_OWN] : row->now.self.weight,
			row->now.total.weight, report->heaviest_parted ?: whole);
	if (report->with_totals)
		words_percent_cell(table, row->now.total.weight, whole);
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
				(used ?: FIGURE_WIDTH) + extras.width, table);

	vec_each(row, rows) {
		table_row(table);
		if (is_first)
			add_figures(report, table, row);
		else
			words_percent_cell(table, row->now.self.weight,
					   report->summary.now.self.weight);
		extra_span_add_cells(extras, breakdown_sums(query, row, false, false),
				     query->base && extras.width
					     ? breakdown_sums(query, row, true, false)
					     : (struct sample_sums){0},
				     table);
		key_columns_fill(&columns, row, table, report->out);
	}
	fputs(rows->len ? "\n" : "", report->out);
	table_print(table, report->out, 0);
}

/* The columns that do not fit follow in further tables, for the first rows that have a figure. */
static void print_table(struct text_report *report, const struct breakdown *rows,
			struct sort_keys keys, size_t most)
{
	const struct query *query = report->query;
	const unsigned int by = sort_set(&keys);
	scoped(extra_columns_free) struct extra_columns extras =
		extra_columns_choose(query, by & BY_DATA ? EXTRAS_OF_DATA : EXTRAS_OF_EITHER);
	scoped(table_freep) struct table *table = table_new();
	struct breakdown shown = {rows->at, MIN(rows->len, most), 0};

	report->heaviest_parted = 0;
	vec_each(row, &shown)
		if (breakdown_is_parted(row))
			report->heaviest_parted =
				MAX(report->heaviest_parted, row->now.self.weight);
	report->with_totals = report->summary.stacks && by & BY_CODE && !(by & BY_DATA);
	report->with_bar = extra_span_fit(&extras, 0, 0, 2 * FIGURE_WIDTH + BAR_WIDTH + NAME_WIDTH,
					  report->out)
				   .end == extras.len;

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

static void print_branches(const struct text_report *report, size_t most)
{
	scoped(breakdown_free) struct breakdown rows =
		breakdown_make(report->query, BY_BRANCH, false);
	scoped(table_freep) struct table *table = table_new();

	table_column(table, "Branches", COLUMN_RIGHT);
	table_column(table, "Mispredicted", COLUMN_RIGHT);
	table_column(table, "From", COLUMN_CUT);
	table_column(table, "To", COLUMN_CUT);
	for (size_t i = 0; i < MIN(rows.len, most); i++) {
		const struct breakdown_row *row = &rows.at[i];

		table_row(table);
		add_owned(table, words_count(row->now.self.weight));
		words_percent_cell(table, row->now.self.samples, row->now.self.weight);
		add_owned(table, words_place(report->query->profile, row->key.from));
		add_owned(table, words_place(report->query->profile, row->key.to));
	}
	fputs(rows.len ? "\n" : "", report->out);
	table_print(table, report->out, 0);
}

static struct error *print_asked_source(const struct text_report *report)
{
	struct lookup_result found;
	struct error *error = lookup_function(report->query, report->style->source, &found);

	if (error)
		return error_context(error, "--source");
	profile_print_source(report->query, found.name, found.module, true, report->style->top,
			     report->out);
	if (found.namesakes) {
		scoped(freep) char *advice = lookup_advice(report->query->profile, &found);

		terminal_paragraph(report->out, "Note: ", "%s", advice);
	}
	return NULL;
}

/* The hottest functions of each of the hottest regions. */
static void print_regions(struct text_report *report, const struct breakdown *regions)
{
	if (regions->len == 1 && !regions->at[0].key.task.region) {
		fputc('\n', report->out);
		terminal_paragraph(
			report->out, "",
			"No sample has a region. The program marks those with pmutool.h, and "
			"only the back ends ebb and timer see them.");
		return;
	}
	for (size_t i = 0; i < MIN(regions->len, report->style->top ?: SIDE_ROWS); i++) {
		const struct task_key *task = &regions->at[i].key.task;
		scoped(freep) char *name =
			breakdown_task_name(report->query->profile, task, BY_REGION);
		scoped(breakdown_free) struct breakdown rows =
			breakdown_in_region(report->query, task->region, report->style->inlined);

		fputc('\n', report->out);
		terminal_line(report->out, STYLE_BOLD, "In %s:", name);
		print_table(report, &rows, (struct sort_keys){0}, report->style->top ?: SIDE_ROWS);
	}
}

static void explain_missing(const struct text_report *report, const struct breakdown *rows,
			    unsigned int by)
{
	bool ranks = !(by & BY_RANK), cpus = !(by & BY_CPU);

	vec_each(row, rows) {
		ranks |= row->key.task.rank != 0;
		cpus |= row->key.task.cpu != 0;
	}
	if (!ranks)
		terminal_paragraph(
			report->out, "Note: ",
			"no sample has a rank: MPI or Slurm must have started the process");
	if (!cpus)
		terminal_paragraph(
			report->out, "Note: ",
			"no sample has a CPU: record with --sort cpu, or give perf record "
			"--sample-cpu");
}

/* The table of a build has hundreds of tiny rows, of a few names. */
static void print_commands(struct text_report *report, const struct breakdown *processes)
{
	scoped(breakdown_free) struct breakdown rows =
		breakdown_make(report->query, BY_COMM, false);

	if (2 * rows.len > processes->len)
		return;
	fputc('\n', report->out);
	terminal_line(report->out, STYLE_BOLD, "Added up by name, as with --sort comm:");
	print_table(report, &rows, (struct sort_keys){{BY_COMM}}, SIDE_ROWS);
}

/* What follows the main table, where that alone would mislead. */
static void explain_tasks(struct text_report *report, const struct breakdown *rows, unsigned int by)
{
	const bool parted = report->heaviest_parted;
	uint64_t unsure = 0;

	vec_each(row, rows)
		unsure += row->parts[PART_UNSURE];
	if (percent_of(unsure, report->summary.now.self.weight) >= 1)
		terminal_paragraph(
			report->out, "Note: ",
			"Unsure is in the kernel or the C library, with no caller known%s",
			report->summary.stacks ? "" : "; record with -g to tell whose it is");
	if (by == BY_FUNCTION || by & (BY_RANK | BY_PROCESS))
		profile_print_ranks(report->query, parted, report->out);
	if (by == BY_PROCESS && !parted && !report->style->top && rows->len > 2 * DEFAULT_ROWS)
		print_commands(report, rows);
}

/* Such a row says only that the program was started. */
static void drop_startup(const struct query *query, struct breakdown *rows)
{
	size_t kept = 0;

	vec_each(row, rows) {
		if (!kept || row->now.self.weight || row->base.self.weight ||
		    !origin_is_startup(profile_text(query->profile, row->key.name)))
			rows->at[kept++] = *row;
		else
			free(row->values);
	}
	rows->len = kept;
}

static void print_data(struct text_report *report, size_t most)
{
	const struct query *query = report->query;
	const int event = measures_data_event(query->profile, query->weight);

	if (event < 0)
		return;
	if ((size_t)event != query->weight) {
		fputc('\n', report->out);
		terminal_paragraph(report->out, "", "--sort data shows which data %s touched.",
				   profile_column_name(query->profile, (size_t)event));
		return;
	}

	scoped(breakdown_free) struct breakdown data =
		breakdown_make(query, BY_DATA | BY_FUNCTION, false);

	print_table(report, &data, (struct sort_keys){{BY_DATA, BY_FUNCTION}}, most);
}

/* `whole` is the query with its idle threads. */
static struct error *print_body(const struct query *query, const struct query *whole,
				const struct profile_style *style, FILE *out)
{
	struct text_report report = {query, style, breakdown_summarize(query), .out = out};
	const unsigned int sort = sort_set(&style->sort);
	scoped(breakdown_free) struct breakdown rows = breakdown_make(query, sort, style->inlined);
	const bool overview = sort == BY_FUNCTION && style->tree == TREE_DEFAULT &&
			      !style->source && !style->annotation && !query->base;

	if (!rows.len && query->info.filter)
		return NULL;
	if (!rows.len) {
		terminal_paragraph(out, "",
				   sort & BY_DATA && report.summary.now.self.weight
					   ? "No sample has a data address."
					   : "No samples were taken.");
		return NULL;
	}
	if (overview && waits_apply(whole))
		profile_print_waits(whole, style, out);
	if (overview && !query->ranking)
		profile_print_answer(query, style->inlined, out);
	profile_print_metrics(query, out);
	if (sort == BY_FUNCTION && !style->top)
		drop_startup(query, &rows);
	print_table(&report, &rows, style->sort, style->top ?: DEFAULT_ROWS);
	explain_missing(&report, &rows, sort);
	explain_tasks(&report, &rows, sort);
	if (!query->base && !(sort & BY_DATA))
		print_data(&report, style->top ?: SIDE_ROWS);
	if (!query->base)
		print_branches(&report, style->top ?: SIDE_ROWS);
	if (!query->base && query_has_timeline(query))
		profile_print_timeline(query, style, out);
	if (sort == BY_REGION && style->tree == TREE_DEFAULT && !query->base)
		print_regions(&report, &rows);
	if (style->tree != TREE_DEFAULT || (overview && report.summary.stacks))
		profile_print_tree(query, style, out);
	if (overview)
		profile_print_source(query, rows.at[0].key.name, rows.at[0].key.module, false, 0,
				     out);
	if (style->annotation)
		profile_print_annotation(query, style->annotation, out);
	return style->source ? print_asked_source(&report) : NULL;
}

struct error *profile_print_text(const struct query *query, const struct profile_style *style,
				 FILE *out)
{
	scoped(idle_rest_free) struct idle_rest rest = idle_fold(query, style->idle);

	print_header(&(struct text_report){query, style, breakdown_summarize(query), .out = out});
	profile_print_idle(query, &rest.idle, "Idle      ", out);
	if (!style->waits || !waits_apply(query) || !query_weight(query))
		return print_body(&rest.query, query, style, out);
	profile_print_waits(query, style, out);
	return NULL;
}
