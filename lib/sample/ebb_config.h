/* From events and a rate to what the agent needs for EBB. */
#pragma once

#include "agent/protocol.h"
#include "sample/sampler.h"

/*
 * One of `period` and `frequency` is used, as from backend_period(). `clock_hz` is the CPU's, or 0
 * if that is not known.
 */
struct error *ebb_configure(const struct sampler_request *request, const struct event_list *events,
			    uint64_t period, uint64_t frequency, uint64_t clock_hz,
			    struct agent_config *config);
/* The part of that which gives each event a PMC. There are at most AGENT_COUNTERS. */
struct error *ebb_set_codes(const struct event_list *events, struct agent_config *config);

bool ebb_is_available(void);
/* Opens the group on ourselves, as each thread will. */
struct error *ebb_try_group(const struct event_list *events, const struct agent_config *config);

bool ebb_samples_cycles(const struct agent_config *config);
