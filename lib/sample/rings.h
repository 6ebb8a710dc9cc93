/* The launcher's side of the agents' shared memory, none of which it trusts. */
#pragma once

#include "agent/protocol.h"
#include "base/error.h"
#include "base/vec.h"
#include "profile/sink.h"
#include "region/region.h"

struct rings_losses {
	uint64_t samples;   /* a ring was full */
	uint64_t malformed; /* slots and records that made no sense */
};

/* Where a thread's table of regions is. */
struct rings_table {
	int fd;
	uint64_t offset;
	uint32_t tid;
	const char *name; /* the thread's */
};

/* A zeroed one is closed. */
struct rings {
	struct agent_header *header;
	int fd;
	struct agent_config config; /* our own copy */
	struct sink *sink;          /* set it before the first drain */

	/* For counting, this takes the place of the sink. It is called as each thread ends. */
	void (*take_table)(void *arg, const struct rings_table *table);
	void *table_arg;
	/* For sampling: the regions that samples were in, and the one that the sink was last told.
	 */
	struct region_tree regions;
	const struct region *region;

	bool stopped;
	struct rings_losses losses;
	int64_t early[ACCOUNT_KINDS]; /* the accounts when a delayed profile started */

	/* To turn agent_clock() into CLOCK_MONOTONIC. */
	uint64_t opened_clock, opened_ns;
	double ns_per_tick;

	uint64_t processes_seen, marks_seen, branches_seen;

	struct ring_reader *readers; /* one for each slot */
	struct indexes processes;    /* their slots, oldest first */
	uint64_t *buffer;
	struct repeats *repeats; /* NULL if each sample must go to the sink with its own time */
};

/* Makes the memory, and fills in the config's magic, ring size and number of slots. */
struct error *rings_open(struct rings *rings, const struct agent_config *wanted);

/* Reads all that has been written, and frees the slots of threads that have ended. */
struct error *rings_drain(struct rings *rings);

/* From now on the sink may be given a sample late, in a sum with others like it and with no time.
 */
void rings_add_up_repeats(struct rings *rings);

/* Hands over the tables of the threads that are still running. */
void rings_take_tables(struct rings *rings);

/* Tells the agents to stop. The next drain holds nothing back. */
void rings_stop(struct rings *rings);

/* How many processes still had a thread at the last drain. */
size_t rings_survivors(const struct rings *rings);

void rings_close(struct rings *rings);
