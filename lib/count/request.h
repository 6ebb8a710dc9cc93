/* What to count (events and metrics), where (a target) and when (its timing). */
#pragma once

#include "count/control.h"
#include "metric/metric.h"
#include "target/target.h"

struct count_timing {
	bool exact;      /* a round for each bucket, in place of a rotation */
	uint64_t repeat; /* runs; 0 is until a signal */
	uint64_t interval_ns, interval_count, delay_ns, timeout_ns; /* each 0 for none */
	const char *before, *after; /* shell commands around each round, or NULL */
	bool sync;
	struct control_request control;
	bool start_disabled; /* until a command from `control` */
};

/* For the tracepoints of one of the typed lists. */
struct count_filter {
	size_t argument;
	const char *text;
};

enum function_way {
	FUNCTION_BY_AUTO,
	FUNCTION_BY_AGENT,
	FUNCTION_BY_PROBE,
};

static inline const char *function_way_name(enum function_way way)
{
	return way == FUNCTION_BY_AGENT ? "agent" : way == FUNCTION_BY_PROBE ? "probe" : "auto";
}

struct count_request {
	struct strings events; /* as typed */
	struct {
		VEC(struct count_filter);
	} filters;
	struct metric_choice metrics;
	unsigned int detail;      /* how many sets of cache events to add */
	bool regions;             /* each region of the command is a place too (agent_source.h) */
	bool per_thread;          /* and each of its threads */
	struct strings functions; /* as typed after each --function; each is a region */
	enum function_way function_way;
	bool no_events, group, all_user, all_kernel;
	const char *vmlinux; /* or NULL */

	struct target_request target;
	unsigned int cgroup_lists; /* how many -G options named them */
	bool each_cgroup; /* every event is counted in each cgroup, not in the one at its position
			   */
	bool needs_topology; /* whether count_place.ids is wanted */

	struct count_timing timing;
};

static inline bool count_has_regions(const struct count_request *request)
{
	return request->regions || request->functions.len;
}
