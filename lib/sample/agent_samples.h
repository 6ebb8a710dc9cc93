/* The consumer of the agents' rings that gives their samples and mappings to a sink. */
#pragma once

#include "base/idmap.h"
#include "launch/rings.h"
#include "process/sink.h"

/* A zeroed one is closed. It must not move. */
struct agent_samples {
	struct ring_consumer consumer;
	struct rings *rings;
	struct sink *sink;
	struct repeats *repeats; /* or NULL */
	/* The sink's events that each counter feeds. Where this or its entry is NULL, the first. */
	const struct indexes *const *sources;

	/* The regions that samples were in, and the one that the sink was last told. */
	struct region_tree regions;
	const struct region *region;
	uint64_t marks_seen, branches_seen;

	struct python_names *python; /* set it if the agent is to capture Python's frames */
	struct idmap python_threads; /* by slot */
	uint64_t *whole_stack; /* room for a copy and its outer part, once there has been one */
};

/* From now on, rings_drain() feeds the sink. With `add_up`, samples that repeat wait for a flush.
 */
void agent_samples_open(struct agent_samples *samples, struct rings *rings, struct sink *sink,
			bool add_up);
void agent_samples_flush(struct agent_samples *samples);
void agent_samples_close(struct agent_samples *samples);
