/*
 * A bank is the groups of one PMU, which are all opened in the same places. A counter set is those
 * groups in one of the places. A steady group is enabled throughout, and a switched one only in
 * some of the bank's turns. When another user takes a counter that a turn needs, the set is
 * loosened: smaller, spare groups stand in for its switched ones. Private to this folder.
 */
#pragma once

#include "count/source.h"

enum {
	GROUP_READ_MAX = 32, /* members; those of a larger group are read one by one */
};

struct counter {
	bool is_open, refused;
	bool on;              /* kept for the first of each of the bank's groups, and the clock */
	size_t group, member; /* in its set, while it is open */
	const char *trouble;  /* why it is refused or dead */
	struct reading last;  /* as the kernel last gave it */
	struct reading fresh; /* since it was last observed */
	uint64_t since;       /* when it was last looked at */
	uint64_t waited;      /* a leader's, since it last ran, while the kernel rotates */
};

struct counter_set {
	struct count_place place;
	int cpu;              /* where it is open now, or -1 to follow a thread */
	struct cpuset *cpus;  /* those that an uncore domain stands for, or NULL */
	bool live;            /* false while its CPUs are offline */
	bool repeats_package; /* an earlier set has its package's .per-pkg events */
	bool loosened;
	bool excludes_guests;
	bool was_shared; /* all of its turns were enabled, at some time since it was observed */
	uint32_t suspect_until; /* the lap before which a second starved turn loosens it */
	uint64_t died;
	uint64_t switched, stopped; /* when it last was; `stopped` is 0 while it counts */
	uint64_t switching;         /* the time that its switches took, since it was observed */
	struct perf_groups groups;
	struct counter *counters; /* the members of each of the bank's groups in turn */
	/*
	 * A disabled group's times stand still, so this gives the time that was to be counted. It
	 * is the wall clock, unless the bank has a clock event.
	 */
	struct counter clock;
	size_t clock_parts;   /* the groups, from the clock's own on, that add up to it */
	uint64_t steady_time; /* the clock's, since the steady groups were observed */
	uint64_t turn_time;   /* the clock's that the turns had between them, in this slice */
};

struct bank_group {
	struct indexes members; /* in the schedule's list */
	size_t first;           /* its leader, among a set's counters */
	bool pinned, exclusive;
	struct indexes turns[2]; /* in which a switched one is on, by whether the set is loosened */
};

struct bank {
	const struct pmu *pmu;
	bool cpu_wide;
	/*
	 * A task on one kind of a hybrid machine's CPUs. Its events' enabled time includes time on
	 * the other kinds, so a set's clock has a part on each CPU of its own kind.
	 */
	bool is_hybrid;
	bool by_cpu;    /* each thread has a set for each CPU of that kind */
	bool has_clock; /* a software event, which runs whenever the task or cgroup does */
	bool has_per_pkg;
	struct indexes planned; /* the schedule's groups, which `groups` are made from */
	struct {
		VEC(struct bank_group);
	} groups;
	/* A set's counters are the steady ones, the switched ones, and then the spare ones. */
	size_t first_switched, first_spare, width;
	size_t turns, turn;
	uint64_t tick;        /* the length of the kernel's turns, if there are several */
	bool by_kernel;       /* all of its turns stay enabled, and the kernel rotates them */
	struct indexes order; /* of the turns, in this lap */
	struct {
		VEC(struct counter_set);
	} sets;
};

static inline bool bank_is_switched(const struct bank *bank)
{
	return bank->width > bank->first_switched;
}

/* How many of the set's counters are in use. */
static inline size_t counter_set_width(const struct bank *bank, const struct counter_set *set)
{
	return set->loosened ? bank->width : bank->first_spare;
}

/* Whether the group should count in that set, in the bank's current turn. */
static inline bool bank_wants(const struct bank *bank, const struct counter_set *set,
			      const struct bank_group *group)
{
	const struct indexes *turns = &group->turns[set->loosened];

	return group->first < bank->first_switched ||
	       (bank->by_kernel ? turns->len : indexes_have(turns, bank->turn));
}

/* Where an event is read from. */
struct event_home {
	struct bank *bank;       /* NULL if it is not counted here in this round */
	struct indexes counters; /* in each of the bank's sets; they count at different times */
};

/* One cgroup's banks, or those of none. */
struct cgroup_counters {
	struct count_context *context;
	const struct cgroup_plan *plan;

	/* The rest is of the round that is open. */
	size_t round;
	bool on_exec; /* the threads' counters start by themselves, at the next exec */
	struct {
		VEC(struct bank);
	} banks;
	struct event_home *homes; /* for each event of the schedule */
	struct topology topology;
	bool for_kernel;  /* our own switching would be too slow, so each turn is opened whole */
	uint64_t started; /* 0 until the first counters_start() */
	bool counting;
	bool reopened; /* some descriptor or group is new; for the rotation to clear */
};

/* Fills in the bank's groups and the homes of their events. */
void bank_make_groups(struct cgroup_counters *counters, struct bank *bank);

/* An event that the kernel does not support is marked, and is not an error. */
struct error *counter_set_open(const struct cgroup_counters *counters, const struct bank *bank,
			       struct counter_set *set);
struct error *counter_set_open_spares(const struct cgroup_counters *counters,
				      const struct bank *bank, struct counter_set *set);
void counter_set_close(const struct bank *bank, struct counter_set *set);

/*
 * Brings `fresh` up to date. With a `disturbance`, wall time that the kernel did not count as
 * enabled becomes a gap, with that as its reason.
 */
struct error *counter_set_read(const struct bank *bank, struct counter_set *set,
			       const char *disturbance);
struct error *counter_set_read_switched(const struct bank *bank, struct counter_set *set);
/* Of the clock's fresh time, how much the turns could have counted in. */
uint64_t counter_set_turn_time(const struct bank *bank, const struct counter_set *set);
/* Whether its times have stopped for good, as after a CPU has been offline, and since when. */
bool counter_set_is_frozen(const struct bank *bank, const struct counter_set *set, uint64_t *when);

/* Enables what the bank's turn wants, and disables the rest. */
struct error *counter_set_switch(const struct bank *bank, struct counter_set *set);
/* The same, after someone else may have enabled some turns. */
struct error *counter_set_reset_turn(const struct bank *bank, struct counter_set *set);
struct error *counter_set_enable_turns(const struct bank *bank, struct counter_set *set);
struct error *counter_set_stop(const struct bank *bank, struct counter_set *set);
/* Loosens the set if its fresh readings show that turns cannot get their counters. */
struct error *counter_set_give_way(struct cgroup_counters *counters, const struct bank *bank,
				   struct counter_set *set, uint32_t lap);

/* About how many sets it will have. */
size_t bank_guess_sets(const struct cgroup_counters *counters, const struct bank *bank);
/* Gives the bank a set, not yet open, for each place of the target's but running threads. */
struct error *bank_lay_out(struct cgroup_counters *counters, struct bank *bank);
/* The first of the `count` sets of the thread with that number. A new thread's are added. */
struct counter_set *bank_thread_sets(const struct cgroup_counters *counters, struct bank *bank,
				     size_t number, const struct target_thread *thread,
				     size_t *count);
/* Follows CPUs that have come or gone since. */
struct error *bank_follow(struct cgroup_counters *counters, struct bank *bank);
/* Notes a gap that lasted from the set's death until now. */
void bank_note_gap(const struct cgroup_counters *counters, const struct bank *bank,
		   const struct counter_set *set);
