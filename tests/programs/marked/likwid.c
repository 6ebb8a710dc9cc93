/* A program that is marked for likwid, and knows nothing of pmutool. */
#include "tests/programs/scenario.h"
#include "tests/programs/touch.h"

/* Debian has likwid for only some architectures. */
#if __has_include(<likwid-marker.h>)
#define LIKWID_PERFMON
#include <likwid-marker.h>

#define start(name) must(LIKWID_MARKER_START(name) == 0)
#define stop(name) must(LIKWID_MARKER_STOP(name) == 0)

static void calls(void)
{
	double events[4], seconds = -1;
	int event_count = 4, count = -1;

	LIKWID_MARKER_INIT;
	LIKWID_MARKER_THREADINIT;
	printf("%d", LIKWID_MARKER_REGISTER("solve"));
	for (int i = 0; i < 3; i++) {
		printf(" %d", LIKWID_MARKER_START("solve"));
		touch(1000);
		usleep(10000);
		if (i == 1)
			printf(" %d", LIKWID_MARKER_RESET("solve"));
		printf(" %d", LIKWID_MARKER_STOP("solve"));
		if (i == 0)
			printf(" %d", LIKWID_MARKER_RESET("solve"));
		LIKWID_MARKER_SWITCH;
	}
	LIKWID_MARKER_GET("solve", &event_count, events, &seconds, &count);
	printf("\n%d %d\n%.9f\n", event_count, count, seconds);
	LIKWID_MARKER_CLOSE;
}

static void stray(void)
{
	start("open");
	printf("%d\n", LIKWID_MARKER_STOP("stray"));
	touch(1000);
	stop("open");
}

static void overlap(void)
{
	for (int i = 0; i < 2; i++) {
		start("a");
		touch(1000);
		start("b");
		start("c");
		touch(2000);
		stop("a");
		touch(1000);
		stop("b");
		touch(1000);
		stop("c");
	}
}

static void in_one_block(void)
{
#pragma omp parallel num_threads(4)
	{
		start("one");
		touch(1000);
		stop("one");
	}
}

static void across_blocks(void)
{
#pragma omp parallel num_threads(4)
	{
		start("across");
		touch(1000);
	}
#pragma omp parallel num_threads(4)
	touch(1000);
	in_one_block();
#pragma omp parallel num_threads(4)
	{
		touch(1000);
		stop("across");
	}
}

static void idioms(void)
{
	in_one_block();
	across_blocks();
	start("all");
	across_blocks();
	stop("all");
}

/* The first thread ends a region while each has a later one open. */
static void overlap_in_teams(void)
{
	start("first");
#pragma omp parallel num_threads(4)
	{
		start("second");
		touch(1000);
	}
	stop("first");
#pragma omp parallel num_threads(4)
	{
		touch(1000);
		stop("second");
	}
}

static void warmed_up(void)
{
#pragma omp parallel num_threads(2)
	for (int i = 0; i < 2; i++) {
		must(LIKWID_MARKER_RESET("solve") == 0);
#pragma omp barrier
		start("solve");
		touch(1000);
		usleep(i ? 100000 : 300000);
#pragma omp barrier
		stop("solve");
	}
}

static void reset_around_team(void)
{
	for (int i = 0; i < 2; i++) {
		must(LIKWID_MARKER_RESET("solve") == 0);
		start("solve");
#pragma omp parallel num_threads(2)
		touch(i ? 1000 : 3000);
		stop("solve");
	}
}

RUN_SCENARIOS(SCENARIO(reset_around_team), SCENARIO(warmed_up), SCENARIO(calls), SCENARIO(stray),
	      SCENARIO(overlap), SCENARIO(idioms), SCENARIO(overlap_in_teams))
#endif
