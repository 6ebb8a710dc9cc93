/* The group of events that each thread opens for EBB, to sample or to count. */
#pragma once

#include "agent/protocol.h"
#include "pmu/event.h"

/* Gives each event a PMC. There are at most AGENT_COUNTERS. */
struct error *ebb_set_codes(const struct event_list *events, struct agent_config *config);

bool ebb_is_available(void);
/* Opens the group on ourselves, as each thread will. */
struct error *ebb_try_group(const struct event_list *events, const struct agent_config *config);
