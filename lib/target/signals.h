/*
 * Signals as a descriptor, so that none can end pmutool before it has reported.
 *
 * SIGINT, SIGQUIT, SIGTERM and SIGHUP ask for the end of the run. Any other that would end a
 * process, such as the SIGUSR1 with which a batch system warns of its time limit, is the command's
 * business: a program may well save its state and carry on.
 */
#pragma once

#include "base/error.h"

#include <signal.h>

/* A zeroed one is not held. */
struct signals {
	bool held;
	int fd;
	int caught; /* the latest signal that ends the run, or 0 */
	int passed; /* the latest of the others, which only went to the command */
};

/* Takes over all of those, and SIGCHLD. SIGPIPE and SIGXFSZ become write errors. */
struct error *signals_hold(struct signals *signals);

/*
 * The next signal that a command should be sent too, or 0 once none is waiting. With no command
 * running, every signal ends the run.
 */
int signals_next(struct signals *signals, bool has_command);

/* Puts back the mask and actions that pmutool started with. Safe between fork and exec. */
void signals_restore(void);

/* Closes the descriptor. The signals stay blocked, so a late one cannot cut the report short. */
void signals_close(struct signals *signals);
