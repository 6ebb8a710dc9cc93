#include "result/results.h"

#include "base/text.h"

#include <math.h>
#include <sys/param.h>

/* One event in one place, over the current run. */
struct series {
	int64_t key[4];
	size_t line, aggregate;
	struct series_sum {
		struct reading reading;
		bool seen, refused;
		const char *trouble;
	} spans[SPAN_MEAN];
	struct series_laps {
		struct lap_sums spans[SPAN_MEAN];
		struct lap_pair pair;
	} * laps;             /* NULL until there are any that tell its error */
	bool fixed_order;     /* the kernel has taken over its turns */
	size_t round, rounds; /* the latest that gave a quantity, and how many have */
};

/* The values of one cell in each thread. */
struct cell_threads {
	struct thread_values {
		struct stats stats;
		uint64_t thread; /* the latest, whose value may not be whole yet; or 0 */
		double value;
	} open[SPAN_MEAN];
	struct thread_spread spans[SPANS];
	size_t runs; /* that the mean is of */
};

const char *aggregation_name(enum aggregation aggregation)
{
	static const char *const names[] = {
		[AGGREGATE_CPU] = "cpu",   [AGGREGATE_THREAD] = "thread",
		[AGGREGATE_CORE] = "core", [AGGREGATE_CLUSTER] = "cluster",
		[AGGREGATE_DIE] = "die",   [AGGREGATE_SOCKET] = "socket",
		[AGGREGATE_NODE] = "node",
	};

	return names[aggregation];
}

static struct aggregate_key key_of(enum aggregation aggregation, const struct count_place *place)
{
	const struct cpu_place *ids = &place->ids;
	/* As in perf, a machine without dies or nodes has one of each. */
	const int die = MAX(ids->die, 0);

	switch (aggregation) {
	case AGGREGATE_CPU:
		return (struct aggregate_key){{place->cpu}};
	case AGGREGATE_THREAD:
		return (struct aggregate_key){{place->thread->tid}};
	case AGGREGATE_CORE:
		return (struct aggregate_key){{ids->socket, die, ids->core, ids->cluster}};
	case AGGREGATE_CLUSTER:
		return (struct aggregate_key){{ids->socket, die, ids->cluster}};
	case AGGREGATE_DIE:
		return (struct aggregate_key){{ids->socket, die}};
	case AGGREGATE_SOCKET:
		return (struct aggregate_key){{ids->socket}};
	case AGGREGATE_NODE:
		return (struct aggregate_key){{MAX(ids->node, 0)}};
	default:
		return (struct aggregate_key){0};
	}
}

/* Some Arm kernels number the cores from 0 in each cluster, so perf's name may be taken. */
static char *core_name(const struct results *results, const int *ids)
{
	vec_each(aggregate, &results->aggregates) {
		if (memcmp(aggregate->key.ids, ids, 3 * sizeof(*ids)) == 0)
			return xasprintf("S%d-D%d-CLS%d-C%d", ids[0], ids[1], ids[3], ids[2]);
	}
	return xasprintf("S%d-D%d-C%d", ids[0], ids[1], ids[2]);
}

static char *name_of(const struct results *results, const struct count_place *place, const int *ids)
{
	switch (results->aggregation) {
	case AGGREGATE_CPU:
		return xasprintf("CPU%d", ids[0]);
	case AGGREGATE_THREAD:
		return xasprintf("%s-%d", place->thread->name, ids[0]);
	case AGGREGATE_CORE:
		return core_name(results, ids);
	case AGGREGATE_CLUSTER:
		return xasprintf("S%d-D%d-CLS%d", ids[0], ids[1], ids[2]);
	case AGGREGATE_DIE:
		return xasprintf("S%d-D%d", ids[0], ids[1]);
	case AGGREGATE_SOCKET:
		return xasprintf("S%d", ids[0]);
	case AGGREGATE_NODE:
		return xasprintf("N%d", ids[0]);
	default:
		return NULL;
	}
}

/* A metric's event is shown unless an earlier line shows it already. */
static bool is_repeat(const struct results *results, const struct line *line)
{
	vec_each(other, &results->lines) {
		if (other->cgroup == line->cgroup && other->event->tool == line->event->tool &&
		    event_same(other->event, line->event))
			return true;
	}
	return false;
}

