/* One of the agent's records, already copied out of shared memory, given to the sink. */
#pragma once

#include "sample/repeats.h"
#include "sample/rings.h"

/* Each gives false if the record is malformed. Its size has been checked against the copy's. */
bool ring_add_sample(struct rings *rings, uint32_t pid, uint32_t tid,
		     const struct agent_record *record);
bool ring_add_mapping(struct rings *rings, uint32_t pid, const struct agent_record *record);

/* For repeats_flush(), with the rings as its argument. */
void ring_add_repeat(void *rings, const struct repeat *repeat);
