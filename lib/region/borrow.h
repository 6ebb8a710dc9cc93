/* Reading a running thread's own counters from outside, through copies of its descriptors. */
#pragma once

#include "agent/region_protocol.h"

#include <stdbool.h>
#include <sys/types.h>

/*
 * Reads the clock and each group that a live table's `start` names, into the words of `now`. Each
 * WORD_GAP gets that of `start`. On failure, `denied` is an errno if it was more than a race.
 */
bool region_borrow(const struct region_config *config, pid_t pid, const uint64_t *start,
		   uint64_t *now, int *denied);
