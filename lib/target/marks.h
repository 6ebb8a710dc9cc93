/* The marks that show what a new task has inherited; see attach.h. Private to this folder. */
#pragma once

#include "base/cpuset.h"
#include "base/idmap.h"
#include "perf/group.h"

/* A zeroed one has no marks, and opens its rings with the first. */
struct marks {
	VEC(struct mark_pair); /* in the order of their opening, and so of their ids */
	struct cpuset cpus;
	struct perf_groups rings; /* for each of those, or none if they cannot be had */
	struct idmap tasks;       /* for each thread id, the `struct indexes` of its marks */
	uint64_t losses;          /* how often a ring has filled */
};

struct marks_shown {
	bool is_marked, is_whole; /* it has a first mark; a second */
	size_t owner;             /* of the first */
};

/*
 * Call these around the opening of a thread's events. The first gives the pair's number, from 1.
 * The pair 0 is none, and one that cannot be opened is as good as none.
 */
size_t marks_begin(struct marks *marks, pid_t tid, size_t owner);
void marks_end(struct marks *marks, size_t pair);
void marks_close(struct marks *marks, size_t pair);

/* Call it often. */
void marks_read(struct marks *marks);
/* Which of the marks that are still open the task has shown. */
struct marks_shown marks_seen(const struct marks *marks, pid_t tid);
/* Whether every heir of the pair that has run is known. */
bool marks_are_sure(const struct marks *marks, size_t pair);

void marks_free(struct marks *marks);
