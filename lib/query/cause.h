/*
 * How much of a metric a row causes. A metric is an amount for each unit of its base: stalls for
 * each cycle, say, or misses for each instruction. A row causes its figure times its base, so a
 * function with a high rate of misses that hardly runs causes little.
 */
#pragma once

#include "query/query.h"

/*
 * The base, over columns. For a share of the top-down tree it is the cycles, and otherwise what the
 * formula last divides by. It is 1 for a metric that divides by no event, and so is an amount.
 */
struct formula cause_base(const struct query *query, const struct query_metric *metric);

/* What all the samples cause, of which each row's estimate_cause() is a part. */
double cause_of_all(const struct query *query, const struct query_metric *metric);

/* NaN if either is unknown, or nothing causes any. */
double cause_percent(double part, double all);

/* Whether more of it is better, so that to cause it is no fault. */
bool cause_is_benefit(const struct query_metric *metric);