/* Adds it if it is not there. */
static size_t find_line(struct results *results, const struct counted *counted, bool merge)
{
	const struct metrics *metrics = &results->plan->events.metrics;
	const struct event *event = counted->event;
	const bool merged = event->merged_name && merge;
	struct line line = {.name = merged ? event->merged_name : event->name,
			    .event = event,
			    .cgroup = counted->cgroup,
			    .widened = counted->widened};

	for (size_t i = results->lines.len; merged && i--;) {
		const struct line *other = &results->lines.at[i];

		if (other->cgroup != line.cgroup || other->event->origin != event->origin)
			break;
		if (text_equal(other->name, line.name))
			return i;
	}
	line.hidden = event->origin >= metrics->shown ||
		      (event->origin >= metrics->typed && is_repeat(results, &line));
	vec_push(&results->lines, line);
	return results->lines.len - 1;
}

void results_init(struct results *results, const struct count_plan *plan,
		  struct results_shape shape)
{
	*results = (struct results){
		.plan = plan, .aggregation = shape.aggregation, .no_scale = shape.no_scale};
	vec_each(counted, &plan->counted)
		vec_push(&results->line_of, find_line(results, counted, !shape.no_merge));

	scoped(freep) struct figure_line *shown = xcalloc(results->lines.len, sizeof(*shown));

	vec_each(line, &results->lines)
		if (!line->hidden)
			shown[line - results->lines.at] =
				(struct figure_line){line->event, line->cgroup, line->widened};
	results->figures = figures_new(shown, results->lines.len);
}

static size_t cells_in(const struct results *results, const struct region *region)
{
	return region ? results_cell_of(results, QUANTITIES) : results->lines.len;
}

/* Adds it if it is not there. */
static size_t find_aggregate(struct results *results, const struct count_place *place)
{
	const struct {
		struct aggregate_key key;
		const struct region *region;
	} both = {key_of(results->aggregation, place), place->region};
	const struct aggregate_key key = both.key;
	const uint32_t number = intern_add(&results->aggregate_numbers, &both, sizeof(both));

	const struct region *region = place->region;
	const size_t cells = cells_in(results, region);

	if (number == results->aggregates.len)
		vec_push(&results->aggregates,
			 {key, name_of(results, place, key.ids),
			  xcalloc(cells, sizeof(struct cell)), region,
			  region ? region_path(region) : NULL,
			  .threads = region ? xcalloc(cells, sizeof(struct cell_threads)) : NULL});
	return number;
}

/* Adds it if it is not there. */
static struct series *find_series(struct results *results, const struct observation *observation)
{
	const struct count_place *place = observation->place;
	const enum quantity quantity = observation->quantity;
	/* A region's threads are pooled, and so are its rounds, each a process of its own. */
	const bool has_thread = place->cpu < 0 && (!place->region || results->aggregation);
	const int64_t key[] = {quantity ? -(int64_t)quantity : (int64_t)observation->counted,
			       place->cpu, has_thread ? place->thread->tid : 0,
			       (intptr_t)place->region};
	/* Each interval brings the places in the same order, and there may be 100,000 of them. */
	const size_t next = results->next_series;
	const size_t number = next < results->series.len && memcmp(results->series.at[next].key,
								   key, sizeof(key)) == 0
				      ? next
				      : intern_add(&results->series_numbers, key, sizeof(key));

	if (number == results->series.len)
		vec_push(&results->series,
			 {{key[0], key[1], key[2], key[3]},
			  .line = quantity ? results_cell_of(results, quantity)
					   : results->line_of.at[observation->counted],
			  .aggregate = find_aggregate(results, place),
			  .round = observation->round,
			  .rounds = 1});
	results->next_series = number + 1;
	return &results->series.at[number];
}

static bool is_level_at(const struct results *results, size_t line)
{
	return line < results->lines.len && results->lines.at[line].event->snapshot;
}

static struct tally tally_at(const struct results *results, size_t line, struct reading reading)
{
	const bool as_counted = results->no_scale && line < results->lines.len;

	return (as_counted ? tally_unscaled : tally_of)(reading, is_level_at(results, line));
}

static void end_thread(struct thread_values *values)
{
	if (values->thread)
		stats_add(&values->stats, values->value);
	*values = (struct thread_values){.stats = values->stats};
}

