/* The rows of the metrics, from the lines of their events. */
#include "result/row_source.h"

#include <math.h>
#include <sys/param.h>

/* One cgroup's lines, added up by origin: a name may stand for several PMUs or kinds of CPU. */
struct origin_sums {
	const struct row_source *source;
	const char *cgroup;
	size_t count;
	struct origin_sum {
		struct tally tally;
		struct margin margin; /* of its value */
		size_t line;          /* the first */
		bool is_unused_kind;  /* of core, on a hybrid machine: the task never ran there */
	} * at;
	double *values; /* as metric_evaluate() takes them: for the span, and then for each run */
	size_t runs;
};

static void origin_sums_free(struct origin_sums *sums)
{
	free(sums->at);
	free(sums->values);
}

static const struct pmu *pmu_of(const struct origin_sums *sums, const struct origin_sum *sum)
{
	return sums->source->results->lines.at[sum->line].event->pmu;
}

static void add_value(double *sum, double value)
{
	if (!isnan(value))
		*sum = value + (isnan(*sum) ? 0 : *sum);
}

/* A kind of core on which the task never ran counted nothing, and so adds 0 to the sum. */
static void find_unused_kinds(struct origin_sums *sums)
{
	for (size_t origin = 0; origin < sums->count; origin++) {
		struct origin_sum *sum = &sums->at[origin];

		sum->is_unused_kind =
			sum->tally.places && tally_reason(&sum->tally) == tally_idle_reason &&
			pmu_of(sums, sum)->kind == PMU_CORE && pmu_of(sums, sum)->has_cpus;
		for (size_t run = 0; sum->is_unused_kind && run <= sums->runs; run++)
			sums->values[run * sums->count + origin] = 0;
	}
}

static bool ran_on_another_kind(const struct origin_sums *sums, const struct metric *metric,
				const struct origin_sum *unused)
{
	vec_each(origin, &metric->formula.operands) {
		const struct origin_sum *sum = &sums->at[*origin];

		if (count_has_value(tally_status(&sum->tally)) &&
		    pmu_of(sums, sum)->kind == PMU_CORE &&
		    pmu_of(sums, sum) != pmu_of(sums, unused))
			return true;
	}
	return false;
}

static struct origin_sums sum_origins(const struct row_source *source, const char *cgroup)
{
	const struct results *results = source->results;
	struct origin_sums sums = {source, cgroup, results->plan->events.list.origins,
				   .runs = source->span == SPAN_MEAN ? results->runs.len : 0};

	sums.at = xcalloc(sums.count, sizeof(*sums.at));
	sums.values = xcalloc(sums.count * (1 + sums.runs), sizeof(*sums.values));
	for (size_t i = 0; i < sums.count * (1 + sums.runs); i++)
		sums.values[i] = NAN;
	for (size_t i = results->lines.len; i--;) {
		const struct event *event = results->lines.at[i].event;
		const struct cell *cell = &source->aggregate->cells[i];
		double *values = &sums.values[event->origin];

		if (results->lines.at[i].cgroup != cgroup)
			continue;
		sums.at[event->origin].line = i;
		tally_add(&sums.at[event->origin].tally, &cell->spans[source->span]);
		add_value(values, source->values[i] * event->scale);

		const struct margin margin = row_source_margin(source, i);

		margin_add(&sums.at[event->origin].margin, &margin, 1);
		for (size_t run = 0; run < sums.runs && run < cell->runs.len; run++)
			add_value(values + (1 + run) * sums.count,
				  cell->runs.at[run] * event->scale);
	}
	find_unused_kinds(&sums);
	return sums;
}

/* A metric is as certain as the least certain of its events. False if one is not counted here. */
static bool judge(const struct origin_sums *sums, struct row *row)
{
	vec_each(origin, &row->metric->formula.operands) {
		const struct origin_sum *sum = &sums->at[*origin];

		if (!sum->tally.places)
			return false;
		if (sum->is_unused_kind && ran_on_another_kind(sums, row->metric, sum))
			continue;
		if (tally_status(&sum->tally) > row->status) {
			row->status = tally_status(&sum->tally);
			row->reason = tally_reason(&sum->tally);
		}
		row->share = MIN(row->share, tally_share(&sum->tally));
		row->places = MAX(row->places, sum->tally.places);
		row->widened |= sums->source->results->lines.at[sum->line].widened;
	}
	if (row->region.is_estimated && formula_uses_seconds(&row->metric->formula)) {
		row->status = MAX(row->status, COUNT_ESTIMATED);
		row->share = MIN(row->share, row->region.logged_share);
	}
	if (row->metric->reason) {
		row->status = COUNT_NOT_SUPPORTED;
		row->reason = row->metric->reason;
	}
	return true;
}

