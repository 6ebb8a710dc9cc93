#include "result/rows.h"

#include "base/clock.h"
#include "base/text.h"
#include "result/row_source.h"

#include <math.h>
#include <sys/param.h>

static struct stats over_runs(const struct cell *cell)
{
	struct stats stats = {0};

	vec_each(value, &cell->runs) {
		if (!isnan(*value))
			stats_add(&stats, *value);
	}
	return stats;
}

static double value_of(const struct cell *cell, enum span span)
{
	if (!count_has_value(tally_status(&cell->spans[span])))
		return NAN;
	return span == SPAN_MEAN ? over_runs(cell).mean : cell->spans[span].value;
}

static struct thread_spread scale_spread(struct thread_spread spread, double by)
{
	return (struct thread_spread){spread.threads, spread.least * by, spread.mean * by,
				      spread.most * by};
}

static const struct cell *cell_of(const struct row_source *source, enum quantity quantity)
{
	return &source->aggregate->cells[results_cell_of(source->results, quantity)];
}

static double quantity_of(const struct row_source *source, enum quantity quantity)
{
	return fmax(value_of(cell_of(source, quantity), source->span), 0);
}

static struct calls_cost cost_of_calls(const struct results *results)
{
	struct calls_cost all = {0};

	vec_each(line, &results->lines) {
		const struct call_cost *cost = &line->cost;
		const char **method = all.methods;

		all.ns = MAX(all.ns, cost->ns);
		all.way = all.way ?: cost->way;
		if (!cost->method)
			continue;
		while (method + 1 < all.methods + ARRAY_LEN(all.methods) && *method &&
		       !text_equal(*method, cost->method))
			method++;
		*method = cost->method;
		all.has_hardware |= line->event->pmu->kind == PMU_CORE;
		if (cost->has_count && !all.has_instructions &&
		    text_after(line->name, "instructions")) {
			all.instructions = cost->count;
			all.has_instructions = true;
		}
	}
	return all;
}

static struct row_region region_of(const struct row_source *source)
{
	const struct stats times = over_runs(cell_of(source, QUANTITY_TIME));
	const struct stats elapsed = over_runs(cell_of(source, QUANTITY_ELAPSED));
	const double time = quantity_of(source, QUANTITY_THREAD_TIME);

	return (struct row_region){
		.path = source->aggregate->path,
		.calls = quantity_of(source, QUANTITY_CALLS),
		.seconds = quantity_of(source, QUANTITY_TIME) / NS_PER_SECOND,
		.elapsed = quantity_of(source, QUANTITY_ELAPSED) / NS_PER_SECOND,
		.seconds_spread = source->span == SPAN_MEAN ? stats_error_percent(&times) : 0,
		.elapsed_spread = source->span == SPAN_MEAN ? stats_error_percent(&elapsed) : 0,
		.threads = scale_spread(
			results_spread(source->aggregate,
				       results_cell_of(source->results, QUANTITY_THREAD_TIME),
				       source->span),
			1.0 / NS_PER_SECOND),
		.durations = source->aggregate->durations
				     ? &source->aggregate->durations->spans[source->span]
				     : NULL,
		.cost = cost_of_calls(source->results),
		.logged_share =
			tally_share(&cell_of(source, QUANTITY_ELAPSED)->spans[source->span]),
		.is_estimated =
			tally_status(&cell_of(source, QUANTITY_ELAPSED)->spans[source->span]) ==
			COUNT_ESTIMATED,
		.is_short = time > 0 &&
			    quantity_of(source, QUANTITY_OVERHEAD) * 100 > time * TOO_SHORT_PERCENT,
	};
}

double row_source_seconds(const struct row_source *source, size_t run)
{
	if (!source->aggregate->region)
		return source->results->runs.at[run].elapsed;
	return cell_of(source, QUANTITY_ELAPSED)->runs.at[run] / NS_PER_SECOND;
}

/* Counters start and stop a little outside the run, which would inflate a short run's rates. */
static double seconds_of(const struct row_source *source, const struct line *line,
			 const struct tally *tally, uint64_t runs)
{
	const uint64_t places = tally->places - tally->refused;

	if (line->event->pmu->kind != PMU_UNCORE || !places || source->aggregate->region)
		return source->seconds;
	return (double)(tally->sum.enabled + tally->sum.gap) / (double)(places * runs) /
	       NS_PER_SECOND;
}

struct margin row_source_margin(const struct row_source *source, size_t line)
{
	const struct cell *cell = &source->aggregate->cells[line];
	const uint64_t runs = source->span == SPAN_MEAN ? over_runs(cell).count : 1;
	struct margin margin = {0};

	margin_add(&margin, &cell->spans[source->span].margin,
		   source->results->lines.at[line].event->scale / (double)(runs ?: 1));
	return margin;
}

struct bounds row_bounds(const struct row *row, const struct margin *margin)
{
	if (row->status != COUNT_ESTIMATED || margin->laps < MARGIN_LEAST_LAPS ||
	    margin->fixed_order)
		return (struct bounds){NAN, NAN};
	return margin_bounds(margin, row->value);
}

