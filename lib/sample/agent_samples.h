/* The consumer of the agents' rings that gives their samples and mappings to a sink. */
#pragma once

#include "launch/rings.h"
#include "profile/sink.h"

/* A zeroed one is closed. It must not move. */
struct agent_samples {
	struct ring_consumer consumer;
	struct rings *rings;
	struct sink *sink;       /* set it before the first drain */
	struct repeats *repeats; /* NULL if each sample must go to the sink with its own time */

	/* The regions that samples were in, and the one that the sink was last told. */
	struct region_tree regions;
	const struct region *region;
	uint64_t marks_seen, branches_seen;
};

/* With `add_up`, the sink may be given a sample late, in a sum with its like and with no time. */
void agent_samples_open(struct agent_samples *samples, struct rings *rings, bool add_up);
/* Once the rings are stopped, it holds nothing back. */
struct error *agent_samples_drain(struct agent_samples *samples);
void agent_samples_close(struct agent_samples *samples);
