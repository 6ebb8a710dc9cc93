/*
 * The sampler of `top` is a child process, so that nothing that the view does can keep it from its
 * rings. Each update comes as a pprof file in memory that the two share. The child sends the next
 * only once it is asked, and meanwhile adds to it, so a slow terminal or pipe loses no sample.
 */
#pragma once

#include "cmd/sampling.h"
#include "format/recent.h"

struct feed {
	pid_t pid;  /* or 0 once it has ended */
	int socket; /* is ready when there is news */
	int file;
	int status;    /* to exit with, once it has ended */
	int signal;    /* that ended it, or 0 */
	pid_t target;  /* for %p */
	pid_t command; /* the child's own child, which we end if the child is killed; or 0 */
	uint64_t command_start_ns;
};

enum feed_news {
	FEED_PREPARED, /* the command waits to be run until feed_ask() */
	FEED_STARTED,
	FEED_UPDATE,
	FEED_LAST_UPDATE,
	FEED_ENDED, /* if it failed, it has said why on standard error */
};

/* Unless `output` is -1, that replaces the terminal for the child and its command. */
struct error *feed_start(struct feed *feed, struct sampling *sampling, int output);

/* With an update the caller gets a part, and with FEED_PREPARED a file of the formulas. */
struct error *feed_read(struct feed *feed, enum feed_news *news, struct recent_part *part);
/* Call it after each update, when there is time for another. */
struct error *feed_ask(const struct feed *feed);

/* Ends the run, with any command, and waits for that. */
void feed_stop(struct feed *feed);