double row_error_percent(const struct row *row)
{
	const double reach = fmax(row->value - row->bounds.low, row->bounds.high - row->value);

	return reach == 0 ? 0 : 100 * reach / fabs(row->value);
}

static struct row event_row(const struct row_source *source, size_t index)
{
	const struct line *line = &source->results->lines.at[index];
	const struct cell *cell = &source->aggregate->cells[index];
	const struct tally *tally = &cell->spans[source->span];
	const uint64_t runs = source->span == SPAN_MEAN ? source->results->runs.len : 1;
	const double scale = line->event->scale;
	const struct stats spread = over_runs(cell);
	const struct margin margin = row_source_margin(source, index);
	struct row row = {
		.aggregate = source->aggregate,
		.rank = index,
		.event = line->event,
		.name = line->name,
		.unit = line->event->unit ?: "",
		.cgroup = line->cgroup,
		.widened = line->widened,
		.status = tally_status(tally),
		.reason = tally_reason(tally),
		.value = isnan(source->values[index]) ? 0 : source->values[index] * scale,
		.decimals = floor(scale) == scale ? 0 : 2,
		.sum = {tally->sum.raw / runs, tally->sum.enabled / runs, tally->sum.running / runs,
			tally->sum.gap / runs},
		.share = tally_share(tally),
		.spread = source->span == SPAN_MEAN ? stats_error_percent(&spread) : 0,
		.runs = spread.count,
		.fixed_order = margin.fixed_order,
		.peak = cell->peak * scale,
		.places = tally->places,
		.figure = figures_evaluate(source->results->figures, index, source->values,
					   seconds_of(source, line, tally, runs),
					   (double)tally->sum.enabled / (double)runs),
		.region = source->region,
		.threads =
			scale_spread(results_spread(source->aggregate, index, source->span), scale),
		.cost = line->cost,
	};

	row.bounds = row_bounds(&row, &margin);
	/* The count cannot be less than what was really counted. */
	if (row.bounds.low < (double)row.sum.raw * scale)
		row.bounds.low = fmin((double)row.sum.raw * scale, row.value);
	return row;
}

static void add_aggregate(const struct row_source *source, struct rows *rows)
{
	const struct line *lines = source->results->lines.at;
	const size_t count = source->results->lines.len;

	for (size_t i = 0; i < count; i++)
		source->values[i] = value_of(&source->aggregate->cells[i], source->span);
	for (size_t i = 0; i < count; i++) {
		if (!lines[i].hidden && source->aggregate->cells[i].spans[source->span].places)
			vec_push(rows, event_row(source, i));
	}
	rows_add_metrics(source, rows);
}

int rows_compare_aggregates(const struct row *a, const struct row *b)
{
	for (size_t i = 0; i < ARRAY_LEN(a->aggregate->key.ids); i++) {
		if (a->aggregate->key.ids[i] != b->aggregate->key.ids[i])
			return COMPARE(a->aggregate->key.ids[i], b->aggregate->key.ids[i]);
	}
	return 0;
}

/* Regions follow the whole run, each with its rows together. 0 if neither row is of a region. */
static int compare_regions(const struct row *a, const struct row *b)
{
	const struct region *left = a->aggregate->region, *right = b->aggregate->region;

	if (!left || !right)
		return COMPARE(left != NULL, right != NULL);
	return rows_compare_aggregates(a, b) ?: region_compare(left, right);
}

static int by_aggregate(const void *left, const void *right)
{
	const struct row *a = left;
	const struct row *b = right;

	return rows_compare_aggregates(a, b) ?: COMPARE(a->rank, b->rank);
}

static int by_event(const void *left, const void *right)
{
	const struct row *a = left;
	const struct row *b = right;

	return compare_regions(a, b) ?: COMPARE(a->rank, b->rank) ?: rows_compare_aggregates(a, b);
}

struct rows rows_make(const struct results *results, enum span span, double seconds)
{
	scoped(freep) double *values = xcalloc(results->lines.len, sizeof(*values));
	struct rows rows = {0};

	vec_each(aggregate, &results->aggregates) {
		struct row_source source = {results, aggregate, span, seconds, .values = values};

		if (aggregate->region) {
			source.region = region_of(&source);
			source.seconds = source.region.elapsed;
		}
		add_aggregate(&source, &rows);
	}
	/* perf's order, which scripts rely on. */
	vec_sort(&rows, aggregation_joins_cpus(results->aggregation) ? by_aggregate : by_event);
	return rows;
}

void rows_drop_events(struct rows *rows, size_t first_origin, bool figures)
{
	size_t kept = 0;

	vec_each(row, rows) {
		const bool dropped = row->event && row->event->origin >= first_origin;

		if (dropped && !(figures && *row->figure.unit))
			continue;
		rows->at[kept] = *row;
		if (dropped) {
			struct row *bare = &rows->at[kept];

			bare->event = NULL;
			bare->value = bare->figure.value;
			bare->decimals = bare->figure.decimals;
			bare->unit = bare->figure.unit;
			bare->spread = 0;
			bare->bounds = (struct bounds){NAN, NAN};
		}
		kept++;
	}
	rows->len = kept;
}

void rows_free(struct rows *rows)
{
	vec_free(rows);
}
