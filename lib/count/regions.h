/*
 * Counting inside the command's own threads, for its regions and pauses.
 *
 * The threads count every event of the round. The launcher goes on counting the software events
 * for the whole run, and takes off what the threads counted while paused. It leaves the others
 * unopened, and their whole run is the sum of the threads.
 */
#pragma once

#include "base/stats.h"
#include "count/count.h"
#include "region/region.h"

enum {
	TOO_SHORT_PERCENT = 10
};

/* A region in one thread, or in all. Its figures are means of the rounds in which it ran. */
struct counted_region {
	const struct region *region;
	char *path;
	uint64_t rounds;
	double calls, seconds;
	struct stats times;  /* the seconds of each round */
	double cost_seconds; /* the part of its time that the calls themselves are thought to be */
};

static inline bool counted_region_is_short(const struct counted_region *counted)
{
	return counted->seconds > 0 &&
	       counted->cost_seconds * 100 > counted->seconds * TOO_SHORT_PERCENT;
}

/* How the threads read an event, and what a begin and an end add to its count around them. */
struct region_cost {
	const char *method; /* as from region_method_name(), or NULL if they do not read it */
	uint64_t count, ns;
	bool has_count;
};

struct region_cost count_regions_cost(const struct measurement *measurement,
				      const struct event *event);

/* The rest is for the counting engine. */

/* Decides whether the agent is needed, and if so sets the measurement's `regions`. */
struct error *count_regions_choose(struct measurement *measurement);
void count_regions_free(struct count_regions *regions);

/* These accept NULL, which needs no agent. */

/* Whether the launcher must leave that group of the schedule unopened. */
bool count_regions_take(const struct count_regions *regions, const struct schedule_group *group);

/* Readies a round, and gives the command's environment. Close it whether or not this succeeds. */
struct error *count_regions_open(struct count_regions *regions, size_t round,
				 char *const **environment);
/* Once the command has been forked. */
struct error *count_regions_start(struct count_regions *regions);
/* When count_regions_drain() is next due, on CLOCK_MONOTONIC. */
uint64_t count_regions_deadline(const struct count_regions *regions);
/* Takes the tables of threads that have ended, if that is due. */
struct error *count_regions_drain(struct count_regions *regions);
/* Takes all the rest, once the command has ended. */
struct error *count_regions_stop(struct count_regions *regions);

/* Takes the pauses off the launcher's reading of one of the round's events. */
void count_regions_unpause(const struct count_regions *regions, size_t event,
			   struct reading *reading);
/* Gives the sink what the threads counted. */
struct error *count_regions_observe(struct count_regions *regions, struct slice slice);
void count_regions_close(struct count_regions *regions);
