/* perf stat -j: its keys with its types, and then ours. */
#include "render/json.h"

#include "cmd/stat/format.h"

#include <math.h>

enum {
	DECIMALS = 6
};

static void add_event(const struct report *report, const struct row *row, json *line)
{
	/* A .scale can be so small that perf's six decimals would show nothing. */
	const bool tiny = row->value != 0 && fabs(row->value) < 1e-4;
	scoped(freep) char *value = format_value(row, tiny ? 2 * DECIMALS : DECIMALS);

	json_add_text(line, "counter-value", value);
	json_add_text(line, "unit", row->unit);
	json_add_text(line, "event", row->name);
	if (report->options->cgroups.len)
		json_add_text(line, "cgroup", row->cgroup ?: "");
	if (report->options->repeat != 1)
		json_add_real(line, "variance", row->spread, 2);
	json_add_uint(line, "event-runtime", row->sum.running);
	json_add_real(line, "pcnt-running", format_percent(row, 2), 2);
	json_add_real(line, "metric-value", row->derived.value, DECIMALS);
	json_add_text(line, "metric-unit", row->derived.unit);
	json_add_uint(line, "raw", row->sum.raw);
	json_add_uint(line, "enabled", row->sum.enabled);
	json_add_uint(line, "running", row->sum.running);
	if (row->sum.gap)
		json_add_uint(line, "gap", row->sum.gap);
	if (row->widened)
		json_add_text(line, "scope", "system-wide");
}

static void add_metric(const struct report *report, const struct row *row, json *line)
{
	json_add_text(line, "metric", row->name);
	if (report->options->cgroups.len)
		json_add_text(line, "cgroup", row->cgroup ?: "");
	json_add_real(line, "pcnt-running", format_percent(row, 2), 2);
	json_add_real(line, "metric-value", count_has_value(row->status) ? row->value : NAN, -1);
	json_add_text(line, "metric-unit", row->name);
}

static void print(const struct report *report, FILE *out)
{
	const enum aggregation aggregation = report->options->aggregation;

	vec_each(row, report->rows) {
		scoped(json_freep) json *line = json_new_object();

		if (!report->times)
			json_add_real(line, "interval", report->time, 9);
		if (aggregation)
			json_add_text(line, aggregation_name(aggregation),
				      format_area_id(row, aggregation));
		if (aggregation_joins_cpus(aggregation))
			json_add_uint(line, "aggregate-number", row->places);
		if (row->event)
			add_event(report, row, line);
		else
			add_metric(report, row, line);
		json_add_text(line, "status", count_status_name(row->status));
		if (row->reason)
			json_add_text(line, "reason", row->reason);
		if (row == report->rows->at && report->warnings->len)
			json_add_strings(line, "warnings", report->warnings);
		json_print(line, out);
	}
}

const struct format json_format = {.print = print};
