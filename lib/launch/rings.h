/*
 * The launcher's side of the agents' shared memory (agent/protocol.h), none of which it trusts. It
 * finds the processes and threads that write there, and hands their records to a consumer.
 */
#pragma once

#include "agent/protocol.h"
#include "base/error.h"
#include "base/vec.h"
#include "region/region.h"

struct rings_losses {
	uint64_t samples;   /* a ring was full */
	uint64_t malformed; /* slots and records that made no sense */
};

/* A process or a thread, as its slot showed it when it was first seen. */
struct ring_writer {
	uint32_t slot, pid, tid;
	bool is_process;
	bool ended;                /* a thread's: this drain is its last */
	uint32_t busy_drains;      /* in which it had written something */
	struct region_table table; /* a thread's */
};

/* A process comes before its threads and goes after them. Only `take_record` may not be NULL. */
struct ring_consumer {
	void (*begin_process)(struct ring_consumer *consumer, const struct ring_writer *process);
	/* Before the records that a thread has written since the last drain. */
	void (*begin_records)(struct ring_consumer *consumer, const struct ring_writer *thread);
	/* The record is a copy, and has the size that it gives. False if it makes no sense. */
	bool (*take_record)(struct ring_consumer *consumer, struct ring_writer *writer,
			    const struct agent_record *record);
	/* In place of that, for a flat ring's words, which it may change. */
	void (*take_flat)(struct ring_consumer *consumer, struct ring_writer *thread, uint64_t *at,
			  const uint64_t *end);
	void (*end)(struct ring_consumer *consumer, struct ring_writer *writer);
};

/* A zeroed one is closed. */
struct rings {
	struct agent_header *header;
	int fd;
	struct agent_config config;     /* our own copy */
	struct ring_consumer *consumer; /* set it before the first drain */

	bool stopped;
	struct rings_losses losses;
	uint64_t processes_seen;
	uint64_t fullest; /* the most bytes that the latest drain found in a thread's ring */

	/* To turn agent_clock() into CLOCK_MONOTONIC. */
	uint64_t opened_clock, opened_ns;
	uint64_t drained_clock, drained_ns; /* when the latest drain began */
	double ns_per_tick;

	struct ring_reader *readers; /* one for each slot */
	struct indexes processes;    /* their slots, oldest first */
	uint64_t *buffer;
};

/* Makes the memory, and fills in the config's magic, ring size and number of slots. */
struct error *rings_open(struct rings *rings, const struct agent_config *wanted);

/* Reads all that has been written, and frees the slots of threads that have ended. */
struct error *rings_drain(struct rings *rings);

/* Calls `visit` for each thread that was still running at the last drain. */
void rings_each_thread(struct rings *rings,
		       void (*visit)(struct ring_consumer *consumer, struct ring_writer *thread));

struct ring_name {
	char text[16];
};

/* A running thread's is asked of /proc, since the agent would need a system call to see it. */
struct ring_name rings_name(const struct rings *rings, const struct ring_writer *writer);

/* Tells the agents to stop. */
void rings_stop(struct rings *rings);

/* How many processes still had a thread at the last drain. */
size_t rings_survivors(const struct rings *rings);

void rings_close(struct rings *rings);
