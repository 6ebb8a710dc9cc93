/*
 * The counting engine: a request goes in, and observations come out.
 *
 * A measurement makes a plan for the request's events (plan.h), and then makes one or more runs. A
 * run is one round of the command, or with --exact one round for each bucket. In a round (round.h)
 * the counting is done by counter sources (source.h): the kernel's groups, and for regions the
 * agent inside the command. Each hands what it reads to a sink as observations (observation.h),
 * which lib/result turns into figures without asking where they came from.
 */
#pragma once

#include "count/source.h"

/* A zeroed one is empty. It must not move, and its members are only for reading. */
struct measurement {
	struct count_plan plan;
	struct target target;
	struct control control;
	struct count_context context;
	struct counter_sources sources;

	uint64_t runs;
	int status;      /* to exit with */
	bool cannot_run; /* the command could not be executed, and `status` says so */
};

/*
 * Resolves the events, opens the target and makes the schedules. The arguments must outlive the
 * measurement. Free it whether or not this succeeds.
 */
struct error *measurement_plan(struct measurement *measurement, const struct count_request *request,
			       struct catalog *catalog, const struct count_sink *sink,
			       struct count_log *log);
/* Makes the runs. Those that ended before a failure have reached the sink. */
struct error *measurement_run(struct measurement *measurement);
void measurement_free(struct measurement *measurement);
