/*
 * From a list of events to the kernel groups that count them best. The events are sorted by PMU,
 * each PMU's are planned into buckets, by its model or by probing, and each turn of the plan
 * becomes a group. The schedule has its own copy of the list, to which it adds any companions, and
 * an event is named by its index there. pmutool-planner(7) gives the method.
 */
#pragma once

#include "plan/explain.h"
#include "pmu/event.h"
#include "target/target.h"

struct schedule_request {
	/* An uncore event is CPU-wide beside a command, and its model refuses it beside tasks. */
	enum target_scope scope;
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
	bool is_turn; /* it shares the PMU's time with the other turns of its round, if any */
	size_t round; /* 0 unless the request is exact */
};

struct schedule_slot {
	size_t group, member; /* groups.at[group].members.at[member] */
};

/*
 * Read an event through its slots, not by looking for it among the members: like events share a
 * slot, and one event may have a copy in several groups. Copies take turns, so they combine as
 * (sum of counts) x enabled / (sum of running). An exact request gives at most one slot.
 *
 * The events of a {group} have slots in the same kernel groups, so they count at the same moments.
 * A weak group that does not fit falls apart into its events. A metric is a weak group of copies of
 * its events, which is cut into as few pieces as possible. A copy beside its original costs no
 * counter.
 *
 * An event that the kernel or the model does not support has a group to itself, so that opening it
 * gives the cause. One that opens but would never run has no slot.
 */
struct schedule_event {
	struct {
		VEC(struct schedule_slot);
	} slots;
	struct indexes equivalents; /* copies with another code, which some of the slots hold */
	double share;               /* the expected fraction of time counted */
	char *reason;               /* why the share is 0, or NULL */
	bool split;                 /* its {group} could not be kept together */
	bool tied;                  /* it is a companion, or counts only in one's group */
	size_t pieces;              /* how many that was cut into on its PMU, or 0 */
};

enum schedule_method {
	SCHEDULE_MODEL, /* also where nothing can conflict */
	SCHEDULE_PROBE,
	SCHEDULE_UNKNOWN, /* no buckets; the groups are as the user wrote them */
};

struct schedule_seat {
	size_t event;
	size_t lane;   /* its column or counter: an index into `lanes`, if there are any */
	uint64_t code; /* the equivalent code that it must be opened with, or 0 */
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
	struct indexes events;    /* less the copies that metrics make of earlier ones */
	const char *const *lanes; /* NULL-ended, or NULL where the counters have no names */

	struct schedule_buckets buckets; /* as few as were found */
	size_t lower_bound;              /* proved; the plan is optimal if it has that many */
	struct schedule_buckets turns;   /* what the kernel rotates, repeats included */
	bool has_companions;             /* added or not: some event depends on its group */
	bool needs_exact;                /* it cannot rotate: only the first bucket has slots */
	const char *why_added;           /* if any companion is */
	const char *note;                /* on counters that the plan had to leave alone, or NULL */

	struct conflicts conflicts; /* listed only if the request asks */
};

/* A zeroed one is empty. */
struct schedule {
	struct event_list list; /* a copy of the events given, and then any that were added */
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
 * Companions, and copies with an equivalent code, are marked `added`. What a model refuses, and
 * a {group} or pinned event that cannot be honoured, is an error. Trial events are all closed on
 * return. Free the schedule whether or not this succeeds.
 */
struct error *schedule_make(const struct event_list *events, const struct schedule_request *request,
			    struct schedule *schedule);
void schedule_free(struct schedule *schedule);
