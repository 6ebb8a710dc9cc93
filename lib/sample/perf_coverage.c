/*
 * How much of each event the kernel sampled. Its counters tell two things that its samples cannot:
 * for how long they had the PMU, beside a witness that is always on, and how much they counted.
 */
#include "sample/perf_state.h"

#include "base/clock.h"
#include "base/saturate.h"

#include <math.h>
#include <sys/param.h>

struct counter_reading {
	uint64_t count, running, lost;
};

/* The leader of a group that is read at its samples gives them all, after their number. */
static struct counter_reading read_counter(const struct perf_state *state,
					   const struct opened_group *group, size_t member)
{
	uint64_t words[2 + 2 * COLLECTOR_MAX_GROUP] = {0};
	const bool as_group = group->planned && group->planned->reads;

	if (perf_group_read(&group->fds, member, words, sizeof(words)) <= 0)
		return (struct counter_reading){0};
	return (struct counter_reading){words[as_group ? 2 : 0], words[1],
					state->old_kernel ? 0 : words[as_group ? 3 : 2]};
}

static void add_group(const struct sampler *sampler, const struct opened_group *group,
		      uint64_t witnessed, struct perf_totals *totals)
{
	const struct plan_group *planned = group->planned;

	for (size_t i = 0; i < planned->len; i++) {
		if (!planned->at[i].sources.len)
			continue;

		const struct counter_reading reading = read_counter(sampler->state, group, i);

		totals->lost += reading.lost;
		vec_each(source, &planned->at[i].sources) {
			struct column_totals *column =
				&totals->columns[sampler->plan.sources.at[*source].column];

			column->count += reading.count;
			column->running += reading.running;
			column->witnessed += planned->turn == planned->lap ? witnessed : 0;
		}
	}
}

struct perf_totals perf_totals_read(const struct sampler *sampler)
{
	const struct perf_state *state = sampler->state;
	struct perf_totals totals = {0};
	uint64_t witnessed = 0;

	vec_each(group, &state->groups) {
		if (group->planned) {
			add_group(sampler, group, witnessed, &totals);
			continue;
		}

		const struct counter_reading reading = read_counter(state, group, 0);

		totals.lost += reading.lost;
		totals.lost_waits += group->role == ROLE_NEWS ? 0 : reading.lost;
		if (group->is_witness)
			totals.witnessed += witnessed = reading.running;
	}
	return totals;
}

struct column_coverage {
	double running; /* the part of its time for which it had a counter */
	double sampled; /* the part of its count that samples stand for, with any that were lost */
	double calibration, period;
	bool silent; /* it counted, and has never taken a sample */
};

static struct column_totals since_start(const struct perf_state *state, size_t column)
{
	const struct column_totals *end = &state->end.columns[column];
	const struct column_totals *start = &state->start.columns[column];

	return (struct column_totals){excess(end->count, start->count),
				      excess(end->running, start->running),
				      excess(end->witnessed, start->witnessed)};
}

static double sampled_weight(const struct sampler *sampler, size_t column)
{
	const struct sample_plan *plan = &sampler->plan;
	double weight = 0;

	for (size_t i = 0; i < plan->sources.len; i++)
		if (plan->sources.at[i].column == column)
			weight += (double)collector_event_weight(sampler->collector, (uint32_t)i);
	return weight;
}

/* A clock counts in every mode, whichever it samples, and so does a PMU that takes no filter. */
static bool counts_what_it_samples(const struct sampler *sampler, size_t column)
{
	const struct perf_state *state = sampler->state;

	return !backend_is_clock(sampler->plan.columns.at[column].event) &&
	       !state->columns[column].unfiltered;
}

/*
 * While the kernel adjusts a period to a frequency, it may give a sample the weight of the next
 * period and not of its own. Every counter starts at 1, so short threads would weigh too much.
 */
static double calibration(const struct sampler *sampler, size_t column)
{
	const struct perf_state *state = sampler->state;
	const double count =
		(double)(since_start(state, column).count + state->columns[column].backlog);
	const double weight = sampled_weight(sampler, column);
	const bool adjusted =
		!state->columns[column].period && counts_what_it_samples(sampler, column);

	return adjusted && count > 0 && weight > count ? count / weight : 1;
}

void perf_coverage_calibrate(const struct sampler *sampler)
{
	struct perf_state *state = sampler->state;

	for (uint32_t i = 0; i < sampler->plan.sources.len; i++) {
		const size_t column = sampler->plan.sources.at[i].column;

		state->columns[column].has_sampled |= sampled_weight(sampler, column) > 0;
		collector_calibrate(sampler->collector, i, calibration(sampler, column));
	}
}

void perf_coverage_clear(const struct sampler *sampler)
{
	struct perf_state *state = sampler->state;

	for (size_t i = 0; i < sampler->plan.columns.len; i++) {
		const uint64_t count = since_start(state, i).count;
		uint64_t *backlog = &state->columns[i].backlog;

		*backlog =
			MIN(excess(*backlog + count, (uint64_t)sampled_weight(sampler, i)), count);
	}
	state->start = state->end;
}

static uint64_t samples_of(const struct profile *profile, const struct plan_column *column)
{
	scoped(freep) char *name = xasprintf(COLUMN_SAMPLES_OF "%s", column->name);

	return profile->totals[MAX(profile_find_column(profile, name), 0)];
}

