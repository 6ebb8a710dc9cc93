/*
 * What the files of the `perf` back end share.
 *
 * Each CPU has one ring. With --wall it has one more for the stacks of threads that leave the CPU,
 * and one for those of their wakers, so that a flood of stacks cannot crowd out the small records
 * which time the waits. A ring belongs to an idle event on pmutool itself, since any sampled thread
 * may end. The real events are opened for each CPU and each thread (or cgroup), and write to that
 * CPU's ring.
 */
#pragma once

#include "sample/backend.h"
#include "sample/perf_haste.h"
#include "sample/perf_rings.h"
#include "sample/perf_turns.h"
#include "sample/perf_wakes.h"

/* What an event is opened for, if not for one of the plan's groups. */
enum perf_role {
	ROLE_NEWS,           /* news: the records of mappings, names, forks and exits */
	ROLE_SWITCHES,       /* a stack at each context switch */
	ROLE_SHORT_SWITCHES, /* the same, with a shorter copy: see perf_haste.h */
	/* These three are as in perf_wakes.h, and have one layout. */
	ROLE_WAKES,      /* on the target, for the threads that it wakes */
	ROLE_WAKERS,     /* on a CPU, for the threads that wake the target */
	ROLE_INTERRUPTS, /* the same for interrupts */
};

enum perf_ring_kind {
	RING_SAMPLES,
	RING_SWITCHES,
	RING_WAKES,
};

/* How one of the plan's columns is sampled. */
struct column_sampling {
	uint64_t period, frequency; /* one of them */
	bool unfiltered;            /* its PMU takes no exclude_ bits */
	bool has_sampled;           /* in any part of the run that has ended */
	uint64_t backlog;           /* what the last part counted after its samples */
};

/* What the kernel has counted. Times are in nanoseconds. */
struct perf_totals {
	uint64_t lost, witnessed;
	uint64_t lost_waits; /* of those, the stacks of waiters and wakers */
	struct column_totals {
		uint64_t count, running;
		uint64_t witnessed; /* for how long it would have run with the PMU to itself */
	} columns[PLAN_MAX_COLUMNS];
};

struct perf_state {
	struct cpuset online, sampled; /* CPUs */
	struct cpuset gone, missed;    /* those that have since gone offline, and come online */
	struct column_sampling columns[PLAN_MAX_COLUMNS];
	bool old_kernel; /* before Linux 6.0: no count of losses, and perhaps no build IDs */
	/*
	 * Some group needs hardware counters, and so may be off at times. News then comes from a
	 * witness: a software event that is always on, and so also measures the time that the
	 * groups miss.
	 */
	bool witnessed;
	struct perf_groups rings;    /* for each kind, each online CPU's in turn */
	struct perf_groups ksymbols; /* one for each online CPU, or none */
	struct opened_groups groups;
	struct perf_turns turns;
	struct perf_wakes wakes;
	struct perf_haste haste;
	struct {
		VEC(struct pollfd);
	} polls;
	struct intern attached; /* thread ids */

	/* What is in a sample. */
	uint64_t chain_limit; /* of a call chain, where an event has one */
	bool copying;         /* registers, and a copy of the stack */

	/* Its events are the members of the plan's groups in order, and then those of --wall. */
	struct decoder *decoder;
	struct perf_rings *reader;
	struct perf_peeks *peeks;      /* or NULL, without stacks */
	struct perf_totals start, end; /* of this profile */
	uint64_t lost_before;          /* in earlier profiles of the run */
};

static inline size_t perf_first_ring(const struct perf_state *state, enum perf_ring_kind kind)
{
	return kind * cpuset_count(&state->online);
}

/* Settles the events, their rates and their CPUs, and proves that they open. */
struct error *perf_events_choose(struct sampler *sampler);

/* Whether the group counts on that CPU. */
bool perf_events_on(const struct plan_group *group, int cpu);

struct error *perf_events_open(const struct sampler *sampler, const struct plan_group *planned,
			       struct perf_site site, struct perf_group *group);
struct error *perf_events_open_role(const struct sampler *sampler, enum perf_role role,
				    struct perf_site site, struct perf_group *group);

/* Whether the event can be sampled in that way, by itself. */
struct error *perf_events_try_alone(const struct sampler *sampler, const struct event *event,
				    const struct column_sampling *how, struct perf_site site);

/* How the records of a group's member are to be read, and those of a role. */
struct decoder_event perf_events_layout(const struct sampler *sampler,
					const struct plan_group *group, size_t member);
struct decoder_event perf_events_role_layout(const struct sampler *sampler, enum perf_role role);

/* An event that does nothing but own a ring. */
union event_attr perf_events_ring_attr(void);
/* One that takes no samples, and tells of the functions that the kernel makes and frees. */
union event_attr perf_events_ksymbol_attr(const struct sampler *sampler);

/* Opens the events on the target, and reads from /proc what it has so far. */
struct error *perf_attach_target(struct sampler *sampler);

/* Starts or stops the target's events of that role. */
void perf_enable_role(const struct perf_state *state, enum perf_role role, bool on);

struct perf_totals perf_totals_read(const struct sampler *sampler);
/* Tells the collector of any event whose samples stand for more than it counted. */
void perf_coverage_calibrate(const struct sampler *sampler);
/* Starts the next part of a run, whose samples may stand for the end of this part's count. */
void perf_coverage_clear(const struct sampler *sampler);
/* Gives each event its coverage, and adds the gaps in the lead's. */
void perf_coverage_report(const struct sampler *sampler, struct profile *profile,
			  struct coverage *coverage);
