/*
 * What the kernel's records mean, wherever they come from: its rings, or a perf.data file. The
 * layout of each follows from the perf_event_attr of its event, as perf_event_open(2) describes.
 * Nothing in a record is trusted.
 */
#pragma once

#include "pmu/perf_abi.h"
#include "process/host.h"
#include "profile/profile.h"
#include "sample/tracker.h"

#define DECODER_UNKNOWN UINT32_MAX /* an event, or a CPU */

struct decoder_event {
	union event_attr full;
	uint32_t number;             /* the `event` of its samples */
	uint32_t twin;               /* if not 0, they are that event's too */
	uint64_t chain_limit;        /* a call chain of this many addresses was cut short */
	size_t wakee_offset;         /* if not 0, it is sched:sched_waking, with its pid there */
	bool leaving;                /* its samples are of threads leaving the CPU */
	bool by_chain;               /* its copy of the stack is only to start its chain from */
	bool user_only;              /* a sample in the kernel goes to the user code under it */
	bool drop_kernel, drop_user; /* for a PMU that cannot leave those out by itself */
};

struct decoder_config {
	struct sink *sink;
	const struct sample_host *host; /* read when it is needed, so a file may tell it late */
	struct tracker_config tasks;
	int64_t clock_shift_ns; /* records have the kernel's time, even in a time namespace */
	bool in_namespace;      /* tracepoints have other thread ids than samples do */
};

/* What did not reach the sink, or did only in part. */
struct decoder_counts {
	uint64_t lost, throttled, malformed;
	uint64_t lost_in_all;   /* what perf adds at the end of a file; it includes `lost` */
	uint64_t narrow_stacks; /* of 32-bit programs, which are not unwound */
	uint64_t maps_unknown;  /* samples of user code in a process whose mappings are not known */
	uint64_t ended_threads;
	uint64_t wakings; /* of any thread, also outside the target */
};

struct decoder;

struct decoder *decoder_new(const struct decoder_config *config);
void decoder_free(struct decoder *decoder);

/* Events are known by their order, from 0. */
void decoder_add_event(struct decoder *decoder, const struct decoder_event *event);
/* Says that records with that id are the event's. */
void decoder_add_id(struct decoder *decoder, uint64_t id, uint32_t event);

/* Which event a whole record is from, or DECODER_UNKNOWN. */
uint32_t decoder_find_event(const struct decoder *decoder, const struct perf_event_header *header);

/* Where a record's time lies in it, or 0 if it has none. Only the header is read. */
size_t decoder_time_offset(const struct decoder *decoder, uint32_t event,
			   const struct perf_event_header *header);

/* Whether the event's samples may reach the sink out of order with those of other CPUs. */
bool decoder_may_reorder(const struct decoder *decoder, uint32_t event);

/* Gives a whole record, aligned to 8, to the sink. `cpu` counts unless the record has its own. */
void decoder_take(struct decoder *decoder, uint32_t event, uint32_t cpu,
		  const struct perf_event_header *header);

struct decoder_glimpse {
	uint32_t pid, tid;
	uint64_t time_ns, sp;
	size_t copied; /* bytes of the stack */
};

/*
 * Reads a sample that has user registers and a stack, and changes nothing. So once all events and
 * ids have been added, any thread may call it, and decoder_find_event().
 */
bool decoder_glimpse(const struct decoder *decoder, uint32_t event,
		     const struct perf_event_header *header, struct decoder_glimpse *glimpse);

/* The caller may add to these, and clear them. */
struct decoder_counts *decoder_counts(struct decoder *decoder);
/* Adds the warnings that are the same for every source. */
void decoder_warn(const struct decoder_counts *counts, struct profile *profile);

struct tracker *decoder_tracker(const struct decoder *decoder);
