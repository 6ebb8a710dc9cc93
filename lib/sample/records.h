/* The records in the kernel's ring buffers, put in order of time and given to a sink. */
#pragma once

#include "pmu/perf_abi.h"
#include "profile/collector.h"
#include "sample/roster.h"

/* Every event has these; the rest of sample_type follows from the fields of struct records. */
#define RECORDS_SAMPLE_TYPE (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)

struct records_ring {
	struct perf_event_mmap_page *page;
	const char *data;
	size_t size;   /* a power of two */
	bool switches; /* its samples are of threads leaving the CPU */

	uint64_t tail, due, head; /* read so far; to be read in this pass; safe to read */
	uint64_t time;            /* of the record at the tail, on our CLOCK_MONOTONIC */
};

/* Set the first group of fields in a zeroed one. */
struct records {
	struct roster roster; /* it has the sink */
	uint64_t period;      /* 0: PERF_SAMPLE_PERIOD */
	size_t events;        /* above one: PERF_SAMPLE_READ of the group */
	bool ids;             /* PERF_SAMPLE_ID, because a thread may have the events twice */
	bool build_ids;       /* a mapping may have one, in place of its inode */
	uint64_t chain_limit; /* if not 0, PERF_SAMPLE_CALLCHAIN with up to this many addresses */
	bool stacks;          /* PERF_SAMPLE_REGS_USER and PERF_SAMPLE_STACK_USER */
	bool user_only;       /* a sample in the kernel goes to the user code under it */
	bool drop_kernel, drop_user; /* for a PMU that cannot leave those out by itself */
	int64_t clock_shift_ns;      /* records have the kernel's time, even in a time namespace */
	struct records_ring *rings;
	size_t ring_count;

	uint64_t lost, throttled, malformed;
	uint64_t narrow_stacks; /* of 32-bit programs, which are not unwound */
	uint64_t strangers;     /* samples of user code in a process whose mappings are not known */
	struct intern readers;  /* each is one thread on one CPU */
	struct {
		VEC(uint64_t);
	} readings; /* for each reader, its event's id and then each later event's last count */
	uint64_t wrapped[(UINT16_MAX + 1) / sizeof(uint64_t)];
};

/* Reads at least all that was written before the call. */
void records_drain(struct records *records);

void records_free(struct records *records);

/* Gives one whole record to the sink, or false if it is malformed. */
bool records_decode(struct records *records, const struct records_ring *ring,
		    const struct perf_event_header *header);

/* Where a record's time lies in it, or 0 if it is too short to have one. */
size_t records_time_offset(const struct records *records, const struct perf_event_header *header);
