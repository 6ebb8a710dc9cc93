/* From events and a rate to what the agent needs for EBB. */
#pragma once

#include "launch/ebb_group.h"
#include "sample/sampler.h"

/*
 * One of `period` and `frequency` is used, as from backend_period(). `clock_hz` is the CPU's, or 0
 * if that is not known.
 */
struct error *ebb_configure(const struct sampler_request *request, const struct event_list *events,
			    uint64_t period, uint64_t frequency, uint64_t clock_hz,
			    struct agent_config *config);

bool ebb_samples_cycles(const struct agent_config *config);