/* A thread's observations of one region come together, and may be several for one line. */
static void observe_thread(struct results *results, const struct series *series,
			   const struct observation *observation)
{
	struct aggregate *aggregate = &results->aggregates.at[series->aggregate];

	/* A thread names itself after it has started, and an exec renames it. */
	if (results->aggregation == AGGREGATE_THREAD) {
		free(aggregate->name);
		aggregate->name = name_of(results, observation->place, aggregate->key.ids);
	}
	if (!aggregate->region)
		return;

	struct thread_values *values =
		&aggregate->threads[series->line]
			 .open[observation->is_recap ? SPAN_RUN : SPAN_INTERVAL];
	const struct tally tally = tally_at(results, series->line, observation->reading);
	const uint64_t thread = observation->thread ^ (uint64_t)observation->round << 48;

	if (values->thread != thread)
		end_thread(values);
	if (tally.unseen && !tally.sum.running)
		return;
	values->thread = thread;
	values->value += tally.value;
}

static void observe_durations(struct aggregate *aggregate, const struct distribution *durations)
{
	aggregate->durations = aggregate->durations ?: xcalloc(1, sizeof(*aggregate->durations));
	distribution_merge(&aggregate->durations->open, durations);
}

void results_observe(struct results *results, const struct observation *observation)
{
	const struct reading *reading = &observation->reading;
	struct series *series = find_series(results, observation);
	const bool is_level = is_level_at(results, series->line);

	if (observation->thread)
		observe_thread(results, series, observation);
	if (observation->is_recap)
		return;
	if (observation->durations)
		observe_durations(&results->aggregates.at[series->aggregate],
				  observation->durations);
	if (observation->cost)
		results->lines.at[series->line].cost = *observation->cost;
	series->rounds += observation->quantity && observation->round != series->round;
	series->round = observation->round;
	for (struct series_sum *sum = series->spans; sum < series->spans + SPAN_MEAN; sum++) {
		if (!is_level || reading->running)
			sum->reading.raw = reading->raw + (is_level ? 0 : sum->reading.raw);
		sum->reading.enabled += reading->enabled;
		sum->reading.running += reading->running;
		sum->reading.gap += reading->gap;
		sum->seen = true;
		sum->refused |= observation->refused;
		/* An interval may be all disabled, in a run that is not. */
		if (!sum->trouble || (reading->enabled && !sum->reading.gap && !sum->refused))
			sum->trouble = observation->trouble;
	}
	series->fixed_order |= observation->fixed_order;
	if (is_level || series->fixed_order || observation->place->region)
		return;
	series->laps = series->laps ?: xcalloc(1, sizeof(*series->laps));
	laps_observe(&series->laps->pair, observation, series->laps->spans, SPAN_MEAN);
}

static void add_up_threads(const struct results *results, const struct series *series,
			   enum span span)
{
	struct cell_threads *threads =
		&results->aggregates.at[series->aggregate].threads[series->line];
	const struct stats *stats = &threads->open[span].stats;

	end_thread(&threads->open[span]);
	threads->spans[span] = (struct thread_spread){(double)stats->count / (double)series->rounds,
						      stats->least, stats->mean, stats->most};
}

static void add_up(struct results *results, enum span span)
{
	vec_each(aggregate, &results->aggregates) {
		for (size_t i = 0; i < cells_in(results, aggregate->region); i++)
			aggregate->cells[i].spans[span] = (struct tally){0};
	}
	vec_each(series, &results->series) {
		const struct series_sum *sum = &series->spans[span];
		struct cell *cell = &results->aggregates.at[series->aggregate].cells[series->line];
		struct tally tally = tally_at(results, series->line, sum->reading);

		tally.value /= (double)series->rounds;
		tally.refused = sum->refused;
		tally.trouble = sum->trouble ?: tally.trouble;
		if (series->laps && !series->fixed_order)
			tally.margin = margin_of(&series->laps->spans[span], sum->reading);
		tally.margin.fixed_order = series->fixed_order;
		if (results->aggregates.at[series->aggregate].region)
			add_up_threads(results, series, span);
		if (sum->seen)
			tally_add(&cell->spans[span], &tally);
	}
}

