/*
 * tangle MILLISECONDS RECORD [BYTES]: two threads and a signal handler each go round the generated
 * functions by a few hundred routes, under up to BYTES of recursion that differs for every route.
 * RECORD then lists the hash of each stack that there was.
 */
#include "tests/programs/tangle/tangle.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>

enum {
	ROUTES = 256,
	DEEP_ROUTES = 32,
	HANDLER_ROUTES = 8,
};

static long milliseconds, most_bytes;

APART static void travel(uint32_t routes, long bytes)
{
	for (uint32_t i = 1; i <= routes; i++) {
		const uint32_t route = i * 2654435761U;

		/* NOLINTNEXTLINE(bugprone-signal-handler): it calls only clock_gettime(). */
		USE(d3(0, route, bytes / routes * i));
	}
}

APART static void on_alarm(int number)
{
	travel(HANDLER_ROUTES, 0);
	USE(number);
}

/* On a busy machine, a thread that keeps asking for its CPU time may get no timer samples. */
APART static void repeat(void)
{
	struct timespec now = {0};

	for (long asked = -1;
	     now.tv_nsec / 10000000 == asked || clock() < milliseconds * (CLOCKS_PER_SEC / 1000);) {
		asked = now.tv_nsec / 10000000;
		for (int i = 0; i < 4; i++)
			travel(most_bytes ? DEEP_ROUTES : ROUTES, most_bytes);
		clock_gettime(CLOCK_MONOTONIC, &now);
	}
}

APART static void *worker(void *unused)
{
	repeat();
	USE(unused);
	return NULL;
}

int main(int argc, char **argv)
{
	const struct itimerval often = {{0, 3001}, {0, 3001}};
	FILE *record = argc > 2 ? fopen(argv[2], "w") : NULL;
	pthread_t thread;

	if (!record)
		return 2;
	milliseconds = strtol(argv[1], NULL, 10);
	most_bytes = argc > 3 ? strtol(argv[3], NULL, 10) : 0;
	if (signal(SIGALRM, on_alarm) == SIG_ERR || setitimer(ITIMER_REAL, &often, NULL) ||
	    pthread_create(&thread, NULL, worker, NULL))
		return 1;
	repeat();
	pthread_join(thread, NULL);
	signal(SIGALRM, SIG_IGN);
	for (const unsigned char *at = seen; (at = memchr(at, 1, PATHS - (size_t)(at - seen)));
	     at++)
		fprintf(record, "%td\n", at - seen);
	return fclose(record) != 0;
}
