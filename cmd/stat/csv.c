/* perf stat -x: its fields, in its order. */
#include "render/csv.h"

#include "cmd/stat/format.h"
#include "render/terminal.h"

#include <inttypes.h>
#include <string.h>

static void print_prefix(const struct report *report, const struct row *row, struct csv *csv)
{
	const int width = strchr(csv->separator, ' ') ? 0 : 16;

	if (!report->totals)
		csv_field(csv, "%*.9f", width, report->time);
	else if (report->options->request.timing.interval_ns && !report->options->bare_summary)
		csv_field(csv, "%*s", width, "summary");
	if (row->aggregate->name)
		csv_field(csv, "%s", row->aggregate->name);
	if (aggregation_joins_cpus(report->options->aggregation))
		csv_field(csv, "%" PRIu32, row->places);
}

static void print_blanks(struct csv *csv, int count)
{
	while (count--)
		csv_field(csv, "%s", "");
}

static void print_event(const struct stat_options *options, const struct row *row,
			const char *value, struct csv *csv)
{
	csv_field(csv, "%s", value);
	csv_field(csv, "%s", row->unit);
	csv_field(csv, "%s", row->name);
	if (options->request.target.cgroups.len)
		csv_field(csv, "%s", row->cgroup ?: "");
	if (options->request.timing.repeat != 1)
		csv_field(csv, "%.2f%%", row->spread);
	csv_field(csv, "%" PRIu64, row->sum.running);
	csv_field(csv, "%.2f", format_percent(row, 2));
	if (*row->figure.unit)
		csv_field(csv, "%.*f", row->figure.decimals, row->figure.value);
	else
		print_blanks(csv, 1);
	csv_field(csv, "%s", row->figure.unit);
}

/* A line with no count, like an event's second metric in perf. */
static void print_metric(const struct stat_options *options, const struct row *row,
			 const char *value, struct csv *csv)
{
	print_blanks(csv, 3);
	if (options->request.target.cgroups.len)
		csv_field(csv, "%s", row->cgroup ?: "");
	print_blanks(csv, options->request.timing.repeat != 1 ? 2 : 1);
	csv_field(csv, "%.2f", format_percent(row, 2));
	csv_field(csv, "%s", value);
	csv_field(csv, "%s%s%s", row->unit, *row->unit ? "  " : "", row->name);
}

/* These come last, so that perf's fields keep their places. */
static void print_region(const struct row_region *region, struct csv *csv)
{
	if (!region->path) {
		print_blanks(csv, 4);
		return;
	}
	csv_field(csv, "%s", region->path);
	csv_field(csv, "%.0f", region->calls);
	csv_field(csv, "%.9f", region->seconds);
	csv_field(csv, "%s", region->is_short ? "too short" : "");
}

static void print_function(const struct row_region *region, struct csv *csv)
{
	if (region->path)
		csv_field(csv, "%.0f", region->threads.threads);
	else
		print_blanks(csv, 1);
	if (!region->durations) {
		print_blanks(csv, LANDMARKS + 2);
		return;
	}
	for (enum landmark landmark = 0; landmark < LANDMARKS; landmark++) {
		const double ns = distribution_landmark(region->durations, landmark);

		if (isnan(ns))
			print_blanks(csv, 1);
		else
			csv_field(csv, "%.0f", ns);
	}
	csv_field(csv, "%s", region->cost.way ?: "");
	csv_field(csv, "%" PRIu64, region->cost.ns);
}

static void print(const struct report *report, FILE *out)
{
	struct csv csv = {.out = out, .separator = report->options->separator};

	vec_each(row, report->rows) {
		scoped(freep) char *value = format_value(row, row->decimals);

		print_prefix(report, row, &csv);
		if (row->event)
			print_event(report->options, row, value, &csv);
		else
			print_metric(report->options, row, value, &csv);
		if (count_has_regions(&report->options->request))
			print_region(&row->region, &csv);
		if (report->options->request.functions.len)
			print_function(&row->region, &csv);
		csv_end_line(&csv);
	}
}

/* perf's own files have comments like this. */
static void remark(const char *text)
{
	terminal_line(stderr, STYLE_PLAIN, "# %s", text);
}

const struct format csv_format = {.print = print, .remark = remark, .notes_are_warnings = true};
