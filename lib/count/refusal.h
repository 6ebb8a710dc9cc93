/* What becomes of an event that the kernel will not open, in any counter source. */
#pragma once

#include "count/log.h"
#include "perf/perf.h"

/*
 * Gives the reason for its rows. It is also an error unless the other events are worth counting
 * without it: the machine lacks this one, or it alone needs more privilege.
 */
struct error *count_refusal(int errnum, const struct event *event, const union event_attr *attr,
			    struct perf_site site, struct count_log *log, const char **reason);
