#include "base/change.h"

#include "base/stats.h"

/* Means of equal values can differ in their last bits. */
static const double ARITHMETIC_ERROR = 1e-12;

/* The variance of a side's mean. A single run is taken to vary as the other side's do. */
static double mean_variance(const struct change_side *side, const struct change_side *other)
{
	const double seen = side->runs > 1 ? side->variance : other->runs > 1 ? other->variance : 0;

	return fmax(seen, side->least_variance) / (double)side->runs;
}

/* Welch's degrees of freedom, where the sides differ in size. Equal ones do not need his caution.
 */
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
	struct change change = {before.mean, after.mean, 0, known, known};

	if (early + late > 0)
		change.margin =
			sqrt(early + late) *
			student_quantile(chance, freedom(before.runs, early, after.runs, late));
	return change;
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
