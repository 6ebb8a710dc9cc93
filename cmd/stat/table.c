/* The table for people. Its first and last lines keep perf's words, which scripts look for. */
#include "cmd/stat/table.h"

#include "base/text.h"
#include "result/topdown.h"

#include <math.h>
#include <sys/param.h>

enum {
	SHORT_UNIT = 5, /* a metric's longer unit goes after its name */
	COUNT_WIDTH = 15,
	INTERVAL_COUNT_WIDTH = 13, /* a floor keeps one interval in line with the next */
};

static char *group_digits(const char *plain)
{
	const size_t sign = *plain == '-';
	const size_t end = sign + strspn(plain + sign, "0123456789");
	char *text = xcalloc(strlen(plain) + 1, 2);
	char *to = text;

	for (size_t i = 0; plain[i]; i++) {
		if (i > sign && i < end && (end - i) % 3 == 0)
			*to++ = ',';
		*to++ = plain[i];
	}
	return text;
}

char *stat_table_value(const struct row *row, bool grouped)
{
	scoped(freep) char *plain = format_value(row, row->decimals);

	return grouped ? group_digits(plain) : take(plain);
}

static void add_count(struct table *table, const struct row *row, int width, bool grouped)
{
	scoped(freep) char *text = stat_table_value(row, grouped);

	table_cell(table, "%*s", width, text);
	table_style(table, count_has_value(row->status) ? STYLE_PLAIN : STYLE_DIM);
}

static void add_share(struct table *table, const struct row *row)
{
	if (row->status == COUNT_EXACT || !count_has_value(row->status)) {
		table_cell(table, "%-7s", row->status == COUNT_EXACT ? " 100%" : "");
		return;
	}
	table_cell(table, "%4.1f%% %s", format_percent(row, 1),
		   row->status == COUNT_ESTIMATED ? "est." : "part");
	table_style(table, STYLE_YELLOW);
}

static void add_error(struct table *table, const struct row *row)
{
	const double percent = row_error_percent(row);

	if (row->status != COUNT_ESTIMATED)
		table_cell(table, "%s", "");
	else if (!isfinite(percent))
		table_cell(table, "+-?");
	else if (percent > 999)
		table_cell(table, ">999%%");
	else
		table_cell(table, "+-%.*f%%", percent < 9.9, ceil(percent * 10) / 10);
	table_style(table, percent <= WIDE_PERCENT ? STYLE_PLAIN : STYLE_YELLOW);
}

/* Four digits and few words, so that a row fits in 80 columns. */
static void add_figure(struct table *table, const struct figure *figure)
{
	const double value = figure->value;
	const int decimals = value < 9.9995 ? 3 : value < 99.995 ? 2 : value < 999.95 ? 1 : 0;

	if (figure->percent_of)
		table_cell(table, "%5.*f%% %s", MIN(decimals, 2), value, figure->percent_of);
	else
		table_cell(table, "%5.*f %s", decimals, value, figure->unit);
}

struct table *stat_table_new(const struct report *report, const char *value, const char *name)
{
	struct table *table = table_new();
	const struct stat_options *options = report->options;
	const bool titled = report->totals || report->first || options->clear;
	const struct {
		const char *title;
		bool shown;
		unsigned int flags;
	} columns[] = {
		{"time", !report->totals, COLUMN_RIGHT},
		{"", options->aggregation, 0},
		{value, true, COLUMN_RIGHT},
		{name, true, 0},
		{"cgroup", options->request.target.cgroups.len, 0},
		{"spread", options->request.timing.repeat != 1, COLUMN_RIGHT | COLUMN_OPTIONAL},
		{"running", true, 0},
		{"error", true, COLUMN_RIGHT | COLUMN_OPTIONAL},
		{"", true, COLUMN_OPTIONAL | COLUMN_CUT},
	};

	for (size_t i = 0; i < ARRAY_LEN(columns); i++) {
		if (columns[i].shown)
			table_column(table, titled ? columns[i].title : "", columns[i].flags);
	}
	return table;
}

void stat_table_begin_row(struct table *table, const struct report *report, const struct row *row)
{
	table_row(table);
	if (!report->totals)
		table_cell(table, "%6.3f", report->time);
	if (report->options->aggregation)
		table_cell(table, "%s", row->aggregate->name);
}

void stat_table_add_certainty(struct table *table, const struct report *report,
			      const struct row *row)
{
	const struct count_request *request = &report->options->request;

	if (request->target.cgroups.len)
		table_cell(table, "%-6s", row->cgroup ?: "");
	if (request->timing.repeat != 1 && report->totals && (row->event || row->metric) &&
	    count_has_value(row->status) && (row->runs > 1 || report->totals->len == 1))
		table_cell(table, "+-%.2f%%", row->spread);
	else if (request->timing.repeat != 1)
		table_cell(table, "%s", "");
	add_share(table, row);
	add_error(table, row);
}

