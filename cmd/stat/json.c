/* perf stat -j: its keys with its types, and then ours. */
#include "render/json.h"

#include "base/clock.h"
#include "base/text.h"
#include "cmd/stat/format.h"
#include "result/saved.h"

#include <math.h>

enum {
	DECIMALS = 6
};

/* An uncore event counts the whole system, or all that shares a region's domain. */
static const char *wide_scope(const struct row *row)
{
	return row->aggregate->region ? "shared" : "system-wide";
}

static void add_event(const struct report *report, const struct row *row, json *line)
{
	/* A .scale can be so small that perf's six decimals would show nothing. */
	const bool tiny = row->value != 0 && fabs(row->value) < 1e-4;
	scoped(freep) char *value = format_value(row, tiny ? 2 * DECIMALS : DECIMALS);

	json_add_text(line, "counter-value", value);
	json_add_text(line, "unit", row->unit);
	json_add_text(line, "event", row->name);
	if (report->options->request.target.cgroups.len)
		json_add_text(line, "cgroup", row->cgroup ?: "");
	if (report->options->request.timing.repeat != 1)
		json_add_real(line, "variance", row->spread, 2);
	json_add_uint(line, "event-runtime", row->sum.running);
	json_add_real(line, "pcnt-running", format_percent(row, 2), 2);
	json_add_real(line, "metric-value", row->figure.value, DECIMALS);
	json_add_text(line, "metric-unit", row->figure.unit);
	json_add_uint(line, "raw", row->sum.raw);
	json_add_uint(line, "enabled", row->sum.enabled);
	json_add_uint(line, "running", row->sum.running);
	if (row->sum.gap)
		json_add_uint(line, "gap", row->sum.gap);
	if (row->widened)
		json_add_text(line, "scope", wide_scope(row));
}

static void add_metric(const struct report *report, const struct row *row, json *line)
{
	const struct metric_definition *definition = row->metric ? row->metric->definition : NULL;
	const bool typed = definition && definition->source == METRIC_TYPED;

	json_add_text(line, "metric", definition ? definition->name : row->name);
	if (definition && row->metric->instance)
		json_add_text(line, "instance", row->metric->instance);
	if (report->options->request.target.cgroups.len)
		json_add_text(line, "cgroup", row->cgroup ?: "");
	if (definition && report->options->request.timing.repeat != 1)
		json_add_real(line, "variance", row->spread, 2);
	json_add_real(line, "pcnt-running", format_percent(row, 2), 2);
	json_add_real(line, "metric-value", count_has_value(row->status) ? row->value : NAN, -1);
	json_add_text(line, "metric-unit", typed ? definition->name : row->unit);
	if (definition && !isnan(row->threshold))
		json_add_bool(line, "over-threshold", row->threshold > 0);
	if (definition && row->metric->assumption)
		json_add_text(line, "assumes", row->metric->assumption);
	if (definition && row->metric->in_tree) {
		json_add_uint(line, "level", definition->level);
		json_add_text(line, "parent", definition->parent ? definition->parent->name : NULL);
	}
	if (row->widened)
		json_add_text(line, "scope", wide_scope(row));
}

/* A mean over runs need not be whole. */
static void add_number(json *line, const char *key, double number)
{
	if (number == floor(number) && number < 0x1p63)
		json_add_uint(line, key, (uint64_t)number);
	else
		json_add_real(line, key, number, 2);
}

static void add_threads(json *line, const char *prefix, const struct thread_spread *spread)
{
	const char *const names[] = {"least", "mean", "most"};
	const double values[] = {spread->least, spread->mean, spread->most};

	for (size_t i = 0; spread->threads > 1 && i < ARRAY_LEN(names); i++) {
		scoped(freep) char *key = xasprintf("%s%s", prefix, names[i]);

		json_add_real(line, key, values[i], -1);
	}
}

/* Medians cannot be merged, so a function's first line has what they were taken from. */
static void add_buckets(json *line, const struct distribution *durations)
{
	json *buckets = json_add_array(line, SAVED_BUCKETS);

	vec_each(bucket, durations) {
		json *pair = json_add_array(buckets, NULL);

		json_add_uint(pair, NULL, bucket->value);
		json_add_uint(pair, NULL, bucket->count);
	}
}

