/*
 * Counted functions, inside the program (function_protocol.h).
 *
 * A stub calls the hook, which saves the general registers and calls function_quick(). Only if that
 * leaves work does the hook save the vector registers too, and call function_slow(). An open call
 * is an open region whose node has a `function`, so the nodes are the stack of calls as well.
 */
#pragma once

#include "agent/region.h"

/* The hook fills in the first three members, in this order, and leaves room for the rest. */
struct site_visit {
	union site_code code;
	uintptr_t frame;
	uintptr_t caller; /* the return address; at a landing it means nothing */

	struct region_node *ended; /* for LEFT_LOG, with when it ended and how long it took */
	uint64_t now, time;
};

/* If a library stands in for libc's functions, its own may bring the hook back without end. */
enum {
	FUNCTION_DEEPEST = 3
};

enum site_work {
	LEFT_NOTHING,
	LEFT_ALL,
	LEFT_STAMP, /* the call has begun, but the counters moved while they were read */
	LEFT_LOG,
};

#pragma GCC visibility push(hidden)

/* hook.S, of each architecture */

void function_hook(void);
/* Calls the hook as the stubs of a function would, which has that number and calls `inner`. */
void function_trial(uint32_t entry_code, uint32_t return_code, void (*inner)(void));

/* function_quick.c, which uses no vector register and does not call libc. */

enum site_work function_quick(struct site_visit *visit);

/* function_calls.c */

/* For the hook, which vector registers there are: x86's XSAVE features, or whether Arm has SVE. */
extern uint32_t function_vectors;

void function_install(void);
void function_slow(struct site_visit *visit, enum site_work work);
/* Makes a call of function 0 around one of function 1, to measure their cost. */
void function_calibrate(void);

#pragma GCC visibility pop

/* Whether the agent has made this call for its own needs. */
static inline bool function_is_ours(const struct site_visit *visit)
{
	const bool serves_agent = visit->code.serves_agent;

	if (!serves_agent && !function_busy.calling)
		return false;
	return agent_holds(visit->caller) ||
	       (serves_agent && function_busy.calling & CALLING_DEEPLY) ||
	       function_busy.level >= FUNCTION_DEEPEST;
}

static inline size_t function_bucket(const struct region_node *parent, uint32_t function)
{
	return (function * 37 + parent->index) % REGION_BUCKETS;
}

/* `function` is as in a node. */
static inline struct region_node *function_child(const struct region_thread *thread,
						 const struct region_node *parent,
						 uint32_t function)
{
	struct region_node *node = thread->buckets[function_bucket(parent, function)];

	while (node && (node->function != function || node->parent != parent || node->is_spare))
		node = node->same_hash;
	return node;
}

/* If the function is open already, counts this call as a part of that one. */
static inline bool function_reenter(const struct region_node *call, uint32_t function)
{
	while (call->function && call->function != function)
		call = call->parent->call;
	if (call->function)
		__atomic_fetch_add(&call->record->reentries, 1, __ATOMIC_RELAXED);
	return call->function;
}

static inline void function_add_time(struct region_node *node, uint64_t time)
{
	region_durations_add(node->durations, time + node->earlier_time);
	node->earlier_time = 0;
}
