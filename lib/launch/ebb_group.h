/* The group of events that each thread opens for EBB, to sample or to count. */
#pragma once

#include "agent/protocol.h"
#include "pmu/event.h"

/* Whether it may be in a group at all, and whether it may also bring branches. */
struct error *ebb_check_event(const struct event *event);
struct error *ebb_check_trigger(const struct event *event);

/* Gives each event a PMC, in the config's last group, `index`. There are at most AGENT_COUNTERS. */
struct error *ebb_set_codes(const struct event_list *events, struct agent_config *config,
			    unsigned int index);

bool ebb_is_available(void);
/* Opens the group on ourselves, as each thread will. `silent` may be NULL, or gets what follows. */
struct error *ebb_try_group(const struct event_list *events, const struct agent_group *wanted,
			    unsigned int *silent);

/* While the group is on: a bit for each counter with a period that overflows without a branch. */
unsigned int ebb_find_silent(const struct agent_group *group);
