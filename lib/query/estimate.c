#include "query/estimate.h"

#include <math.h>

#define Z_95 1.96
/* A window includes the way out of one branch and into the next, however many there are. */
#define WINDOW_ERROR 0.04

/*
 * An independent source of error: the samples of one event, or those of the lead in some turns.
 * Their number has the variance `dispersion` times `samples`.
 */
struct error_source {
	int column;
	double samples, dispersion;
	double shift; /* how far it is supposed to be off, in standard errors */
};

/* An event of the formula. Its amount moves with its own source, and with any that it shares. */
struct formula_term {
	size_t column;
	double value, per_sample; /* in the column's unit */
	double samples;           /* that it rests on */
	struct error_source *own, *basis, *lead, *misplaced;
	double less, more; /* how far that last one moves it at the ends of the interval */
};

struct estimator {
	const struct formula *formula;
	struct sample_sums sums;
	bool enough;  /* every event was watched for long enough there */
	bool counted; /* the profile says how many samples there were */
	size_t term_count, source_count;
	struct formula_term terms[PROFILE_MAX_COLUMNS];
	struct error_source sources[3 * PROFILE_MAX_COLUMNS];
};

/* Another tool's further columns may be negative. */
static double value_in(struct sample_sums sums, int column)
{
	return column < 0 ? 0 : (double)(int64_t)sums.values[column];
}

static const struct column_measure *measure_of(struct sample_sums sums, size_t column)
{
	return &sums.side->measures.at[column];
}

/* How much more of the lead there was than the event's turns saw. */
static double unseen_factor(const struct column_measure *event, struct sample_sums sums)
{
	if (event->basis < 0 || value_in(sums, event->basis) == value_in(sums, event->whole))
		return 1;
	return value_in(sums, event->whole) / value_in(sums, event->basis);
}

double estimate_count(size_t column, struct sample_sums sums)
{
	const struct column_measure *event = measure_of(sums, column);
	const double value = value_in(sums, (int)column);

	if (event->method == METHOD_NONE || (sums.of_data && !event->has_data) ||
	    (event->method == METHOD_WINDOWS && (sums.fine || value_in(sums, event->count) <= 0)) ||
	    (event->basis >= 0 && value_in(sums, event->basis) <= 0 &&
	     (value == 0 || value_in(sums, event->whole) > 0)))
		return NAN;
	return value * unseen_factor(event, sums);
}

static struct error_source *add_source(struct estimator *estimator, int column, double samples,
				       double dispersion)
{
	for (size_t i = 0; i < estimator->source_count; i++)
		if (estimator->sources[i].column == column)
			return &estimator->sources[i];
	estimator->sources[estimator->source_count] =
		(struct error_source){column, samples, dispersion, 0};
	return &estimator->sources[estimator->source_count++];
}

/*
 * A counter knows its total, so a row that has nearly all of it is nearly exact. So is one whose
 * every event is a sample. The variance is never less than that of one sample.
 */
static struct error_source *own_source(struct estimator *estimator, size_t column)
{
	const struct column_measure *event = measure_of(estimator->sums, column);
	const double samples = value_in(estimator->sums, event->count);
	const double part = value_in(estimator->sums, (int)column) / fmax(event->all, 1);
	const double open = event->method == METHOD_WINDOWS
				    ? 1
				    : fmin(1 - event->share * part, 1 - 1 / event->per_sample);
	const double bias = event->method == METHOD_WINDOWS ? WINDOW_ERROR / Z_95 : 0;

	return add_source(estimator, (int)column, samples,
			  fmax(event->spread * open, 1 / fmax(samples, 1)) + samples * bias * bias);
}

/* How far the lead in an event's turns may stray from the lead in all turns. */
static struct error_source *basis_source(struct estimator *estimator,
					 const struct column_measure *event)
{
	const struct sample_sums sums = estimator->sums;
	const int column = sums.side->measures.lead;
	const struct column_measure *lead = measure_of(sums, (size_t)column);
	const double per_unit = value_in(sums, lead->count) / fmax(value_in(sums, column), 1);
	const double seen = per_unit * event->share * value_in(sums, event->basis);
	const double all = per_unit * value_in(sums, event->whole);
	const double open = 1 - value_in(sums, column) / fmax(lead->all, 1);

	estimator->enough &= seen >= ESTIMATE_LEAST_SAMPLES;
	return add_source(estimator, -1 - event->basis, seen,
			  lead->spread * fmax(open, 0) * fmax(1 - seen / all, 0));
}

