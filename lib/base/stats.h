/* The mean and spread of a series of values, and Student's t distribution for judging them. */
#pragma once

#include <stdint.h>

/*
 * A series, kept by Welford's method so that large values lose no precision. A zeroed one is empty.
 */
struct stats {
	uint64_t count;
	double mean;
	double squares; /* the sum of the squared distances from the mean */
	double least, most;
};

void stats_add(struct stats *stats, double value);
/* Adds every value of another series. */
void stats_merge(struct stats *stats, const struct stats *other);

/* These give 0 for fewer than two values, whose spread is unknown. */
double stats_variance(const struct stats *stats);
/* The standard error of the mean, and the same as a percentage of the mean. */
double stats_error(const struct stats *stats);
double stats_error_percent(const struct stats *stats);

/*
 * The chance that Student's t lies further from 0 than `t`, on either side. The degrees of freedom
 * must be above 0. They need not be whole, and INFINITY gives the normal distribution.
 */
double student_tails(double t, double freedom);
/* Its inverse. A 95% interval is the mean +- student_quantile(0.05, count - 1) * stats_error(). */
double student_quantile(double tails, double freedom);
