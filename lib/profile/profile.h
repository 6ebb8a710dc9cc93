/*
 * A profile is samples added up, in pprof's shape. A sample is a stack of locations, with labels
 * that say what ran it, and a value in each column, such as cycles. A location is an address in a
 * module, with its source lines. Each distinct thing is stored once and known by its number, so
 * memory follows the distinct stacks and merging is only adding.
 *
 * The collector makes profiles from the samples of a source, lib/format reads and writes them, and
 * lib/query asks questions of them.
 */
#pragma once

#include "base/file.h"
#include "profile/info.h"
#include "profile/sample_table.h"

#include <sys/types.h>

enum {
	PROFILE_MAX_COLUMNS = SAMPLE_TABLE_MAX_WIDTH,
	PROFILE_MAX_INLINED = 256, /* lines of one location */
	PROFILE_MAX_DEPTH = 65536, /* locations of one sample */
	PROFILE_MAX_STEPS = 12,    /* of one cause */
};

/* The root of a stack whose outer frames are missing. */
#define PROFILE_CUT "[cut off]"
/* Stands outside Python frames that may not be those of the sample's native frames. */
#define PROFILE_INEXACT "[inexact]"
/* The root of a waker's stack that is an interrupt's, and no thread's. */
#define PROFILE_INTERRUPT "[interrupt]"
/* Stands for the waker of a wait that outlasted the profile. */
#define PROFILE_UNFINISHED "[still waiting]"
/* Follows an interrupt after which the thread at once waited again. That wait's cause comes next.
 */
#define PROFILE_RESUMED "[waited again]"

/* Columns with a fixed meaning. The last two belong to samples whose stack is {to, from}. */
#define COLUMN_SAMPLES "samples"
#define COLUMN_SAMPLES_OF "samples:" /* before the name of a further event that took its own */
#define COLUMN_BASIS "basis:"        /* starts the name of such a column: see events.h */
#define COLUMN_BRANCHES "recorded_branches"
#define COLUMN_MISPREDICTED "recorded_mispredicts"

#define LABEL_HOST "host"
#define LABEL_PID "pid"
#define LABEL_TID "tid"
#define LABEL_PROCESS "process"
#define LABEL_THREAD "thread"
#define LABEL_COMMAND "command"
#define LABEL_RANK "rank"
#define LABEL_CPU "cpu"
#define LABEL_REGION "region"
#define LABEL_DATA "data_address"
#define LABEL_DATA_NAME "data" /* in place of that: a variable, or a mapping */
#define LABEL_DATA_FILE "data_file"

/* Text is a number in `texts`, where 0 is "". */
struct profile_column {
	uint32_t name, unit;
};

struct profile_module {
	uint32_t path, build_id;
};

/* The unit of a function that its whole module shares, and of a local one from an unknown file. */
#define UNIT_GLOBAL "global"
#define UNIT_UNKNOWN "static"

/* All but `ordinal` and `has_namesake` are texts. Any but `name` may be 0. */
struct profile_function {
	uint32_t name, system_name;
	uint32_t file; /* of its lines */

	/* What tells it from others of its name. The last three are as in namesake.h. */
	uint32_t home; /* the file that defines it, if DWARF says so and it is not global */
	uint32_t unit, ordinal, has_namesake; /* a Python function's ordinal is its first line */

	/* If shown_settle() has changed `name`: as it was, and as it is now but without a file. */
	uint32_t given, bare;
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

/*
 * A wait's cause is a list of steps. The first is the thread that ended the wait, with the stack
 * from which it did. The second is what that thread was doing meanwhile, under one of a wall-clock
 * profile's marks. If that was a wait too, the third is its waker, and so on. The list ends where
 * no more is known, so it may be empty.
 */
struct profile_step {
	uint32_t labels;
	uint32_t locations[]; /* the leaf first; at least one */
};

struct profile {
	/* The files that are read add up to one run, until profile_next_run() starts another. */
	struct profile_info info;
	struct {
		VEC(struct profile_info);
	} earlier_runs;

	struct profile_column columns[PROFILE_MAX_COLUMNS];
	size_t column_count;
	size_t weight; /* the column that percentages are of, unless a query names another */

	struct intern texts, modules, functions, locations, label_sets;
	struct intern steps, causes; /* a cause is the numbers of its steps; its own is one more */
	struct sample_table samples;
	uint64_t totals[PROFILE_MAX_COLUMNS]; /* over all runs and without signs; at most INT64_MAX
					       */
	size_t negatives;                     /* how often a negative sample was added */
	size_t lines, frames;                 /* what it holds, for readers' limits */
	bool unlabelled;                      /* set by profile_drop_labels() */
	uint32_t latest;                      /* the sample that was last added to */

