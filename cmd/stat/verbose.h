/* What -v shows, as members of a count_sink. */
#pragma once

#include "count/observation.h"

void verbose_plan(const char *cgroup, const struct schedule *schedule);
void verbose_open(const struct event *event, const union event_attr *attr, struct perf_site site,
		  const struct perf_group *group, int errnum);
