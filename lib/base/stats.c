#include "base/stats.h"

#include <math.h>

void stats_add(struct stats *stats, double value)
{
	stats_merge(stats,
		    &(struct stats){.count = 1, .mean = value, .least = value, .most = value});
}

void stats_merge(struct stats *stats, const struct stats *other)
{
	if (!stats->count || !other->count) {
		if (other->count)
			*stats = *other;
		return;
	}

	const double step = other->mean - stats->mean;
	const double share = (double)other->count / (double)(stats->count + other->count);

	stats->squares += other->squares + step * step * share * (double)stats->count;
	stats->mean += step * share;
	stats->count += other->count;
	stats->least = fmin(stats->least, other->least);
	stats->most = fmax(stats->most, other->most);
}

double stats_variance(const struct stats *stats)
{
	return stats->count < 2 ? 0 : stats->squares / (double)(stats->count - 1);
}

double stats_error(const struct stats *stats)
{
	return stats->count < 2 ? 0 : sqrt(stats_variance(stats) / (double)stats->count);
}

double stats_error_percent(const struct stats *stats)
{
	return stats->mean == 0 ? 0 : 100 * stats_error(stats) / fabs(stats->mean);
}

/* Past this, t is within a millionth of the normal distribution, and lgamma() loses digits. */
static const double most_freedom = 1e7;

static double log_beta(double a, double b)
{
	return lgamma(a) + lgamma(b) - lgamma(a + b);
}

/*
 * The regularised incomplete beta function, by its continued fraction, which converges quickly for
 * x < (a + 1) / (a + b + 2). `rest` is 1 - x, which the caller knows more exactly.
 */
static double incomplete_beta(double x, double rest, double a, double b)
{
	double fraction = 1, upper = 1, lower = 0;

	for (int i = 1; i < 1000; i++) {
		const double m = floor(i / 2.0);
		const double term = (i % 2 ? -(a + m) * (a + b + m) : m * (b - m)) * x /
				    ((a + i - 1) * (a + i));

		upper = 1 + term / upper;
		lower = 1 / (1 + term * lower);
		fraction *= upper * lower;
		if (i % 2 && fabs(upper * lower - 1) < 1e-13)
			break;
	}
	return exp(a * log(x) + b * log(rest) - log_beta(a, b)) / (a * fraction);
}

double student_tails(double t, double freedom)
{
	const double a = fmin(freedom, most_freedom) / 2, ratio = t * t / (2 * a);
	const double x = 1 / (1 + ratio), rest = 1 / (1 + 1 / ratio);

	return x < (a + 1) / (a + 2.5) ? incomplete_beta(x, rest, a, 0.5)
				       : 1 - incomplete_beta(rest, x, 0.5, a);
}

/* Newton's method. The tails are convex in t, so from 0 no step overshoots. */
double student_quantile(double tails, double freedom)
{
	const double n = fmin(freedom, most_freedom);
	const double peak = 2 * exp(-log_beta(n / 2, 0.5)) / sqrt(n);
	double t = 0;

	for (int i = 0; i < 200; i++) {
		const double slope = peak * exp(-(n + 1) / 2 * log1p(t * t / n));
		const double step = (student_tails(t, n) - tails) / slope;

		t += step;
		if (step <= 1e-9 * t)
			break;
	}
	return t;
}