	struct {
		VEC(uint32_t);
	} users;            /* a text for each module, as far as any has one: see users.h */
	struct bytes clues; /* to the files of a run that was just sampled: see symbol/clue.h */
	bool from_file;     /* some of it was read, and not sampled by this process */
	uint64_t origin_ns; /* how far into the run the file that is being read starts */
	uid_t author; /* of the file that is being read; 0, who is believed, unless it is set */
};

struct profile *profile_new(void);
void profile_free(struct profile *profile);
void profile_freep(struct profile **profile);

/* Keeps the samples that follow apart from those so far, with an `info` of their own. */
void profile_next_run(struct profile *profile);

#define profile_warn(profile, ...) warnings_add(&(profile)->info.warnings, __VA_ARGS__)

/* Columns come before samples. */
void profile_add_column(struct profile *profile, const char *name, const char *unit);

/* Each gives the number of the thing, and adds it if it is new. */
uint32_t profile_add_text(struct profile *profile, const char *text, size_t len);
uint32_t profile_add_module(struct profile *profile, struct profile_module module);
uint32_t profile_add_function(struct profile *profile, struct profile_function function);
uint32_t profile_add_location(struct profile *profile, uint32_t module, uint64_t offset,
			      const struct profile_line *lines, size_t count);
uint32_t profile_add_stack(struct profile *profile, const uint32_t *locations, size_t depth);
uint32_t profile_add_labels(struct profile *profile, const struct profile_label *labels,
			    size_t count);
uint32_t profile_add_step(struct profile *profile, uint32_t labels, const uint32_t *locations,
			  size_t depth);
uint32_t profile_add_cause(struct profile *profile, const uint32_t *steps, size_t count);

/* The function that stands for nameless code: "libz.so+0x1f40", or "[unknown]" with no module. */
uint32_t profile_add_nameless(struct profile *profile, uint32_t module, uint64_t offset);
bool profile_is_nameless(const struct profile *profile, const struct profile_location *location);

/*
 * Adds a value to each column of the sample that has that stack, and the labels, the cause and the
 * sign of `key`. False, with nothing added, if a total would pass INT64_MAX. In other tools' files,
 * a column other than the weight may be negative, in two's complement.
 */
bool profile_add_keyed(struct profile *profile, struct profile_sample key,
		       const uint32_t *locations, size_t depth, const uint64_t *values);

/* Says when some of the values that were last added occurred, since the start of their run. */
void profile_add_time(struct profile *profile, uint64_t time_ns, const uint64_t *values);

/* About how much memory it takes. */
size_t profile_bytes(const struct profile *profile);

/* Brings `frames` up to date, after stacks were changed in the table itself. */
void profile_count_frames(struct profile *profile);

/* As thin_stacks(), with a warning. */
bool profile_thin_stacks(struct profile *profile);
/* Drops the labels of all samples, and of any that come later. False if there are none to drop. */
bool profile_drop_labels(struct profile *profile);

/* The column's index, or -1. */
int profile_find_column(const struct profile *profile, const char *name);
/* The column that counts the samples which that event took by itself, or -1. */
int profile_find_own_count(const struct profile *profile, size_t column);
/* NULL if the set has no such label. */
const struct profile_label *profile_find_label(const struct profile *profile, uint32_t labels,
					       const char *key);
/* Whether any sample names the variable or mapping that it touched. */
bool profile_names_data(const struct profile *profile);
/* Whether the module stands for Python's own functions, which have lines but no addresses. */
bool profile_is_python(const struct profile *profile, uint32_t module);
/* The last part of the module's path. */
const char *profile_module_name(const struct profile *profile, uint32_t module);

static inline uint32_t profile_add_string(struct profile *profile, const char *text)
{
	return text ? profile_add_text(profile, text, __builtin_strlen(text)) : 0;
}

static inline const struct profile_info *profile_run(const struct profile *profile, size_t run)
{
	return run < profile->earlier_runs.len ? &profile->earlier_runs.at[run] : &profile->info;
}

static inline const char *profile_text(const struct profile *profile, uint32_t text)
{
	return profile->texts.keys.at[text].bytes;
}

static inline const char *profile_column_name(const struct profile *profile, size_t column)
{
	return profile_text(profile, profile->columns[column].name);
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

/* The number of the real function at a location. */
static inline uint32_t profile_function_at(const struct profile *profile, uint32_t location)
{
	const struct profile_location *at = profile_location(profile, location);

	return at->lines[at->count - 1].function;
}

static inline const struct profile_sample *profile_sample(const struct profile *profile,
							  size_t sample)
{
	return &profile->samples.at[sample];
}

static inline const uint64_t *profile_values(const struct profile *profile, size_t sample)
{
	return sample_table_values(&profile->samples, sample);
}

static inline const struct profile_step *profile_step(const struct profile *profile, uint32_t step,
						      size_t *depth)
{
	*depth = profile->steps.keys.at[step].size / sizeof(uint32_t) - 1;
	return profile->steps.keys.at[step].bytes;
}

/* The numbers of its steps. */
static inline const uint32_t *profile_cause(const struct profile *profile, uint32_t cause,
					    size_t *count)
{
	*count = cause ? profile->causes.keys.at[cause - 1].size / sizeof(uint32_t) : 0;
	return cause ? profile->causes.keys.at[cause - 1].bytes : NULL;
}

/* Calls `visit` for each location, once for each run that has it. */
void profile_each_location(const struct profile *profile,
			   void (*visit)(void *arg, const struct profile_location *location,
					 uint32_t run),
			   void *arg);
