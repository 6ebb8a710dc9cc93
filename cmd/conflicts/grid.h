/* A schedule, shown to people. */
#pragma once

#include "schedule/metrics.h"

/* For each PMU: the verdict, any conflicts that were listed, the grid and the shares. False if
 * there is none. */
bool grid_print(const struct schedule *schedule, const struct event_list *list, FILE *out);

/* How many metrics are whole, and which are split or left out. */
void grid_print_metrics(const struct metrics *metrics, const struct metric_plans *plans, FILE *out);
