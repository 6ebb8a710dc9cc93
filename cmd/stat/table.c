/* The table for people. Its first and last lines keep perf's words, which scripts look for. */
#include "render/table.h"

#include "base/text.h"
#include "cmd/stat/format.h"

#include <inttypes.h>
#include <sys/param.h>

enum {
	INDENT = 1,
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

static void add_count(struct table *table, const struct row *row, int width, bool grouped)
{
	scoped(freep) char *plain = format_value(row, row->decimals);
	scoped(freep) char *text = grouped ? group_digits(plain) : take(plain);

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

/* Four digits and few words, so that a row fits in 80 columns. */
static void add_derived(struct table *table, const struct derived *derived)
{
	const double value = derived->value;
	const int decimals = value < 9.9995 ? 3 : value < 99.995 ? 2 : value < 999.95 ? 1 : 0;

	if (derived->percent_of)
		table_cell(table, "%5.*f%% %s", MIN(decimals, 2), value, derived->percent_of);
	else
		table_cell(table, "%5.*f %s", decimals, value, derived->unit);
}

static void add_columns(struct table *table, const struct report *report)
{
	const struct stat_options *options = report->options;
	const bool titled = report->times || report->first;
	const struct {
		const char *title;
		bool shown;
		unsigned int flags;
	} columns[] = {
		{"time", !report->times, COLUMN_RIGHT},
		{"", options->aggregation, 0},
		{"count", true, COLUMN_RIGHT},
		{"event", true, 0},
		{"cgroup", options->cgroups.len, 0},
		{"spread", options->repeat != 1, COLUMN_RIGHT | COLUMN_OPTIONAL},
		{"running", true, 0},
		{"", true, COLUMN_OPTIONAL | COLUMN_CUT},
	};

	for (size_t i = 0; i < ARRAY_LEN(columns); i++) {
		if (columns[i].shown)
			table_column(table, titled ? columns[i].title : "", columns[i].flags);
	}
}

static void add_row(struct table *table, const struct report *report, const struct row *row,
		    bool grouped)
{
	const struct stat_options *options = report->options;

	table_row(table);
	if (!report->times)
		table_cell(table, "%6.3f", report->time);
	if (options->aggregation)
		table_cell(table, "%s", row->area->name);
	add_count(table, row, report->times ? COUNT_WIDTH : INTERVAL_COUNT_WIDTH, grouped);
	table_cell(table, "%s%s%-5s", row->unit, *row->unit ? " " : "", row->name);
	table_style(table, row->event ? STYLE_PLAIN : STYLE_BOLD);
	if (options->cgroups.len)
		table_cell(table, "%-6s", row->cgroup ?: "");
	if (options->repeat != 1 && report->times && row->event && count_has_value(row->status))
		table_cell(table, "+-%.2f%%", row->spread);
	else if (options->repeat != 1)
		table_cell(table, "%s", "");
	add_share(table, row);
	if (*row->derived.unit)
		add_derived(table, &row->derived);
}

static char *describe_target(const struct stat_options *options)
{
	scoped(strings_free) struct strings words = {0};

	if (options->has_cpus) {
		scoped(freep) char *cpus = cpuset_format(&options->cpus);

		return xasprintf("'CPU(s) %s'", cpus);
	}
	if (options->scope == SCHEDULE_CPUS)
		return xstrdup("'system wide'");
	vec_each(task, &options->tasks)
		strings_add(&words, "%d", task->id);
	for (char **word = options->command; !options->tasks.len && *word; word++)
		strings_add(&words, "%s", *word);

	scoped(freep) char *text = strings_join(&words, options->tasks.len ? "," : " ");

	if (!options->tasks.len)
		return xasprintf("'%s'", text);
	return xasprintf("%s id '%s'", options->tasks.at[0].whole_process ? "process" : "thread",
			 text);
}

static void print_title(const struct report *report, FILE *out)
{
	const struct times *times = report->times;
	scoped(freep) char *target = describe_target(report->options);
	scoped(freep) char *runs = NULL;

	if (times->rounds > 1 && times->elapsed.count > 1)
		runs = xasprintf(" (%" PRIu64 " runs of each of %zu buckets)", times->elapsed.count,
				 times->rounds);
	else if (times->rounds > 1)
		runs = xasprintf(" (%zu runs, one for each bucket)", times->rounds);
	else if (report->options->repeat != 1)
		runs = xasprintf(" (%" PRIu64 " run%s)", times->elapsed.count,
				 text_plural(times->elapsed.count));
	fputc('\n', out);
	terminal_paragraph(out, " ", "Performance counter stats for %s%s:", target, runs ?: "");
	fputc('\n', out);
}

static void print_time(const struct spread *time, const char *name, FILE *out)
{
	fprintf(out, "%*.9f seconds %s", INDENT + COUNT_WIDTH, time->mean, name);
	if (time->count > 1)
		fprintf(out, "%*s+-%.2f%%", 14 - (int)strlen(name), "", spread_percent(time));
	fputc('\n', out);
}

static void print_times(const struct report *report, FILE *out)
{
	if (report->rows->len)
		fputc('\n', out);
	print_time(&report->times->elapsed, "time elapsed", out);
	if (report->options->scope == SCHEDULE_COMMAND) {
		print_time(&report->times->user, "user", out);
		print_time(&report->times->system, "sys", out);
	}
	fputc('\n', out);
}

static void print(const struct report *report, FILE *out)
{
	const struct stat_options *options = report->options;
	const bool grouped =
		options->digits ? options->digits == DIGITS_GROUPED : terminal_width(out);
	scoped(table_freep) struct table *table = table_new();

	add_columns(table, report);
	vec_each(row, report->rows)
		add_row(table, report, row, grouped);
	if (report->times)
		print_title(report, out);
	table_print(table, out, INDENT);
	if (report->times)
		print_times(report, out);
	vec_each(note, report->notes)
		terminal_paragraph(out, " note: ", "%s", *note);
	if (report->times && report->notes->len)
		fputc('\n', out);
}

static void remark(const char *text)
{
	command_warn("%s", text);
}

const struct format table_format = {.print = print, .remark = remark};
