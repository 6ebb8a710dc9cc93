/* One run of the command, or one watch of CPUs or tasks, with one round of the schedules. */
#pragma once

#include "cmd/stat/session.h"

struct run_times {
	double elapsed, user, system;
	size_t rounds; /* that were counted to their end, even if their output then failed */
};

/* Runs the next round. Leaves the counts in the sheet's SPAN_RUN, and adds the times to `times`. */
struct error *round_run(struct session *session, struct run_times *times);
