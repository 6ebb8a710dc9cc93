/*
 * A second process that acts if this one does not come back in time, as when it has been stopped.
 * A thread would be stopped too. Private to this folder.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* A zeroed one is not running, and the calls below then do nothing. */
struct standby {
	pid_t pid;
	int timer;
	uint64_t alarm;
	unsigned int depth; /* of standby_begin_work() */
	struct standby_shared *shared;
};

/*
 * The standby calls `act` on a copy of our memory and descriptors as they are now. If no process
 * can be started, there is no standby.
 */
void standby_start(struct standby *standby, void (*act)(void *arg), void *arg);
/* Promises a call by that time, on CLOCK_MONOTONIC. The standby waits 25 to 50 ms longer. */
void standby_defer(struct standby *standby, uint64_t deadline);
/* Between these, which nest, we are at work and not late: it acts only if we are stopped. */
void standby_begin_work(struct standby *standby);
void standby_end_work(struct standby *standby);
/* Whether it has acted since the last call, or is at it now. Adds how long we were away. */
bool standby_has_acted(struct standby *standby, uint64_t *absence);
/* On return, it will do nothing more. */
void standby_stop(struct standby *standby);
