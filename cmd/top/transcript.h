/*
 * Keeps what a command prints while the view has the terminal. The command gets a terminal of its
 * own, so that it buffers as it would have. A thread copies from that to a file, so that the
 * command never waits for the view.
 */
#pragma once

#include "base/error.h"

#include <pthread.h>

/* It must not move. */
struct transcript {
	int terminal; /* for the command */
	int file;
	char *path; /* of that, or NULL if there is no transcript */
	int source, stop;
	pthread_t thread;
	bool has_thread;

	/* What has been read and not yet written, as when the disk is full. */
	char buffer[1 << 16];
	size_t first, end;
};

/* Start with a zeroed one, and close it after an error too. */
struct error *transcript_open(struct transcript *transcript);
/* Call it once the child has been forked. */
void transcript_start(struct transcript *transcript);

/* Prints all that was kept. Of a long output it prints the end, and says where the file is. */
void transcript_close(struct transcript *transcript);