static void add_row(struct table *table, const struct report *report, const struct row *row,
		    bool grouped)
{
	const bool unit_last = row->metric ? strlen(row->unit) > SHORT_UNIT : !row->event;
	const char *unit = unit_last ? "" : row->unit;

	stat_table_begin_row(table, report, row);
	add_count(table, row, report->totals ? COUNT_WIDTH : INTERVAL_COUNT_WIDTH, grouped);
	table_cell(table, "%s%s%-5s", unit, *unit ? " " : "", row->name);
	table_style(table, row->event ? STYLE_PLAIN : STYLE_BOLD);
	stat_table_add_certainty(table, report, row);
	if (row->metric && row->threshold > 0) {
		table_cell(table, "%s%shigh", unit_last ? row->unit : "", unit_last ? ", " : "");
		table_style(table, STYLE_RED);
	} else if (unit_last) {
		table_cell(table, "%s%s", row->figure.percent_of ? "% " : "", row->unit);
	} else if (*row->figure.unit) {
		add_figure(table, &row->figure);
	}
}

static void print_title(const struct report *report, FILE *out)
{
	const size_t count = report->totals->len;
	const size_t rounds = report->totals->at[count - 1].rounds;
	scoped(freep) char *target = target_describe(&report->options->request.target);
	scoped(freep) char *runs = NULL;

	if (rounds > 1 && count > 1)
		runs = xasprintf(" (%zu runs of each of %zu buckets)", count, rounds);
	else if (rounds > 1)
		runs = xasprintf(" (%zu runs, one for each bucket)", rounds);
	else if (report->options->request.timing.repeat != 1)
		runs = xasprintf(" (%zu run%s)", count, text_plural(count));
	fputc('\n', out);
	terminal_paragraph(out, " ", "Performance counter stats for %s%s:", target, runs ?: "");
	fputc('\n', out);
}

static void print_time(const struct stats *time, const char *name, FILE *out)
{
	fprintf(out, "%*.9f seconds %s", STAT_INDENT + COUNT_WIDTH, time->mean, name);
	if (time->count > 1)
		fprintf(out, "%*s+-%.2f%%", 14 - (int)strlen(name), "", stats_error_percent(time));
	fputc('\n', out);
}

/* As in perf: each run's time, how far that is from the mean, and a # for every 5%. */
static void print_each_run(const struct run_times *totals, FILE *out)
{
	fprintf(out, "%*s# Table of individual measurements:\n", STAT_INDENT + 4, "");
	vec_each(run, totals) {
		const double off = run->elapsed - totals->elapsed.mean;

		fprintf(out, "%*.9f (%+.9f) %.*s\n", STAT_INDENT + COUNT_WIDTH, run->elapsed, off,
			1 + (int)fmin(20 * fabs(off) / run->elapsed, 19), "####################");
	}
	fprintf(out, "\n%*s# Final result:\n", STAT_INDENT + 4, "");
}

static void print_times(const struct report *report, FILE *out)
{
	if (report->rows->len)
		fputc('\n', out);
	if (report->options->each_run)
		print_each_run(report->totals, out);
	print_time(&report->totals->elapsed, "time elapsed", out);
	if (target_scope(&report->options->request.target) == SCOPE_COMMAND) {
		print_time(&report->totals->user, "user", out);
		print_time(&report->totals->system, "sys", out);
	}
	fputc('\n', out);
}

static void print(const struct report *all, FILE *out)
{
	struct rows whole = *all->rows;
	struct report of_whole = *all, *report = &of_whole;

	while (whole.len && whole.at[whole.len - 1].aggregate->region)
		whole.len--;
	of_whole.rows = &whole;

	const struct stat_options *options = report->options;
	const bool grouped =
		options->digits ? options->digits == DIGITS_GROUPED : terminal_width(out);
	scoped(table_freep) struct table *table = stat_table_new(report, "count", "event");

	vec_each(row, report->rows)
		if (!row_in_tree(row))
			add_row(table, report, row, grouped);
	if (report->totals)
		print_title(report, out);
	else if (options->clear && terminal_width(out))
		fputs("\033[H\033[2J", out);
	table_print(table, out, STAT_INDENT);
	topdown_print(report, out);
	if (report->totals)
		print_times(report, out);
	regions_print(all, grouped, out);
	vec_each(note, report->notes)
		terminal_paragraph(out, " note: ", "%s", *note);
	if (report->totals && report->notes->len)
		fputc('\n', out);
	if (report->totals)
		topdown_print_advice(report, out);
}

static void remark(const char *text)
{
	command_warn("%s", text);
}

const struct format table_format = {.print = print, .remark = remark};