/*
 * The samples' weights may not add up to what the counter counted, mostly because of short threads.
 * Nothing says which rows the difference belongs to, so only a row that is the whole program has it
 * added. Any other row gets a wider interval: by its share of the difference, or by all of the
 * difference if that is large.
 */
static void add_misplaced(struct estimator *estimator, struct formula_term *term)
{
	const struct sample_sums sums = estimator->sums;
	const struct column_measure *event = measure_of(sums, term->column);
	const int lead = sums.side->measures.lead;
	const double of_event = value_in(sums, (int)term->column) / fmax(event->all, 1);
	const double of_lead = value_in(sums, lead) / fmax(measure_of(sums, (size_t)lead)->all, 1);
	const bool overweight = event->sampled > 1;
	const double fit = overweight ? 1 / event->sampled : event->sampled;
	const double difference = event->all * (1 / fit - 1);

	if (fmin(of_event, of_lead) >= 1) {
		term->value += overweight ? 0 : difference;
	} else if (difference > 0) {
		const double part =
			difference * (fit < LEAST_SILENT_COVERAGE ? 1 : fmax(of_event, of_lead));

		term->more = overweight ? difference * of_event : part;
		term->less = overweight ? fmin(part, term->value) : 0;
		term->misplaced =
			add_source(estimator, PROFILE_MAX_COLUMNS + (int)term->column, 0, 0);
	}
}

static void add_term(struct estimator *estimator, size_t column)
{
	const struct sample_sums sums = estimator->sums;
	const struct column_measure *event = measure_of(sums, column);
	const double samples = value_in(sums, event->count);

	for (size_t i = 0; i < estimator->term_count; i++)
		if (estimator->terms[i].column == column)
			return;

	struct formula_term *term = &estimator->terms[estimator->term_count++];

	/* A row with few samples says little of what its next one would weigh. */
	*term = (struct formula_term){column, estimate_count(column, sums),
				      (value_in(sums, (int)column) + event->per_sample) /
					      (samples + 1) * unseen_factor(event, sums),
				      samples, .own = own_source(estimator, column)};
	estimator->counted &= event->count >= 0;
	add_misplaced(estimator, term);
	if (event->method == METHOD_WINDOWS) {
		term->lead = own_source(estimator, (size_t)sums.side->measures.lead);
		estimator->enough &= samples >= ESTIMATE_LEAST_SAMPLES;
	} else if (event->basis >= 0) {
		term->basis = basis_source(estimator, event);
	}
}

/* It sets only as much of the large structure as is used. */
static void start(struct estimator *estimator, const struct formula *formula,
		  struct sample_sums sums)
{
	estimator->formula = formula;
	estimator->sums = sums;
	estimator->enough = estimator->counted = true;
	estimator->term_count = estimator->source_count = 0;
	vec_each(column, &formula->operands)
		if (*column != FORMULA_ABSENT)
			add_term(estimator, *column);
	if (sums.side->measures.clock >= 0 && formula_uses_seconds(formula))
		add_term(estimator, (size_t)sums.side->measures.clock);
}

/*
 * The expected number of samples from which the real one lies `shift` standard errors off: the end
 * of Wilson's interval. It is even on a log scale, and for no samples it reaches 3.84.
 */
static double expected(const struct error_source *source)
{
	const double step = source->shift * sqrt(source->dispersion);

	return source->samples + step * step / 2 + step * sqrt(source->samples + step * step / 4);
}

static double growth(const struct error_source *source)
{
	return source && source->samples > 0 ? expected(source) / source->samples : 1;
}

