/*
 * An aggregated profile, in pprof's shape. Each distinct thing is stored once and known by its
 * number, so memory follows the distinct stacks and merging is only adding.
 */
#pragma once

#include "base/error.h"
#include "base/intern.h"

enum {
	PROFILE_MAX_COLUMNS = 32,
	PROFILE_MAX_INLINED = 256, /* lines of one location */
	PROFILE_MAX_DEPTH = 4096,  /* locations of one sample */
};

/* The root of a stack whose outer frames are missing. */
#define PROFILE_CUT "[cut off]"

/* Columns with a fixed meaning. The last two belong to samples whose stack is {to, from}. */
#define COLUMN_SAMPLES "samples"
#define COLUMN_BRANCHES "recorded_branches"
#define COLUMN_MISPREDICTED "recorded_mispredicts"

#define LABEL_HOST "host"
#define LABEL_PID "pid"
#define LABEL_TID "tid"
#define LABEL_PROCESS "process"
#define LABEL_THREAD "thread"
#define LABEL_DATA "data_address"

/* How the samples were taken. The profile owns the strings, and each may be NULL. */
struct profile_info {
	char *command;
	char *backend;
	char *reason; /* why that back end */
	uint64_t lost;
	uint64_t period; /* the mean weight of a sample that was asked for, or 0 */
	double rate;     /* samples per second of CPU time as measured, or 0 if it was not */
	uint64_t start_ns, duration_ns; /* since 1970; collector_finish() sets both */
	struct strings warnings;
};

/* Text is a number in `texts`, where 0 is "". */
struct profile_column {
	uint32_t name, unit;
};

struct profile_module {
	uint32_t path, build_id;
};

struct profile_function {
	uint32_t name, system_name, file;
};

struct profile_line {
	uint32_t function, line;
};

struct profile_location {
	uint64_t offset;             /* in the module's file; an address where there is no file */
	uint32_t module;             /* 0 is none */
	uint32_t count;              /* at least 1 */
	struct profile_line lines[]; /* inlined ones first, the real function last */
};

struct profile_label {
	uint32_t key, text;
	uint64_t number; /* if the text is 0 */
};

struct profile_sample {
	uint32_t labels;
	uint16_t depth;       /* at least 1 */
	uint16_t in_base;     /* on the "before" side of a comparison */
	uint32_t locations[]; /* the leaf first */
};

struct profile {
	struct profile_info info;
	size_t sources; /* how many runs were merged */
	bool compared;  /* some samples are in_base */

	struct profile_column columns[PROFILE_MAX_COLUMNS];
	size_t column_count;
	size_t weight; /* the column that percentages are of */

	struct intern texts, modules, functions, locations, label_sets, samples;
	struct {
		VEC(uint64_t);
	} values;                                /* column_count for each sample */
	uint64_t totals[2][PROFILE_MAX_COLUMNS]; /* by in_base; none is above INT64_MAX */
	size_t bytes, lines, frames;             /* what it holds, for readers' limits */
};

struct profile *profile_new(void);
void profile_free(struct profile *profile);
void profile_freep(struct profile **profile);

/* Adds a warning, unless it is there already. */
__attribute__((format(printf, 2, 3))) void profile_warn(struct profile *profile, const char *format,
							...);

/* Columns come before samples. */
void profile_add_column(struct profile *profile, const char *name, const char *unit);

/* Each gives the number of the thing, and adds it if it is new. */
uint32_t profile_add_text(struct profile *profile, const char *text, size_t len);
uint32_t profile_add_module(struct profile *profile, struct profile_module module);
uint32_t profile_add_function(struct profile *profile, struct profile_function function);
uint32_t profile_add_location(struct profile *profile, uint32_t module, uint64_t offset,
			      const struct profile_line *lines, size_t count);
uint32_t profile_add_labels(struct profile *profile, const struct profile_label *labels,
			    size_t count);

/* The function that stands for nameless code: "libz.so+0x1f40", or "[unknown]" with no module. */
uint32_t profile_add_nameless(struct profile *profile, uint32_t module, uint64_t offset);

/* Adds a value to each column. False, with nothing added, if a total would pass INT64_MAX. */
bool profile_add_sample(struct profile *profile, uint32_t labels, const uint32_t *locations,
			size_t depth, const uint64_t *values);

/* Makes all samples so far the base that later ones are compared with. */
void profile_make_base(struct profile *profile);

/* The column's index, or -1. */
int profile_find_column(const struct profile *profile, const char *name);
/* NULL if the set has no such label. */
const struct profile_label *profile_find_label(const struct profile *profile, uint32_t labels,
					       const char *key);
/* The last part of the module's path. */
const char *profile_module_name(const struct profile *profile, uint32_t module);

static inline uint32_t profile_add_string(struct profile *profile, const char *text)
{
	return text ? profile_add_text(profile, text, __builtin_strlen(text)) : 0;
}

static inline const char *profile_text(const struct profile *profile, uint32_t text)
{
	return profile->texts.keys.at[text].bytes;
}

static inline const struct profile_module *profile_module(const struct profile *profile,
							  uint32_t module)
{
	return profile->modules.keys.at[module].bytes;
}

static inline const struct profile_function *profile_function(const struct profile *profile,
							      uint32_t function)
{
	return profile->functions.keys.at[function].bytes;
}

static inline const struct profile_location *profile_location(const struct profile *profile,
							      uint32_t location)
{
	return profile->locations.keys.at[location].bytes;
}

static inline const struct profile_function *
profile_real_function(const struct profile *profile, const struct profile_location *location)
{
	return profile_function(profile, location->lines[location->count - 1].function);
}

static inline const struct profile_sample *profile_sample(const struct profile *profile,
							  size_t sample)
{
	return profile->samples.keys.at[sample].bytes;
}

static inline const uint64_t *profile_values(const struct profile *profile, size_t sample)
{
	return &profile->values.at[sample * profile->column_count];
}
