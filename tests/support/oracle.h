/* For the tools that hold a model to the running kernel, which they ask without the planner. */
#pragma once

#include "perf/group.h"
#include "schedule/schedule.h"

#include <inttypes.h>

enum {
	ORACLE_MOST = 32 /* events in a group */
};

static inline void oracle_check(struct error *error)
{
	if (!error)
		return;
	fprintf(stderr, "%s\n", error->message);
	exit(2);
}

/* Whether the kernel opens the events as one group, in that order, and then gives it counters. */
static inline bool oracle_runs(struct perf_site site, const struct event *const *events,
			       size_t count)
{
	scoped(perf_group_close) struct perf_group group = {0};
	uint64_t reading[2] = {0};

	for (size_t i = 0; i < count; i++) {
		union event_attr full = event_attr(events[i], 0);

		full.attr.disabled = !i;
		full.attr.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
		if (perf_group_add(&group, &full, site))
			return false;
	}
	return count && !error_discard(perf_group_enable(&group, true)) &&
	       perf_group_read(&group, 0, reading, sizeof(reading)) > 0 && reading[1];
}

static inline bool oracle_group_runs(struct perf_site site, const struct schedule *schedule,
				     const struct schedule_group *group)
{
	const struct event *events[ORACLE_MOST];

	for (size_t i = 0; i < group->members.len && i < ORACLE_MOST; i++)
		events[i] = &schedule->list.at[group->members.at[i]];
	return group->members.len <= ORACLE_MOST && oracle_runs(site, events, group->members.len);
}

/* Takes the event, and drops it if the list has it already. */
static inline void oracle_add_once(struct event_list *list, struct event event)
{
	vec_each(other, list) {
		if (event_same(other, &event)) {
			event_free(&event);
			return;
		}
	}
	vec_push(list, event);
}

static inline bool oracle_counts_all(const struct schedule *schedule)
{
	vec_each(event, &schedule->events)
		if (event->reason)
			return false;
	return true;
}

static inline void oracle_print_difference(const struct event_list *list, bool accepted)
{
	fprintf(stderr, "the model %s", accepted ? "accepts" : "refuses");
	vec_each(event, list)
		fprintf(stderr, " %u:%" PRIx64 ":%" PRIx64, event->type, event->config[0],
			event->config[1]);
	fputc('\n', stderr);
}
