/* A schedule, for other programs to read. */
#pragma once

#include "schedule/metrics.h"

void conflicts_print_json(const struct schedule *schedule, const struct metrics *metrics,
			  const struct metric_plans *plans, const struct strings *warnings,
			  FILE *out);

/* One line for perf stat -e. Prints nothing if perf could not be given the plan. */
struct error *conflicts_print_perf(const struct schedule *schedule, const struct event_list *list,
				   FILE *out);
