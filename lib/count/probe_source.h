/*
 * Counts functions by the kernel's probes, where the agent cannot go. The keeper tells of each new
 * thread, program and library (function/probe_keeper.h), and holds it until it has its probes. From
 * each thread's samples we write the table that the agent would have, and observe that as its own.
 */
#pragma once

#include "count/source.h"

/* Leaves `source` NULL if there are no functions, or if they are for the agent. */
struct error *probe_source_choose(struct count_context *context, struct counter_source **source);
