/*
 * From a list of events to the kernel groups that count them best. pmutool-planner(7) gives the
 * method. Events are named by their index in the list throughout.
 */
#pragma once

#include "plan/explain.h"
#include "pmu/event.h"

enum schedule_scope {
	SCHEDULE_CPUS,    /* everything is counted CPU-wide */
	SCHEDULE_COMMAND, /* per task, but uncore events CPU-wide */
	SCHEDULE_TASKS,   /* per task; a model refuses an event that cannot follow one */
};

struct schedule_target {
	enum schedule_scope scope;
	const struct cpuset *cpus; /* those to be counted, or NULL for all; a probe picks one */
	bool exact;                /* a round for each bucket, in place of a rotation */
	bool ask_kernel;           /* whether events may be opened on trial */
	bool ignore_models;
	bool explain; /* list the conflicts, and search longer for a proof */
};

/*
 * Open the members in order, the first as leader and the rest not disabled. `pinned` and
 * `exclusive` go on the leader alone, in place of every member's own modifiers.
 */
struct schedule_group {
	const struct pmu *pmu; /* decides the CPUs; software members may follow a core PMU's */
	struct indexes members;
	bool pinned, exclusive;
	size_t round; /* 0 unless the target is exact */
};

struct schedule_slot {
	size_t group, member; /* groups.at[group].members.at[member] */
};

/*
 * Read an event through its slots, not by looking for it among the members: like events share a
 * slot, and one event may have a copy in several groups. Copies take turns, so they combine as
 * (sum of counts) x enabled / (sum of running). An exact target gives at most one slot.
 *
 * The events of a {group} have slots in the same kernel groups, so they count at the same moments.
 * To get that for a metric, append copies of its events under a new group number, weak if it may
 * be split; a copy that lands beside its original costs no counter.
 *
 * An event that the kernel or the model does not support has a group to itself, so that opening it
 * gives the cause. One that opens but would never run has no slot.
 */
struct schedule_event {
	struct {
		VEC(struct schedule_slot);
	} slots;
	double share; /* the expected fraction of time counted */
	char *reason; /* why the share is 0, or NULL */
	bool split;   /* its {group} could not be kept together */
};

enum schedule_method {
	SCHEDULE_MODEL, /* also where nothing can conflict */
	SCHEDULE_PROBE,
	SCHEDULE_UNKNOWN, /* no buckets; the groups are as the user wrote them */
};

struct schedule_seat {
	size_t event;
	size_t lane; /* its column or counter: an index into `lanes`, if there are any */
};

struct schedule_bucket {
	VEC(struct schedule_seat); /* in the order to open them */
};

struct schedule_buckets {
	VEC(struct schedule_bucket);
};

/* One PMU's part of the plan, for showing. */
struct schedule_pmu {
	const struct pmu *pmu;
	const struct pmu_spec *model; /* or NULL */
	enum schedule_method method;
	struct error *unknown; /* why the method is that, or NULL */
	bool per_task;
	struct indexes events;
	const char *const *lanes; /* NULL-ended, or NULL where the counters have no names */

	struct schedule_buckets buckets; /* as few as were found */
	size_t lower_bound;              /* proved; the plan is optimal if it has that many */
	struct schedule_buckets turns;   /* what the kernel rotates, repeats included */
	bool has_companions;             /* added or not: some event depends on its group */
	bool needs_exact;                /* it cannot rotate: only the first bucket has slots */

	struct conflicts conflicts; /* listed only if the target asks */
};

/* A zeroed one is empty. */
struct schedule {
	struct {
		VEC(struct schedule_group);
	} groups; /* in the order to open them */
	struct {
		VEC(struct schedule_event);
	} events; /* one for each in the list */
	struct {
		VEC(struct schedule_pmu);
	} pmus;
	size_t rounds;    /* at least 1 */
	bool needs_exact; /* some PMU does: there are more breakpoints than slots */
	struct strings warnings;
};

/*
 * Appends to the list any companion that an event needs, marked `added`. What a model refuses, and
 * a {group} or pinned event that cannot be honoured, is an error. Trial events are all closed on
 * return. Free the schedule whether or not this succeeds.
 */
struct error *schedule_make(struct event_list *list, const struct schedule_target *target,
			    struct schedule *schedule);
void schedule_free(struct schedule *schedule);
