/* The field numbers of pprof's profile.proto, and the comments that hold what it cannot. */
#pragma once

#include "format/pprof.h"
#include "format/protobuf.h"

enum {
	PB_SAMPLE_TYPE = 1,
	PB_SAMPLE,
	PB_MAPPING,
	PB_LOCATION,
	PB_FUNCTION,
	PB_STRING,
	PB_TIME = 9,
	PB_DURATION,
	PB_PERIOD_TYPE,
	PB_PERIOD,
	PB_COMMENT,
	PB_DEFAULT_TYPE,
	PB_PROFILE_FIELDS,
	PB_STEP = 1000 /* our own: a step of a wait's cause, as a sample that has no values */
};

enum {
	PB_TYPE_NAME = 1,
	PB_TYPE_UNIT,
	PB_TYPE_FIELDS
};

enum {
	PB_SAMPLE_LOCATION = 1,
	PB_SAMPLE_VALUE,
	PB_SAMPLE_LABEL,
	PB_SAMPLE_TRACK = 1000, /* our own, as is the next */
	PB_SAMPLE_WAITS,
};

enum {
	PB_WAITS_COUNT = 1,
	PB_WAITS_LONGEST,
	PB_WAITS_LONGEST_AT,
	PB_WAITS_STEP,  /* repeated; the file's first step is 1 */
	PB_WAITS_FIRST, /* only from pprof_encode() */
	PB_WAITS_FIELDS
};

enum {
	PB_LABEL_KEY = 1,
	PB_LABEL_TEXT,
	PB_LABEL_NUMBER,
	PB_LABEL_UNIT,
	PB_LABEL_FIELDS
};

/* Mappings, locations and functions all start with it. */
enum {
	PB_ID = 1
};

enum {
	PB_MAPPING_START = 2,
	PB_MAPPING_LIMIT,
	PB_MAPPING_OFFSET,
	PB_MAPPING_PATH,
	PB_MAPPING_BUILD_ID,
	PB_MAPPING_HAS_FUNCTIONS,
	PB_MAPPING_HAS_FILES,
	PB_MAPPING_HAS_LINES,
	PB_MAPPING_HAS_INLINED,
	PB_MAPPING_FIELDS,
	PB_MAPPING_USER = 1000 /* our own */
};

enum {
	PB_LOCATION_MAPPING = 2,
	PB_LOCATION_ADDRESS,
	PB_LOCATION_LINE
};

enum {
	PB_LINE_FUNCTION = 1,
	PB_LINE_NUMBER,
	PB_LINE_FIELDS
};

enum {
	PB_FUNCTION_NAME = 2,
	PB_FUNCTION_SYSTEM_NAME,
	PB_FUNCTION_FILE,
	PB_FUNCTION_FIELDS,
	PB_FUNCTION_PLACE = 1000 /* our own, with the fields below */
};

enum {
	PB_PLACE_HOME = 1,
	PB_PLACE_UNIT,
	PB_PLACE_ORDINAL,
	PB_PLACE_HAS_NAMESAKE,
	PB_PLACE_FIELDS
};

/* The contents of PB_SAMPLE_TRACK. */
void pprof_put_track(const struct query *query, const struct query_sample *sample,
		     struct pb_buffer *buffer);
/* For the sample that was last added, with those `values`. False if the track is damaged. */
bool pprof_read_track(struct pb_span bytes, const uint64_t *values, struct profile *profile);

/* A run's description as "pmutool.KEY=VALUE" comments. */
void pprof_describe(const struct profile_info *info, struct strings *comments);

/* What one file's comments say. */
struct pprof_comments {
	struct profile_info info;
	uint64_t kind; /* of the next warning, plus one; or 0 if the file has not said */
};

/* Takes in one comment. Those of other tools are ignored. */
struct error *pprof_read_comment(const char *comment, struct pprof_comments *comments);

/* The parts of those two that deal with the events and the metrics. */
void pprof_describe_metrics(const struct profile_info *info, struct strings *comments);
struct error *pprof_read_metrics_comment(const char *comment, struct profile_info *info);
