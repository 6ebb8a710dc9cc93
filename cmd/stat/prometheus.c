/* The totals so far, for node_exporter's textfile collector. */
#include "render/prometheus.h"

#include "base/clock.h"
#include "cmd/stat/format.h"

#include <math.h>

/* Each gives NaN for a row that is not of its family. A counter that fell would read as reset. */
static double count_of(const struct row *row)
{
	return row->event && !row->event->snapshot && count_has_value(row->status) ? row->peak
										   : NAN;
}

static double level_of(const struct row *row)
{
	return row->event && row->event->snapshot && count_has_value(row->status) ? row->value
										  : NAN;
}

static double share_of(const struct row *row)
{
	return row->event ? row->share : NAN;
}

static double metric_of(const struct row *row)
{
	return !row->event && count_has_value(row->status) ? row->value : NAN;
}

static const struct family {
	const char *name, *type, *help;
	double (*value)(const struct row *row);
} families[] = {
	{"pmutool_events_total", "counter",
	 "Events since the start; an estimate where the running ratio is below 1.", count_of},
	{"pmutool_event_level", "gauge", "The latest value of an event that is a level.", level_of},
	{"pmutool_event_running_ratio", "gauge",
	 "The fraction of the time since the start that the event was really counted.", share_of},
	{"pmutool_metric", "gauge", "A metric over the totals since the start.", metric_of},
};

/* One landmark of each function's times; or, given LANDMARKS, the number of its calls. */
static void print_functions(const struct rows *rows, enum aggregation aggregation,
			    enum landmark landmark, struct prometheus_family *family)
{
	vec_each(row, rows) {
		const struct row_region *region = &row->region;

		if (!region->durations || (row > rows->at && row[-1].aggregate == row->aggregate))
			continue;

		const double value = landmark == LANDMARKS
					     ? region->calls
					     : distribution_landmark(region->durations, landmark) /
						       NS_PER_SECOND;
		const struct prometheus_label labels[] = {
			{aggregation_name(aggregation), format_aggregate_id(row, aggregation)},
			{"region", region->path},
			{"of", landmark == LANDMARKS ? NULL : landmark_name(landmark)},
		};

		if (!isnan(value))
			prometheus_sample(family, labels, ARRAY_LEN(labels), value);
	}
}

void prometheus_print(const struct rows *rows, enum aggregation aggregation, double seconds,
		      FILE *out)
{
	for (const struct family *each = families; each < families + ARRAY_LEN(families); each++) {
		scoped(prometheus_family_free) struct prometheus_family family = {
			.out = out, .name = each->name, .type = each->type, .help = each->help};

		vec_each(row, rows) {
			const struct prometheus_label labels[] = {
				{row->event ? "event" : "metric", row->name},
				{"unit", row->unit},
				{aggregation_name(aggregation),
				 format_aggregate_id(row, aggregation)},
				{"cgroup", row->cgroup},
				{"region", row->region.path},
			};

			if (!isnan(each->value(row)))
				prometheus_sample(&family, labels, ARRAY_LEN(labels),
						  each->value(row));
		}
	}

	scoped(prometheus_family_free) struct prometheus_family calls = {
		.out = out,
		.name = "pmutool_function_calls_total",
		.type = "counter",
		.help = "Calls of a function since the start."};
	scoped(prometheus_family_free) struct prometheus_family times = {
		.out = out,
		.name = "pmutool_function_call_seconds",
		.type = "gauge",
		.help = "The time of one call: the min, median, p99 or max since the start."};
	scoped(prometheus_family_free) struct prometheus_family elapsed = {
		.out = out,
		.name = "pmutool_elapsed_seconds_total",
		.type = "counter",
		.help = "The time that the totals cover."};

	print_functions(rows, aggregation, LANDMARKS, &calls);
	for (enum landmark landmark = 0; landmark < LANDMARKS; landmark++)
		print_functions(rows, aggregation, landmark, &times);
	prometheus_sample(&elapsed, NULL, 0, seconds);
}
