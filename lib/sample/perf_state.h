/*
 * What the files of the `perf` back end share.
 *
 * Each CPU has one ring, and with --wall a second for the stacks of threads that leave the CPU, so
 * that a flood of those cannot crowd out the small records which time the waits. A ring belongs to
 * an idle event on pmutool itself, since any sampled thread may end. The real events are opened for
 * each CPU and each thread (or cgroup), and write to that CPU's ring.
 */
#pragma once

#include "perf/group.h"
#include "sample/backend.h"
#include "sample/perf_rings.h"

/* What an event is opened for. */
enum perf_role {
	ROLE_SAMPLES,  /* the samples, and the news of mappings and tasks */
	ROLE_NEWS,     /* that news alone, from a CPU or a thread that is not sampled */
	ROLE_SWITCHES, /* a stack at each context switch */
};

struct perf_state {
	struct cpuset online, sampled; /* CPUs */
	struct cpuset gone, missed;    /* those that have since gone offline, and come online */
	uint64_t frequency;
	bool old_kernel; /* before Linux 6.0: no count of losses, and perhaps no build IDs */
	bool unfiltered; /* the PMU takes no exclude_ bits */
	struct perf_groups rings; /* each online CPU's in turn, and then those for switches */
	struct perf_groups groups;
	struct {
		VEC(struct pollfd);
	} polls;
	struct intern attached; /* thread ids */

	/* What is in a sample. */
	uint64_t chain_limit; /* if not 0, a call chain of up to this many addresses */
	bool copying;         /* registers, and a copy of the stack */
	bool user_only;
	bool drop_kernel, drop_user; /* for a PMU that cannot leave those out by itself */

	struct decoder
		*decoder; /* its events are the roles that have samples, in the rings' order */
	struct perf_rings *reader;
	uint64_t lost_before; /* in earlier profiles of the run */
};

/* Settles the events, their rate and their CPUs, and proves that they open. */
struct error *perf_events_choose(struct sampler *sampler);

struct error *perf_events_open(const struct sampler *sampler, enum perf_role role,
			       struct perf_site site, struct perf_group *group);

/* How the records of the events with that role are to be read. */
struct decoder_event perf_events_layout(const struct sampler *sampler, enum perf_role role);

/* An event that does nothing but own a ring. */
union event_attr perf_events_ring_attr(void);

/* Opens the events on the target, and reads from /proc what it has so far. */
struct error *perf_attach_target(struct sampler *sampler);
