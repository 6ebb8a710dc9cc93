/*
 * What a perf.data file says beside its records: its events, its machine and its files' build IDs.
 * A file has these before and after the records. A stream has them as records of their own.
 */
#pragma once

#include "base/error.h"
#include "sample/decoder.h"

struct perf_header_event {
	union event_attr full;
	char *name;
	uint64_t first_id; /* or 0 */
};

struct perf_build_id {
	uint8_t size, bytes[20];
};

/* A zeroed one is empty. Set `decoder`, which is given the events. The strings may be NULL. */
struct perf_header {
	struct decoder *decoder;
	struct {
		VEC(struct perf_header_event);
	} events;
	char *host, *release, *machine, *version, *command;
	struct intern paths;
	struct {
		VEC(struct perf_build_id);
	} build_ids;                 /* for each of those */
	struct host_counter counter; /* against the kernel's own clock */
	bool is_stat, is_folder;     /* of `perf stat record`; of `perf record --threads` */

	/* Of a file. */
	uint64_t data_offset, data_size; /* the size is 0 if perf never finished */
	bool lacks_features;             /* the part after the records is missing or damaged */
};

void perf_header_free(struct perf_header *header);

/* Reads a file that starts at `base`, from just after the size of its header. It must seek. */
struct error *perf_header_read(struct perf_header *header, FILE *in, off_t base);

/* Takes in a stream's record, if it is one of these. */
struct error *perf_header_take(struct perf_header *header, const struct perf_event_header *record);

/* NULL if the header has none for that path. */
const struct perf_build_id *perf_header_build_id(const struct perf_header *header,
						 const char *path);

/* perf's own kinds of record follow the kernel's. */
enum {
	PERF_DATA_ATTR = 64,
	PERF_DATA_TRACING = 66,
	PERF_DATA_BUILD_ID,
	PERF_DATA_ROUND,
	PERF_DATA_TRACE_INFO = 70,
	PERF_DATA_TRACE,
	PERF_DATA_STAT_CONFIG = 75,
	PERF_DATA_EVENT_UPDATE = 78,
	PERF_DATA_TIME_CONV,
	PERF_DATA_FEATURE,
	PERF_DATA_COMPRESSED,
	PERF_DATA_COMPRESSED_ALIGNED = 83,
};