static double evaluate(const struct estimator *estimator)
{
	const struct column_measures *measures = &estimator->sums.side->measures;
	double amounts[PROFILE_MAX_COLUMNS];
	double seconds = NAN;

	for (size_t i = 0; i < estimator->term_count; i++) {
		const struct formula_term *term = &estimator->terms[i];
		const double own = term->own->shift > 0
					   ? term->value + term->per_sample * (expected(term->own) -
									       term->samples)
					   : term->value * growth(term->own);
		const double moved = term->misplaced ? term->misplaced->shift / Z_95 : 0;
		const double value =
			own * growth(term->basis) * growth(term->lead) +
			(moved > 0 ? moved * term->more : fmax(moved, -1) * term->less);

		amounts[term->column] = value * measures->at[term->column].factor;
		if ((int)term->column == measures->clock)
			seconds = value * measures->seconds;
	}
	return formula_evaluate(estimator->formula, amounts, seconds);
}

/* Each divisor needs an event with enough samples. So does the whole, unless the lead has them. */
static bool has_samples(const struct estimator *estimator)
{
	const struct formula *formula = estimator->formula;
	const struct sample_sums sums = estimator->sums;
	const struct column_measures *measures = &sums.side->measures;
	scoped(freep) double *most = xcalloc(formula->nodes.len, sizeof(*most));

	for (size_t i = 0; i < formula->nodes.len; i++) {
		const struct formula_node *node = &formula->nodes.at[i];
		const int column = node->operation == FORMULA_OPERAND
					   ? (int)formula->operands.at[node->inputs[0]]
				   : node->operation == FORMULA_SECONDS ? measures->clock
									: -1;

		most[i] = column < 0 ? NAN : value_in(sums, measures->at[column].count);
		for (size_t k = 0; k < node->arity; k++)
			most[i] = fmax(most[i], most[node->inputs[k]]);
		if ((node->operation == '/' || node->operation == FORMULA_RATIO) &&
		    most[node->inputs[1]] < ESTIMATE_LEAST_SAMPLES)
			return false;
	}
	return fmax(most[formula->nodes.len - 1],
		    measures->lead < 0 ? 0 : value_in(sums, measures->at[measures->lead].count)) >=
	       ESTIMATE_LEAST_SAMPLES;
}

/*
 * The delta method, with two changes. Each slope is taken over `step` standard errors, so that it
 * sees past the edge of a min() or max(). And the formula itself is evaluated at 1.96 standard
 * errors up the slopes, or down them, so that the interval bends and stops as the formula does.
 */
static double reach(struct estimator *estimator, double value, double sign, double step)
{
	double slopes[ARRAY_LEN(estimator->sources)];
	double length = 0;

	for (size_t i = 0; i < estimator->source_count; i++) {
		struct error_source *source = &estimator->sources[i];

		source->shift = step;
		const double up = fmax(sign * (evaluate(estimator) - value), 0);

		source->shift = -step;
		const double down = fmax(sign * (evaluate(estimator) - value), 0);

		source->shift = 0;
		slopes[i] = up > down ? up : -down;
		length = hypot(length, slopes[i]);
	}
	if (length == 0)
		return 0;
	for (size_t i = 0; i < estimator->source_count; i++)
		estimator->sources[i].shift = Z_95 * slopes[i] / length;

	const double distance = fmax(sign * (evaluate(estimator) - value), 0);

	for (size_t i = 0; i < estimator->source_count; i++)
		estimator->sources[i].shift = 0;
	return distance;
}

/*
 * Where a min() or max() holds one part of a formula at its limit, the slopes of the other parts
 * would hide how far that part could move.
 */
static double distance(struct estimator *estimator, double value, double sign)
{
	return fmax(reach(estimator, value, sign, 1), reach(estimator, value, sign, 6));
}

static void add_interval(struct estimator *estimator, const struct profile_metric *metric,
			 struct estimate *estimate)
{
	const double value = estimate->value / metric->scale;
	double below = distance(estimator, value, -1), above = distance(estimator, value, 1);
	double samples = ESTIMATE_LEAST_SAMPLES;