static void add_region(const struct report *report, const struct row *row, json *line)
{
	const struct row_region *region = &row->region;

	json_add_text(line, "region", region->path);
	add_number(line, "calls", region->calls);
	add_number(line, "threads", region->threads.threads);
	json_add_real(line, "seconds", region->seconds, 9);
	add_threads(line, "seconds-", &region->threads);
	json_add_real(line, "elapsed", region->elapsed, 9);
	if (region->is_estimated)
		json_add_bool(line, "elapsed-estimated", true);
	if (report->options->request.timing.repeat != 1) {
		json_add_real(line, "seconds-variance", region->seconds_spread, 2);
		json_add_real(line, "elapsed-variance", region->elapsed_spread, 2);
	}
	if (region->durations) {
		json_add_landmarks(line, region->durations);
		json_add_text(line, "way", region->cost.way);
		if (row == report->rows->at || row[-1].aggregate != row->aggregate)
			add_buckets(line, region->durations);
	}
	json_add_bool(line, "too-short", region->is_short);
	if (count_has_value(row->status))
		add_threads(line, "", &row->threads);
	if (!row->event || !row->cost.method)
		return;
	json_add_text(line, "method", row->cost.method);
	if (row->cost.has_count)
		json_add_uint(line, "pair-cost", row->cost.count);
	else
		json_add_text(line, "pair-cost", NULL);
	json_add_uint(line, "pair-ns", row->cost.ns);
}

static void add_certainty(const struct report *report, const struct row *row, json *line)
{
	if (row->status == COUNT_ESTIMATED) {
		json_add_real(line, "low", row->bounds.low, -1);
		json_add_real(line, "high", row->bounds.high, -1);
	}
	if (report->totals && report->options->request.timing.repeat != 1)
		json_add_uint(line, "runs", row->runs);
	json_add_text(line, "status", count_status_name(row->status));
	if (row->reason)
		json_add_text(line, "reason", row->reason);
	/* On every line, since the command's own output may spoil the first. */
	if (report->failure)
		json_add_text(line, "failure", report->failure);
}

/* What is true of all the rows goes on the first line. */
static void add_run(const struct report *report, json *line)
{
	static const char *const targets[] = {
		[SCOPE_CPUS] = "cpus", [SCOPE_COMMAND] = "command", [SCOPE_TASKS] = "tasks"};

	if (report->host) {
		json_add_text(line, "host", report->host);
		json_add_text(line, "target",
			      targets[target_scope(&report->options->request.target)]);
	}
	if (report->warnings->len)
		json_add_strings(line, "warnings", report->warnings);
}

static void print(const struct report *report, FILE *out)
{
	const enum aggregation aggregation = report->options->aggregation;

	vec_each(row, report->rows) {
		scoped(json_freep) json *line = json_new_object();

		if (!report->totals)
			json_add_real(line, "interval", report->time, 9);
		if (aggregation)
			json_add_text(line, aggregation_name(aggregation),
				      format_aggregate_id(row, aggregation));
		if (aggregation_joins_cpus(aggregation))
			json_add_uint(line, "aggregate-number", row->places);
		if (row->event)
			add_event(report, row, line);
		else
			add_metric(report, row, line);
		if (row->aggregate->region)
			add_region(report, row, line);
		add_certainty(report, row, line);
		if (row == report->rows->at)
			add_run(report, line);
		json_print(line, out);
	}
}

static void print_saved(const struct report *report, FILE *out)
{
	print(report, out);
	if (!report->totals)
		return;
	vec_each(row, report->rows) {
		if (row->event && text_equal(row->name, SAVED_ELAPSED))
			return;
	}

	const struct stats *elapsed = &report->totals->elapsed;
	const uint64_t ns = (uint64_t)llround(elapsed->mean * NS_PER_SECOND);
	const struct row row = {.name = SAVED_ELAPSED,
				.unit = "ns",
				.status = COUNT_EXACT,
				.value = (double)ns,
				.sum = {ns, ns, ns, 0},
				.spread = stats_error_percent(elapsed),
				.runs = elapsed->count,
				.figure.unit = ""};
	scoped(json_freep) json *line = json_new_object();

	add_event(report, &row, line);
	add_certainty(report, &row, line);
	if (!report->rows->len)
		add_run(report, line);
	json_print(line, out);
}

const struct format json_format = {.print = print}, saved_format = {.print = print_saved};
