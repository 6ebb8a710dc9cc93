/* One run of the command, or one watch of CPUs or tasks, with one round of the schedules. */
#pragma once

#include "cmd/stat/session.h"

struct run_times {
	double elapsed, user, system;
};

/* Leaves the counts in the sheet's SPAN_RUN, and adds the times to `times`. */
struct error *round_run(struct session *session, size_t number, struct run_times *times);
