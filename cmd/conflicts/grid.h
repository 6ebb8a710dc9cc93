/* A schedule, shown to people. */
#pragma once

#include "count/schedule.h"

/* For each PMU: the verdict, any conflicts that were listed, the grid and the shares. */
void grid_print(const struct schedule *schedule, const struct event_list *list, FILE *out);