/* What was counted after the last sample is allowed for, as far as it is less than a period. */
static struct column_coverage cover(const struct sampler *sampler, const struct profile *profile,
				    size_t column, double kept)
{
	const struct perf_state *state = sampler->state;
	const struct plan_column *planned = &sampler->plan.columns.at[column];
	const struct column_totals totals = since_start(state, column);
	const double weight = sampled_weight(sampler, column);
	const double samples = (double)samples_of(profile, planned);
	/* In a quiet part of a run, a period that the kernel has adjusted outlasts the count. */
	const double period = samples > 0 ? weight / samples
			      : state->columns[column].has_sampled
				      ? (double)MAX(totals.count, state->columns[column].period)
				      : (double)state->columns[column].period;
	struct column_coverage result = {1, 1, calibration(sampler, column),
					 samples > 0 ? 1 : period, false};

	if (totals.witnessed &&
	    (pmu_is_hardware(planned->event->pmu) || (!column && sampler->plan.turns)))
		result.running = MIN((double)totals.running / (double)totals.witnessed, 1);
	if (totals.count && counts_what_it_samples(sampler, column))
		result.sampled = MIN((weight / kept + period) / (double)totals.count, 1);
	result.silent = samples == 0 && result.sampled < 0.5;
	return result;
}

static void add_gaps(const struct sampler *sampler, struct column_coverage lead,
		     struct coverage *coverage)
{
	const struct perf_state *state = sampler->state;
	const struct plan_column *column = &sampler->plan.columns.at[0];
	const uint64_t everywhere = excess(state->end.witnessed, state->start.witnessed);
	double ns = (double)(coverage->user_ns + (coverage->user_only ? 0 : coverage->system_ns));

	if (everywhere) {
		const double here = (double)since_start(state, 0).witnessed / (double)everywhere;

		coverage_gap(coverage, (uint64_t)(ns * (1 - here)), "on CPUs that lack %s",
			     column->name);
		ns *= here;
	}
	coverage_gap(coverage, (uint64_t)(ns * (1 - lead.running)),
		     "while another user had the counters");
	if (column->event->pmu->kind == PMU_CORE)
		coverage_gap(coverage, (uint64_t)(ns * lead.running * (1 - lead.sampled)), "%s",
			     lead.silent ? "because the PMU never interrupted"
					 : "after the last sample of a thread or on a CPU");
}

/*
 * A thread's clock starts at a whole period, so what it runs after its last sample is in none.
 * Gives the part of the clock that was sampled.
 */
static double add_short_threads(const struct sampler *sampler, double kept,
				struct coverage *coverage)
{
	const struct perf_state *state = sampler->state;
	const double period = (double)sampler->period;
	const double ended = (double)decoder_counts(state->decoder)->ended_threads;
	const double weight = sampled_weight(sampler, 0) / kept;
	const double left = (double)since_start(state, 0).count - weight -
			    (coverage->user_only ? (double)coverage->system_ns : 0);
	const double gap = MIN(left, ended * period * (double)cpuset_count(&state->sampled));

	if (ended <= 1 || left <= 2 * period)
		return 1;
	coverage_gap(coverage, (uint64_t)gap, "in threads that ended before their next sample");
	return weight / (weight + gap);
}

static void describe(struct profile *profile, const struct plan_column *column,
		     struct column_coverage result, double kept, bool warn)
{
	struct profile_event *event = profile_events_find(&profile->info.events, column->name);

	if (!event)
		return;
	event->covered = result.running * result.sampled * kept;
	event->sampled = result.sampled / result.calibration;
	event->period = fmax(event->period, result.period);
	if (result.silent || result.running == 0) {
		event->method = METHOD_NONE;
		event->reason = xstrdup(result.silent ? "it counted, but never interrupted"
						      : "another user had the counters throughout");
	}
	if (warn && event->reason)
		profile_warn(profile, NO_FIGURE_WARNING, column->name, event->reason);
	else if (warn && result.running * result.sampled < LEAST_SILENT_COVERAGE)
		profile_warn(profile, "%.0f%% of %s was not sampled, mostly %s",
			     100 - floor(100 * result.running * result.sampled), column->name,
			     result.running < result.sampled
				     ? "while another user had the counters"
				     : "after the last sample of a thread or on a CPU");
}

static bool is_alike(struct column_coverage a, struct column_coverage b)
{
	return fabs(a.running * a.sampled - b.running * b.sampled) < 1 - LEAST_SILENT_COVERAGE;
}

void perf_coverage_report(const struct sampler *sampler, struct profile *profile,
			  struct coverage *coverage)
{
	const struct perf_state *state = sampler->state;
	const struct sample_plan *plan = &sampler->plan;
	const double kept = 1 - coverage_lost_fraction(profile);
	const bool lead_is_clock = backend_is_clock(backend_lead(sampler));
	struct column_coverage lead = cover(sampler, profile, 0, kept);
	const bool lead_is_core = plan->columns.at[0].event->pmu->kind == PMU_CORE;

	add_gaps(sampler, lead, coverage);
	/* A small process ends within a millisecond. */
	coverage->exits_ns = decoder_counts(state->decoder)->ended_threads * NS_PER_MS;
	if (lead_is_clock && sampler->target->scope != SCOPE_CPUS && !sampler->request->wall)
		lead.sampled = add_short_threads(sampler, kept, coverage);
	for (size_t i = 0; i < plan->columns.len; i++) {
		const struct plan_column *column = &plan->columns.at[i];

		if (column->reason)
			continue;

		const size_t sampled = column->read ? column->reader : i;
		struct column_coverage result =
			sampled ? cover(sampler, profile, sampled, kept) : lead;

		/* The turns that it missed are made up for, as far as the lead saw them. */
		if (plan->turns && column->event->pmu->kind == PMU_CORE && !column->read)
			result.running = lead.running;
		/* The warning on the CPU time speaks for the events that fared as the lead did. */
		describe(profile, column, result, kept,
			 !column->read && !(lead_is_core && is_alike(result, lead)) &&
				 !(lead_is_clock && !i));
	}
}
