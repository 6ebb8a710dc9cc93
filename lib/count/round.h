/* One round's time: its start, laps, intervals, pauses and end. */
#pragma once

#include "count/source.h"

/* Runs the target once, counted by the sources, and adds the round to the run. */
struct error *count_round(struct count_context *context, const struct counter_sources *sources,
			  struct target *target, struct control *control, struct count_run *run);
