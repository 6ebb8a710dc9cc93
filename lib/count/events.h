/* The events that a request names: typed, default, and those of the metrics. */
#pragma once

#include "count/log.h"
#include "count/request.h"
#include "pmu/catalog.h"

/* A zeroed one is empty. */
struct count_events {
	const struct count_request *request;
	struct event_list list;
	struct metrics metrics;
	bool narrowed; /* a lack of privilege made events user-only */
};

/* Free them whether or not this succeeds. */
struct error *count_events_resolve(struct count_events *events, const struct count_request *request,
				   struct catalog *catalog, struct count_log *log);
void count_events_free(struct count_events *events);

/* The cgroup that -G gives a typed event; "" is none. */
const char *count_cgroup_of(const struct count_request *request, size_t origin);

/* Whether an event is counted on whole CPUs, as some are even when the scope is a command. */
static inline bool count_is_cpu_wide(enum target_scope scope, const struct event *event)
{
	return scope == SCOPE_CPUS || event->pmu->kind == PMU_UNCORE || event->percpu;
}