/* Each change to its events' values is carried through the formula. It rests on the fewest laps. */
static struct margin margin_through(const struct origin_sums *sums, const struct row *row)
{
	const struct indexes *operands = &row->metric->formula.operands;
	scoped(freep) double *values = xmemdup(sums->values, sums->count * sizeof(*values));
	struct margin margin = {.laps = UINT32_MAX};

	vec_each(origin, operands) {
		margin.fixed_order |= sums->at[*origin].margin.fixed_order;
		if (tally_status(&sums->at[*origin].tally) == COUNT_ESTIMATED)
			margin.laps = MIN(margin.laps, sums->at[*origin].margin.laps);
	}
	for (size_t i = 0; i < MARGIN_CHANGES; i++) {
		vec_each(origin, operands)
			values[*origin] = sums->values[*origin] +
					  *margin_change(&sums->at[*origin].margin, i);

		const double value = metric_evaluate(row->metric, values, sums->source->seconds);

		*margin_change(&margin, i) = (float)(value - row->value);
		margin.laps = isnan(value) ? 0 : margin.laps;
	}
	return margin;
}

static struct stats over_runs(const struct origin_sums *sums, const struct metric *metric)
{
	struct stats stats = {0};

	for (size_t run = 0; run < sums->runs; run++) {
		const double value = metric_evaluate(metric, sums->values + (1 + run) * sums->count,
						     row_source_seconds(sums->source, run));

		if (!isnan(value))
			stats_add(&stats, value);
	}
	return stats;
}

static bool has_children(const struct metrics *metrics, const struct metric_definition *parent)
{
	vec_each(definition, &metrics->library)
		if (definition->parent == parent)
			return true;
	return false;
}

static void add_metric(const struct origin_sums *sums, const struct metric *metric,
		       struct rows *rows)
{
	const struct row_source *source = sums->source;
	struct row row = {
		.aggregate = source->aggregate,
		.rank = source->results->lines.len + sums->at[metric->formula.operands.at[0]].line,
		.metric = metric,
		.name = metric->label,
		.unit = metric->unit,
		.cgroup = sums->cgroup,
		.share = 1,
		.threshold = NAN,
		.has_parts = metric->in_tree && has_children(&source->results->plan->events.metrics,
							     metric->definition),
		.region = source->region,
	};

	if (!judge(sums, &row))
		return;
	if (count_has_value(row.status)) {
		row.value = metric_evaluate(metric, sums->values, source->seconds);
		row.threshold = metric_threshold(metric, sums->values, source->seconds);

		const struct stats runs = over_runs(sums, metric);

		row.spread = stats_error_percent(&runs);
		row.runs = runs.count;
	}
	if (isnan(row.value)) {
		row.value = 0;
		row.status = COUNT_NOT_COUNTED;
		row.reason = "the expression divides by zero or overflows";
	}

	const struct margin margin = row.status == COUNT_ESTIMATED && !row.region.is_estimated
					     ? margin_through(sums, &row)
					     : (struct margin){0};

	row.bounds = row_bounds(&row, &margin);
	row.fixed_order = margin.fixed_order;
	/* Enough for three significant digits of a small ratio. */
	row.decimals = row.value != 0 && fabs(row.value) < 0.1
			       ? MIN(2 - (int)floor(log10(fabs(row.value))), 12)
			       : 3;
	vec_push(rows, row);
}

void rows_add_metrics(const struct row_source *source, struct rows *rows)
{
	const struct metrics *metrics = &source->results->plan->events.metrics;
	scoped(intern_free) struct intern cgroups = {0};

	for (size_t i = 0; metrics->len && i < source->results->lines.len; i++) {
		const char *cgroup = source->results->lines.at[i].cgroup;
		const size_t known = cgroups.keys.len;

		if (intern_add(&cgroups, &cgroup, sizeof(cgroup)) < known)
			continue;

		scoped(origin_sums_free) struct origin_sums sums = sum_origins(source, cgroup);

		vec_each(metric, metrics)
			add_metric(&sums, metric, rows);
	}
}
