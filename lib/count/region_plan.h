/* From one round of a schedule to the groups that each thread opens, and the way it reads them. */
#pragma once

#include "agent/protocol.h"
#include "count/log.h"
#include "perf/group.h"
#include "schedule/schedule.h"

struct region_plan_request {
	const struct schedule *schedule;
	struct count_log *log;
	size_t round;
	bool allow_ebb;
	bool is_from_outside; /* the threads do not read their own groups */
	bool per_thread;      /* the whole run is wanted for each thread */
	bool is_live;         /* and for each interval */
	bool has_functions;
};

/* Where the threads count one member of one of the schedule's groups. */
struct region_member {
	const struct region_group *group; /* NULL if they do not */
	uint32_t word;                    /* of its value */
	const char *refusal;              /* why the kernel would not open it, or NULL */
	const struct pmu *one_kind;       /* its PMU, if that is on only some kinds of CPU */
};

/* An uncore group, which the launcher opens once for each domain and the threads read. */
struct region_uncore {
	const struct region_group *group;
	int owner; /* a CPU */
	struct perf_group opened;
};

/* A zeroed one is empty. It must not move. */
struct region_plan {
	struct agent_config agent;
	struct region_shared shared;
	struct {
		VEC(struct region_member);
	} members;
	uint32_t core_groups;  /* which come first */
	struct indexes firsts; /* of each of the schedule's groups among the members */
	struct {
		VEC(struct region_uncore);
	} uncore; /* opened, but not yet enabled */
};

/* Tries each group on the calling thread. Free the plan whether or not this succeeds. */
struct error *region_plan_make(struct region_plan *plan, const struct region_plan_request *request);
void region_plan_free(struct region_plan *plan);

static inline const struct region_member *region_plan_member(const struct region_plan *plan,
							     struct schedule_slot slot)
{
	return &plan->members.at[plan->firsts.at[slot.group] + slot.member];
}

/* "ebb", "rdpmc", "mrs" or "read". */
const char *region_method_name(enum region_method method);
