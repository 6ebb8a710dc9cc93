/* One PMU's share of the making of a schedule. Private to this folder. */
#pragma once

#include "arch/models.h"
#include "perf/probe.h"
#include "plan/problem.h"
#include "schedule/schedule.h"

#define NO_UNIT SIZE_MAX

/* An event or a {group} that the user asked for. */
struct request {
	struct indexes members; /* in the list; all on the part's PMU */
	struct indexes riders;  /* software events of the same {group} */
	bool grouped, weak, pinned, exclusive;
	bool divisible; /* as for a unit */
	size_t unit;    /* NO_UNIT if it is pinned, or rides on a group's copy of its event */
};

struct requests {
	VEC(struct request);
};

/* Beside each of the problem's events. */
struct distinct {
	struct indexes users; /* the list's events that are this one */
	char *reason;         /* why it is left out, or NULL */
	bool starved;         /* it opens, but would never run */
};

struct part {
	struct event_list *list;
	const struct schedule_request *asked;
	struct schedule *schedule;
	struct schedule_pmu *shown;
	size_t *identity; /* for each in the list, its distinct event; shared by all parts */

	const struct model *model;
	struct requests requests;
	struct {
		VEC(struct distinct);
	} distinct;
	struct problem problem;
	struct buckets buckets, turns;
	struct probe probe;
	bool unlimited; /* any number of its events count at once, so there is no plan */
};

static inline size_t part_listed(const struct part *part, size_t event)
{
	return part->distinct.at[event].users.at[0];
}

/* Fills in the buckets and turns, unless the PMU is unlimited or the method unknown. */
struct error *part_plan(struct part *part);

/* The event to open before a lineup that needs a companion. It borrows the dependant's strings. */
struct event part_companion(const struct part *part, const struct lineup *lineup);

/* The code that a seated lineup's event must be opened with in place of its own, or 0. */
uint64_t part_code(const struct part *part, const struct lineup *lineup,
		   const struct seating *seating, size_t position);

/* Each adds the part's groups, slots and shares to the schedule. */
void part_emit_planned(struct part *part);
void part_emit_as_written(struct part *part);

/* Gives an event a group of its own. */
void schedule_add_single(struct schedule *schedule, const struct event_list *list, size_t event);
