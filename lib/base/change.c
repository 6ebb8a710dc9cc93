#include "base/change.h"

/* Means of equal values can differ in their last bits. */
static const double ARITHMETIC_ERROR = 1e-12;

/* The variance of a side's mean. A single run is taken to vary as the other side's do. */
static double mean_variance(const struct change_side *side, const struct change_side *other)
{
	const double seen = side->runs > 1 ? side->variance : other->runs > 1 ? other->variance : 0;

	return fmax(seen, side->least_variance) / (double)side->runs;
}

/* Welch's degrees of freedom. Sides with equally many runs need no such correction. */
static double freedom(uint64_t runs, double variance, uint64_t other_runs, double other_variance)
{
	if (runs == other_runs || runs == 1 || other_runs == 1)
		return runs + other_runs > 2 ? (double)(runs + other_runs - 2) : INFINITY;

	const double share = variance / (variance + other_variance);

	return 1 / (share * share / (double)(runs - 1) +
		    (1 - share) * (1 - share) / (double)(other_runs - 1));
}

struct change change_judge(struct change_side before, struct change_side after, double chance)
{
	const double early = mean_variance(&before, &after), late = mean_variance(&after, &before);
	const bool known = before.runs + after.runs > 2;
	struct change change = {before.mean,
				after.mean,
				0,
				known,
				known,
				.chance = chance,
				.variance =
					early * (double)before.runs + late * (double)after.runs};

	if (early + late > 0)
		change.margin =
			sqrt(early + late) *
			student_quantile(chance, freedom(before.runs, early, after.runs, late));
	return change;
}

struct change change_judge_pairs(struct change_side before, struct change_side after,
				 const struct stats *differences, double chance)
{
	const double pairs = (double)differences->count;
	struct change change = change_judge(before, after, chance);

	change.paired = true;
	change.variance =
		fmax(stats_variance(differences), before.least_variance + after.least_variance);
	change.margin = sqrt(change.variance / pairs) * student_quantile(chance, pairs - 1);
	return change;
}

double change_runs_needed(const struct change *change, double amount)
{
	/* A normal value is above its mean less this many deviations 4 times in 5. */
	const double power = 0.84;
	double runs = 2;

	while (runs <= CHANGE_MOST_RUNS &&
	       sqrt(change->variance / runs) *
			       (student_quantile(change->chance,
						 (runs - 1) * (change->paired ? 1 : 2)) +
				power) >
		       fabs(amount))
		/* Two digits are all that such an estimate is good for. */
		runs += pow(10, fmax(floor(log10(runs)) - 1, 0));
	return runs;
}

static double slack(const struct change *change)
{
	return ARITHMETIC_ERROR * fabs(change->before);
}

bool change_exceeds_margin(const struct change *change)
{
	return fabs(change_amount(change)) > change->margin + slack(change);
}

bool change_grew_above(const struct change *change, double percent)
{
	return change_amount(change) > percent / 100 * fabs(change->before) + slack(change);
}
