/* The launcher's side of the agents' shared memory, none of which it trusts. */
#pragma once

#include "agent/protocol.h"
#include "profile/collector.h"

struct rings_losses {
	uint64_t samples;   /* a ring was full */
	uint64_t malformed; /* slots and records that made no sense */
};

/* A zeroed one is closed. */
struct rings {
	struct agent_header *header;
	int fd;
	struct agent_config config;  /* our own copy */
	struct collector *collector; /* set it before the first drain */

	struct rings_losses losses;
	uint64_t processes_seen, marks_seen, branches_seen;

	struct ring_reader *readers; /* one for each slot */
	struct indexes processes;    /* their slots, oldest first */
	uint64_t *buffer;
};

/* Makes the memory, and fills in the config's magic, ring size and number of slots. */
struct error *rings_open(struct rings *rings, const struct agent_config *wanted);

/* Reads all that has been written, and frees the slots of threads that have ended. */
struct error *rings_drain(struct rings *rings);

/* Tells the agents to stop. */
void rings_stop(struct rings *rings);

/* How many processes still had a thread at the last drain. */
size_t rings_survivors(const struct rings *rings);

void rings_close(struct rings *rings);
