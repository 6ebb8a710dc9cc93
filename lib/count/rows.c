#include "count/rows.h"

#include "base/clock.h"

#include <math.h>
#include <sys/param.h>

struct source {
	const struct sheet *sheet;
	const struct area *area;
	enum span span;
	double seconds;
	double *values; /* as derived_figure() takes them */
};

static void fill_values(const struct source *source)
{
	for (size_t i = 0; i < source->sheet->lines.len; i++) {
		const struct cell *cell = &source->area->cells[i];
		const struct tally *tally = &cell->spans[source->span];

		source->values[i] = source->span == SPAN_MEAN ? cell->spread.mean : tally->value;
		if (!count_has_value(tally_status(tally)))
			source->values[i] = NAN;
	}
}

/* Counters start and stop a little outside the run, which would inflate a short run's rates. */
static double seconds_of(const struct source *source, const struct line *line,
			 const struct tally *tally, uint64_t runs)
{
	const uint64_t places = tally->places - tally->refused;

	if (line->event->pmu->kind != PMU_UNCORE || !places)
		return source->seconds;
	return (double)(tally->sum.enabled + tally->sum.gap) / (double)(places * runs) /
	       NS_PER_SECOND;
}

static struct row event_row(const struct source *source, size_t index)
{
	const struct line *line = &source->sheet->lines.at[index];
	const struct cell *cell = &source->area->cells[index];
	const struct tally *tally = &cell->spans[source->span];
	const uint64_t runs = source->span == SPAN_MEAN ? source->sheet->runs : 1;
	const double scale = line->event->scale;

	return (struct row){
		.area = source->area,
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
		.spread = source->span == SPAN_MEAN ? spread_percent(&cell->spread) : 0,
		.places = tally->places,
		.derived = derived_figure(source->sheet, index, source->values,
					  seconds_of(source, line, tally, runs),
					  (double)tally->sum.enabled / (double)runs),
	};
}

/* One name may be several lines: a hybrid machine's kinds of CPU, or unmerged PMUs. */
static bool add_operand(const struct source *source, size_t origin, struct row *row, double *value)
{
	struct tally all = {0};

	for (size_t i = 0; i < source->sheet->lines.len; i++) {
		const struct line *line = &source->sheet->lines.at[i];

		if (line->event->origin != origin || line->cgroup != row->cgroup)
			continue;
		tally_add(&all, &source->area->cells[i].spans[source->span]);
		if (!isnan(source->values[i]))
			*value += source->values[i] * line->event->scale;
	}
	if (tally_status(&all) > row->status) {
		row->status = tally_status(&all);
		row->reason = tally_reason(&all);
	}
	row->share = MIN(row->share, tally_share(&all));
	row->places = MAX(row->places, all.places);
	return all.places;
}

static void add_metric(const struct source *source, const struct metric *metric, size_t line,
		       struct rows *rows)
{
	scoped(freep) double *values = xcalloc(metric->expr.names.len, sizeof(*values));
	struct row row = {.area = source->area,
			  .name = metric->name,
			  .unit = "",
			  .rank = source->sheet->lines.len + line,
			  .cgroup = source->sheet->lines.at[line].cgroup,
			  .decimals = 3,
			  .share = 1};

	for (size_t i = 0; i < metric->expr.names.len; i++) {
		if (!add_operand(source, metric->first_origin + i, &row, &values[i]))
			return;
	}
	if (count_has_value(row.status))
		row.value = expr_evaluate(&metric->expr, values, source->seconds);
	if (isnan(row.value)) {
		row.value = 0;
		row.status = COUNT_NOT_COUNTED;
		row.reason = "the expression divides by zero or overflows";
	}
	/* Enough for three significant digits of a small ratio. */
	if (row.value != 0 && fabs(row.value) < 0.1)
		row.decimals = MIN(2 - (int)floor(log10(fabs(row.value))), 12);
	vec_push(rows, row);
}

static void add_area(const struct source *source, const struct metrics *metrics, struct rows *rows)
{
	const struct line *lines = source->sheet->lines.at;
	const size_t count = source->sheet->lines.len;

	fill_values(source);
	for (size_t i = 0; i < count; i++) {
		if (!lines[i].hidden && source->area->cells[i].spans[source->span].places)
			vec_push(rows, event_row(source, i));
	}
	for (size_t i = 0; i < count; i++) {
		const size_t origin = lines[i].event->origin;

		if (i && lines[i - 1].event->origin == origin &&
		    lines[i - 1].cgroup == lines[i].cgroup)
			continue;
		vec_each(metric, metrics) {
			if (metric->first_origin == origin)
				add_metric(source, metric, i, rows);
		}
	}
}

static int compare_areas(const struct row *a, const struct row *b)
{
	for (size_t i = 0; i < ARRAY_LEN(a->area->key.ids); i++) {
		if (a->area->key.ids[i] != b->area->key.ids[i])
			return COMPARE(a->area->key.ids[i], b->area->key.ids[i]);
	}
	return 0;
}

static int by_area(const void *left, const void *right)
{
	const struct row *a = left;
	const struct row *b = right;

	return compare_areas(a, b) ?: COMPARE(a->rank, b->rank);
}

static int by_event(const void *left, const void *right)
{
	const struct row *a = left;
	const struct row *b = right;

	return COMPARE(a->rank, b->rank) ?: compare_areas(a, b);
}

struct rows rows_make(const struct sheet *sheet, const struct metrics *metrics, enum span span,
		      double seconds)
{
	scoped(freep) double *values = xcalloc(sheet->lines.len, sizeof(*values));
	struct rows rows = {0};

	vec_each(area, &sheet->areas)
		add_area(&(struct source){sheet, area, span, seconds, values}, metrics, &rows);
	/* perf's order, which scripts rely on. */
	vec_sort(&rows, aggregation_joins_cpus(sheet->aggregation) ? by_area : by_event);
	return rows;
}

void rows_free(struct rows *rows)
{
	vec_free(rows);
}