	for (size_t i = 0; i < estimator->term_count; i++)
		samples = fmax(samples, estimator->terms[i].samples);
	/* A formula that is stuck at a limit is still only as fine as one sample. */
	if (below + above <= 1e-9 * fabs(value)) {
		below = fabs(value) / samples;
		above = (value == 0 ? 1 : fabs(value)) / samples;
	}
	estimate->low = fmin(metric->scale * (value - below), metric->scale * (value + above));
	estimate->high = fmax(metric->scale * (value - below), metric->scale * (value + above));
	if (metric->is_node && estimate->value >= 0)
		estimate->low = fmax(estimate->low, 0);
	if (metric_is_share(metric) && metric->level == 1 && estimate->value <= 100)
		estimate->high = fmin(estimate->high, 100);
	estimate->low = fmin(estimate->low, estimate->value);
	estimate->high = fmax(estimate->high, estimate->value);
}

struct estimate estimate_metric(const struct query_metric *metric, struct sample_sums sums)
{
	struct estimate estimate = {NAN, NAN, NAN, NAN};
	struct estimator estimator;

	if (metric->reason)
		return estimate;
	start(&estimator, &metric->formula, sums);
	estimate.rough = metric->stored->scale * evaluate(&estimator);
	if (!isfinite(estimate.rough) ||
	    (estimator.counted && !(estimator.enough && has_samples(&estimator))))
		return estimate;
	estimate.value = estimate.rough;
	if (estimator.counted && estimator.term_count && !metric->read)
		add_interval(&estimator, metric->stored, &estimate);
	return estimate;
}

struct estimate estimate_event(size_t column, struct sample_sums sums)
{
	const struct column_measure *event = measure_of(sums, column);
	const double count = event->is_event ? estimate_count(column, sums) : NAN;
	struct estimate estimate = {count, NAN, NAN, count};
	struct formula_node node = {.operation = FORMULA_OPERAND};
	const struct formula formula = {.nodes = {&node, 1, 1}, .operands = {&column, 1, 1}};
	struct estimator estimator;

	if (!(count > 0) || event->count < 0 || event->method == METHOD_READ)
		return estimate;
	start(&estimator, &formula, sums);

	const double value = evaluate(&estimator);

	estimate.low = count * (1 - distance(&estimator, value, -1) / value);
	estimate.high = count * (1 + distance(&estimator, value, 1) / value);
	return estimate;
}

struct estimate estimate_share(struct sample_sums sums)
{
	struct query side = *sums.side;
	scoped(freep) struct column_measure *measures =
		xmemdup(side.measures.at, side.profile->column_count * sizeof(*measures));

	measures[side.weight].all = (double)query_weight(&side);
	side.measures.at = measures;
	sums.side = &side;

	const struct estimate amount = estimate_event(side.weight, sums);
	const double share = percent_of(sums.values[side.weight], query_weight(&side));

	return (struct estimate){
		share, share * amount.low / amount.value,
		amount.high > 0 ? fmin(share * amount.high / amount.value, 100) : NAN, share};
}

double estimate_margin(struct estimate estimate)
{
	const double wider = fmax(estimate.high - estimate.value, estimate.value - estimate.low);

	return isfinite(wider) ? wider : NAN;
}

static double evaluate_at(const struct formula *formula, struct sample_sums sums, bool traces)
{
	struct estimator estimator;

	start(&estimator, formula, sums);
	for (size_t i = 0; i < estimator.term_count; i++)
		if (traces && estimator.terms[i].value == 0)
			estimator.terms[i].value = 1e-12;
	return evaluate(&estimator);
}

/* Where the base is 0, a trace of each event stands in: misses with no instructions still count. */
double estimate_cause(const struct query_metric *metric, struct sample_sums sums)
{
	if (metric->reason)
		return NAN;

	const bool traces = evaluate_at(&metric->base, sums, false) == 0 ||
			    isnan(evaluate_at(&metric->formula, sums, false));

	const double value = metric->stored->scale * evaluate_at(&metric->formula, sums, traces);

	/*
	 * With a sample or two a share may come out at any size, but no row owns more than it ran.
	 */
	return (metric_is_share(metric->stored) && value > 100 ? 100 : value) *
	       evaluate_at(&metric->base, sums, traces);
}

bool estimate_is_high(const struct query_metric *metric, struct sample_sums sums)
{
	return fabs(evaluate_at(&metric->threshold, sums, false)) > 0;
}