void results_end_interval(struct results *results)
{
	add_up(results, SPAN_INTERVAL);
	add_up(results, SPAN_RUN);
	vec_each(aggregate, &results->aggregates) {
		struct call_durations *durations = aggregate->durations;

		if (!durations)
			continue;
		distribution_merge(&durations->spans[SPAN_RUN], &durations->open);
		distribution_free(&durations->spans[SPAN_INTERVAL]);
		durations->spans[SPAN_INTERVAL] = durations->open;
		durations->open = (struct distribution){0};
	}
	vec_each(series, &results->series) {
		const struct aggregate *aggregate = &results->aggregates.at[series->aggregate];
		struct cell *cell = &aggregate->cells[series->line];

		if (aggregate->region)
			aggregate->threads[series->line].open[SPAN_INTERVAL] =
				(struct thread_values){0};
		cell->peak = MAX(cell->peak, cell->spans[SPAN_RUN].value);
		series->spans[SPAN_INTERVAL] = (struct series_sum){0};
		if (series->laps)
			series->laps->spans[SPAN_INTERVAL] = (struct lap_sums){0};
	}
}

static void add_to_mean(struct cell *cell, size_t earlier_runs)
{
	const struct tally *run = &cell->spans[SPAN_RUN];

	/* An aggregate may first appear in a later run. */
	while (cell->runs.len < earlier_runs)
		vec_push(&cell->runs, NAN);
	vec_push(&cell->runs, count_has_value(tally_status(run)) ? run->value : NAN);
	tally_extend(&cell->spans[SPAN_MEAN], run);
}

static void add_threads_to_mean(struct cell_threads *threads)
{
	const struct thread_spread *run = &threads->spans[SPAN_RUN];
	struct thread_spread *mean = &threads->spans[SPAN_MEAN];

	if (run->threads > 0) {
		const double runs = (double)++threads->runs;

		mean->threads += (run->threads - mean->threads) / runs;
		mean->least += (run->least - mean->least) / runs;
		mean->mean += (run->mean - mean->mean) / runs;
		mean->most += (run->most - mean->most) / runs;
	}
	threads->open[SPAN_RUN] = (struct thread_values){0};
	threads->spans[SPAN_RUN] = threads->spans[SPAN_INTERVAL] = (struct thread_spread){0};
}

static void free_series(struct results *results)
{
	vec_each(series, &results->series)
		free(series->laps);
	vec_free(&results->series);
	intern_free(&results->series_numbers);
}

static void free_durations(struct call_durations *durations, enum span up_to)
{
	for (enum span span = 0; durations && span < up_to; span++)
		distribution_free(&durations->spans[span]);
	if (durations)
		distribution_free(&durations->open);
}

void results_end_run(struct results *results, const struct count_run *run)
{
	free_series(results);
	vec_each(aggregate, &results->aggregates) {
		struct call_durations *durations = aggregate->durations;

		if (durations && !run->spoilt)
			distribution_merge(&durations->spans[SPAN_MEAN],
					   &durations->spans[SPAN_RUN]);
		free_durations(durations, SPAN_MEAN);
	}
	if (run->spoilt)
		return;
	vec_each(aggregate, &results->aggregates) {
		for (size_t i = 0; i < cells_in(results, aggregate->region); i++) {
			add_to_mean(&aggregate->cells[i], results->runs.len);
			if (aggregate->region)
				add_threads_to_mean(&aggregate->threads[i]);
		}
	}
	vec_push(&results->runs, *run);
	stats_add(&results->runs.elapsed, run->elapsed);
	stats_add(&results->runs.user, run->user);
	stats_add(&results->runs.system, run->system);
}

struct thread_spread results_spread(const struct aggregate *aggregate, size_t cell, enum span span)
{
	return aggregate->region ? aggregate->threads[cell].spans[span] : (struct thread_spread){0};
}

void results_free(struct results *results)
{
	vec_each(aggregate, &results->aggregates) {
		for (size_t i = 0; i < cells_in(results, aggregate->region); i++)
			vec_free(&aggregate->cells[i].runs);
		free_durations(aggregate->durations, SPANS);
		free(aggregate->durations);
		free(aggregate->path);
		free(aggregate->threads);
		free(aggregate->name);
		free(aggregate->cells);
	}
	vec_free(&results->aggregates);
	vec_free(&results->lines);
	vec_free(&results->line_of);
	figures_free(take(results->figures));
	vec_free(&results->runs);
	free_series(results);
	intern_free(&results->aggregate_numbers);
}
