/*
 * The counter source inside the command's own threads: for regions, pauses and --per-thread.
 *
 * The threads count every event of the round. The kernel source goes on counting the software
 * events for the whole run, less what the threads counted while paused. It leaves the others
 * unopened, and their whole run is the sum of the threads.
 */
#pragma once

#include "count/source.h"

/* Gives no source if the command needs no agent. Otherwise it sets the context's `agent_share`. */
struct error *agent_source_choose(struct count_context *context, struct counter_source **source);
