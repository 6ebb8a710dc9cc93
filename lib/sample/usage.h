/* The CPU time that a target uses while it is sampled, by the kernel's own accounts. */
#pragma once

#include "sample/tracker.h"
#include "symbol/procfs.h"
#include "target/target.h"

struct usage_task {
	struct procfs_times first;
	struct procfs_times latest; /* which is all that is left once it has gone */
	bool is_gone;
};

/* A zeroed one has not started, and counts from the start of a command. */
struct usage {
	struct procfs_times start;
	struct {
		VEC(struct usage_task);
	} tasks;               /* for each member of the target's family */
	size_t turn;           /* of the next to be read */
	size_t most_processes; /* of a running command, whose times /proc rounds down to ticks */
};

void usage_start(struct usage *usage, const struct target *target);

/* Call it often, for running tasks. */
void usage_update(struct usage *usage, const struct target *target);

/* Since the start, or 0 if it is not known. Only running tasks need the tracker. */
struct procfs_times usage_total(struct usage *usage, const struct target *target,
				const struct tracker *tracker);

/* Counts on from the moment at which usage_total() gave `used`. */
void usage_clear(struct usage *usage, struct procfs_times used);

void usage_free(struct usage *usage);
