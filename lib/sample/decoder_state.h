/* What decoder.c, which reads the changes, shares with decoder_sample.c. */
#pragma once

#include "sample/decoder.h"

enum {
	DECODER_MAX_BRANCHES = UINT16_MAX / sizeof(struct perf_branch_entry),
	DECODER_OUTER_IDS = 1 << 16,
};

struct decoder {
	struct decoder_config config;
	struct tracker *tracker;
	struct decoder_counts counts;
	bool has_lost;  /* some record, even if the counts have since been cleared */
	bool build_ids; /* so a mapping may have one in place of its inode */
	struct {
		VEC(struct decoder_event);
	} events;
	struct intern ids;
	struct indexes id_events;
	struct counter_totals totals; /* of the counters that no thread inherits */
	/*
	 * In a PID namespace, a tracepoint names a thread by its id outside. This hash table has
	 * our own id for each thread that has left a CPU.
	 */
	struct outer_id {
		uint32_t outer, tid;
	} * outer_ids;

	/* Room for the parts of a sample that change their form. */
	struct sink_branch branches[DECODER_MAX_BRANCHES];
	uint64_t returns[DECODER_MAX_BRANCHES];
};

struct record_cursor {
	const char *at;
	size_t left;
};

/* The next `size` bytes, or NULL if the record is shorter. */
static inline const void *record_next(struct record_cursor *cursor, uint64_t size)
{
	const char *at = cursor->at;

	if (size > cursor->left || size % sizeof(uint64_t))
		return NULL;
	cursor->at += size;
	cursor->left -= size;
	return at;
}

uint32_t decoder_event_of_id(const struct decoder *decoder, uint64_t id);

/* On the sink's clock, or 0 if the record's is no time. */
uint64_t decoder_time(const struct decoder *decoder, uint64_t time);

/* False if the record is malformed. */
bool decoder_take_sample(struct decoder *decoder, const struct decoder_event *event, uint32_t cpu,
			 const struct perf_event_header *header);
