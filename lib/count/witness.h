/*
 * Tells whether the kernel still follows a command with its counters. Private to this folder.
 *
 * The kernel takes a task's counters away at an exec that leaves it undumpable: one that changes
 * its user or group, adds capabilities, or runs a file that it may not read. They then read just as
 * if the task had ended. The witness is an event that is inherited as they are, and that hangs up
 * when no task has it any more.
 */
#pragma once

#include "perf/group.h"
#include "target/target.h"

/* A zeroed one is closed, and has seen nothing. */
struct witness {
	struct perf_group presence, faults;
	uint64_t dropped; /* since when the counters are gone, on CLOCK_MONOTONIC; or 0 */
};

/* Before the command's exec. If the kernel refuses, it stays closed: the count matters more. */
void witness_open(struct witness *witness, const struct target *target);
/* What to wait on, for witness_hung_up(). Its descriptor is -1 if the witness is closed. */
struct pollfd witness_pollfd(const struct witness *witness);
void witness_hung_up(struct witness *witness, const struct workload *command);
/* Once the command has ended. `started` is when it was let go. */
void witness_finish(struct witness *witness, const struct workload *command, uint64_t started);
/* Once the command has ended: whether a process that it started still has counters. */
bool witness_has_survivors(const struct witness *witness);
void witness_close(struct witness *witness);
