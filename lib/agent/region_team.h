/*
 * Regions that a thread does not simply begin and end.
 *
 * For the length of an OpenMP block, a worker _joins_ the regions that the team's first thread had
 * open. Its own regions nest inside those. If one is still open when the worker leaves, it is
 * _parked_: it stops counting, and goes on in the worker's next block. So a region can be counted
 * in several pieces, and all but the last are joins in its record.
 */
#pragma once

#include "agent/region.h"

/* The first thread's innermost node, with these flags; or 0 if workers have nothing to do. */
typedef uintptr_t region_team;

enum {
	TEAM_PRESENT = 1,
	TEAM_PAUSED = 2,
};

#pragma GCC visibility push(hidden)

extern bool region_was_parked; /* by any thread, ever */

/* Notes in the open regions that their calls have workers. */
region_team region_team_lead(struct region_node *innermost);

/* For a team that the calling thread is about to start. It lasts as long as that thread. */
static inline region_team region_team_here(void)
{
	USE_REGIONS;
	struct region_node *node = region_stack->current;

	if (node && node->depth)
		return region_team_lead(node);
	return __atomic_load_n(&region_was_parked, __ATOMIC_RELAXED) ? TEAM_PRESENT : 0;
}

/* A worker must leave before the first thread can get past the block: the process may then end. */
void region_team_join(region_team team);
void region_team_leave(void);

/* The innermost open region of that name, or NULL. */
struct region_node *region_find_open(const struct region_thread *thread, const char *name);
bool region_is_joined(const struct region_thread *thread, const struct region_node *node);
/* From now on it is as if the thread had begun the open region itself. */
void region_adopt(struct region_thread *thread, const struct region_node *node);
/* Ends an open region. Those inside it move out to its parent, with all that they have counted. */
void region_end_overlapping(struct region_thread *thread, struct region_node *node);

#pragma GCC visibility pop
