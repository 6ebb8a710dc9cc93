/*
 * The waits of a wall-clock profile, as a tree. A row is a function that waited. Under it are its
 * wakers, under each of those is what it was doing meanwhile, under a wait are its wakers again,
 * and so on. Every node also has the stacks and the threads that it stands for.
 *
 * A function has one row, unless it serves callers whose waits are of different kinds. PostgreSQL
 * waits in one function for clients, for locks and for timers, and those rows are kept apart.
 */
#pragma once

#include "query/idle.h"

enum wait_role {
	WAIT_ROW,
	WAIT_READY_ROW, /* a function's time without a CPU */
	WAIT_RUNNING_ROW,
	WAIT_WAKER,
	WAIT_DOING,
	WAIT_STACK,
	WAIT_THREAD,
	WAIT_ROLES,
};

struct wait_node {
	const struct wait_point *point; /* of its first stack; or NULL for an unknown waker */
	size_t depth;    /* how much of that point's path all its stacks have in common */
	uint32_t labels; /* of its first thread */
	uint64_t ns;
	struct indexes children[WAIT_ROLES]; /* the heaviest first */

	/* Only rows have these. */
	struct sample_waits waits;
	uint64_t ready_ns; /* of the same stacks */
	uint64_t rank;     /* what rows are sorted by: `ns`, or a quarter of it for an idle cause */
	bool is_idle;
};

/* The first node is the root, whose children are the rows. The idle ones come last. */
struct waits {
	VEC(struct wait_node);
	struct wait_points *points;
	uint64_t idle_ns;
	size_t idle_threads;
};

/* With `by_thread`, wakers of one name are told apart by their threads' ids. */
struct waits waits_make(const struct query *query, bool inlined, bool by_thread);
void waits_free(struct waits *waits);

/* Loops with `child` pointing at each of a node's children of that role, or at the first `most`. */
#define waits_each_of(child, waits, node, role, most) \
	for (size_t child##_ = 0; child##_ < (node)->children[role].len && child##_ < (most); \
	     child##_++) \
		for (const struct wait_node *child = \
			     &(waits)->at[(node)->children[role].at[child##_]]; \
		     child; (child) = NULL)

#define waits_each(child, waits, node, role) waits_each_of(child, waits, node, role, SIZE_MAX)

/* The heaviest of those, or NULL. */
static inline const struct wait_node *waits_first(const struct waits *waits,
						  const struct wait_node *node, enum wait_role role)
{
	return node->children[role].len ? &waits->at[node->children[role].at[0]] : NULL;
}

static inline const char *waits_name(const struct wait_node *node)
{
	return node->point ? node->point->name : POINT_UNKNOWN;
}
