/* The records in the kernel's ring buffers, put in order of time and given to a collector. */
#pragma once

#include "profile/collector.h"

#include <linux/perf_event.h>

/* Every event has these; the rest of sample_type follows from the fields of struct records. */
#define RECORDS_SAMPLE_TYPE (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)

struct records_ring {
	struct perf_event_mmap_page *page;
	const char *data;
	size_t size; /* a power of two */

	uint64_t tail, due, head; /* read so far; to be read in this pass; safe to read */
	uint64_t time;            /* of the record at the tail */
};

/* Set the first group of fields in a zeroed one. */
struct records {
	struct collector *collector;
	uint64_t period; /* 0: PERF_SAMPLE_PERIOD */
	size_t events;   /* above one: PERF_SAMPLE_READ of the group */
	bool stacks;     /* PERF_SAMPLE_REGS_USER and PERF_SAMPLE_STACK_USER */
	bool user_only;  /* the trigger counts nothing in the kernel */
	struct records_ring *rings;
	size_t ring_count;

	uint64_t lost, throttled, malformed;
	struct intern pids, readers;
	struct {
		VEC(size_t);
	} threads; /* alive, for each of `pids` */
	struct {
		VEC(uint64_t);
	} counts; /* the last reading of each event, for each of `readers` */
	uint64_t wrapped[(UINT16_MAX + 1) / sizeof(uint64_t)];
};

/* Tells it of the first process, for which the kernel writes no record of a fork. */
void records_begin(struct records *records, uint32_t pid);

/* Reads at least all that was written before the call. */
void records_drain(struct records *records);

/* How many processes have not been seen to end. */
size_t records_survivors(const struct records *records);

void records_free(struct records *records);
