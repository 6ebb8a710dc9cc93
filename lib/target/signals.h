/* Signals as a descriptor, so that none can end pmutool before it has reported. */
#pragma once

#include "base/error.h"

#include <signal.h>

/* A zeroed one is not held. */
struct signals {
	bool held;
	int fd;
	int caught; /* the latest of SIGINT, SIGQUIT, SIGTERM and SIGHUP to arrive, or 0 */
	sigset_t old_mask;
	struct sigaction old_actions[3];
};

/*
 * Takes over those four and SIGCHLD. SIGPIPE and SIGXFSZ are ignored, so that they become write
 * errors.
 */
struct error *signals_hold(struct signals *signals);

/* The next signal that a command should be sent too, or 0 once none is waiting. */
int signals_next(struct signals *signals);

/* Puts back the mask and actions that pmutool started with. Safe between fork and exec. */
void signals_restore(const struct signals *signals);

/* Closes the descriptor. The signals stay blocked, so a late one cannot cut the report short. */
void signals_close(struct signals *signals);
