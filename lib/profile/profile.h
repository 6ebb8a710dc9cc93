/*
 * A profile is samples added up, in pprof's shape. A sample is a stack of locations, with its task
 * and a value in each column, such as cycles. A location is an address in a module, with its source
 * lines. Each distinct thing is stored once and known by its number, so memory follows the distinct
 * stacks and merging is only adding. The collector builds a profile from a back end's timed
 * samples; the rest of this folder saves, reads, filters and compares profiles.
 */
#pragma once

#include "base/error.h"
#include "base/intern.h"
#include "profile/timeline.h"

#include <sys/types.h>

enum {
	PROFILE_MAX_COLUMNS = 32,
	PROFILE_MAX_INLINED = 256, /* lines of one location */
	PROFILE_MAX_DEPTH = 4096,  /* locations of one sample */
	PROFILE_KEY_BYTES = 64, /* what each distinct thing takes beside its own bytes, at most */
};

/* The root of a stack whose outer frames are missing. */
#define PROFILE_CUT "[cut off]"

/* Starts the warnings of a comparison that say so. */
#define PROFILE_UNLIKE "the sides were measured differently: "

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

/* The target's CPU time, and how much of it was under sampling. All are 0 if it is not known. */
struct profile_cpu {
	uint64_t user_ns, system_ns, covered_ns;
};

/* How the samples were taken. The profile owns the strings, and each may be NULL. */
struct profile_info {
	char *command;
	char *backend;
	char *reason;      /* why that back end */
	char *filter;      /* which samples were kept, if not all */
	char *filtered_by; /* the options that chose them */
	char *failure;   /* how the command failed, if it did; of a merger, the first that failed */
	uint64_t unseen; /* the weight that a filter had to decide on without the whole stack */
	uint64_t dropped; /* the samples that filters took out */
	uint64_t lost;
	uint64_t period; /* the mean weight of a sample that was asked for, or 0 */
	double rate;     /* samples per second of CPU time as measured, or 0 if it was not */
	uint64_t start_ns, duration_ns; /* since 1970; collector_finish() sets both */
	struct profile_cpu cpu;
	bool user_only; /* time in the kernel was not sampled */
	struct strings warnings;
};

static inline bool profile_has_cpu(const struct profile_info *info)
{
	return info->cpu.user_ns || info->cpu.system_ns;
}

/* From 0 to 1, if the CPU time is known. It is rounded as reports show it, to a thousandth. */
static inline double profile_covered(const struct profile_info *info)
{
	const double all = (double)info->cpu.user_ns + (double)info->cpu.system_ns;

	return __builtin_round(1000 * (double)info->cpu.covered_ns / all) / 1000;
}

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

/* Packed, since it is a key and there may be millions. */
struct __attribute__((packed)) profile_sample {
	const uint32_t *locations; /* the leaf first; the bytes of stacks.keys.at[stack] */
	uint32_t stack, labels;
	uint16_t depth; /* at least 1 */
	uint16_t run;   /* in a comparison, which of its side's files it came from */
	bool in_base;   /* on the "before" side of a comparison */
};

struct profile {
	struct profile_info info;
	struct profile_info base_info; /* of the "before" side */
	char *unlike;    /* the first way in which the sides' totals cannot be compared, or NULL */
	bool unlabelled; /* set by thin_labels() */
	size_t sources, base_sources; /* how many runs were merged */
	bool compared;                /* some samples are in_base */
	uint16_t runs[2]; /* by in_base: the files of each side so far; 0 outside a comparison */

	struct profile_column columns[PROFILE_MAX_COLUMNS];
	size_t column_count;
	size_t weight; /* the column that percentages are of */

	struct intern texts, modules, functions, locations, label_sets, stacks, samples;
	struct {
		VEC(uint64_t);
	} values;                                 /* column_count for each sample */
	uint64_t totals[2][PROFILE_MAX_COLUMNS];  /* by in_base */
	uint64_t magnitudes[PROFILE_MAX_COLUMNS]; /* the same without signs; at most INT64_MAX */
	size_t bytes, lines, frames;              /* what it holds, for readers' limits */

	struct {
		VEC(uint32_t);
	} users;        /* a text for each module, as far as any has one: see users.h */
	bool from_file; /* some of it was read, and not sampled by this process */
	uid_t author;   /* of the file that is being read; 0, who is believed, unless it is set */

	struct timeline timeline; /* a track for each sample; empty unless times were kept */
	uint32_t latest;          /* the sample that was last added to */
};

struct profile *profile_new(void);
void profile_free(struct profile *profile);
void profile_freep(struct profile **profile);

/* Adds a warning, unless it is there. Past a few that are alike, the rest are only counted. */
__attribute__((format(printf, 2, 3))) void profile_warn(struct profile *profile, const char *format,
							...);

/* Warns that the sides were measured so differently that a gate cannot judge them. */
__attribute__((format(printf, 2, 3))) void profile_warn_unlike(struct profile *profile,
							       const char *format, ...);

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

/*
 * Adds a value to each column. False, with nothing added, if a total would pass INT64_MAX. In other
 * tools' files, a column other than the weight may be negative, in two's complement.
 */
bool profile_add_sample(struct profile *profile, uint32_t labels, const uint32_t *locations,
			size_t depth, const uint64_t *values);

/* The same on either side of a comparison. */
bool profile_add_to_side(struct profile *profile, bool in_base, uint32_t labels,
			 const uint32_t *locations, size_t depth, const uint64_t *values);

/* The two steps of that, which leave the totals alone. A sample takes its frames from its `stack`.
 */
uint32_t profile_add_stack(struct profile *profile, const uint32_t *locations, size_t depth);
void profile_put_sample(struct profile *profile, struct profile_sample sample,
			const uint64_t *values);

/* Says when some of the values that were last added occurred, since the start of their run. */
void profile_add_time(struct profile *profile, uint64_t time_ns, const uint64_t *values);

/* Whether there are samples, and the timeline has all of them. */
bool profile_has_timeline(const struct profile *profile);

/* Fails if there are samples but no such timeline, for which `option` is to blame. */
struct error *profile_need_timeline(const struct profile *profile, const char *option);

/* Whether the weight is in nanoseconds. */
bool profile_weighs_time(const struct profile *profile);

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

static inline size_t profile_sample_bytes(const struct profile *profile)
{
	return sizeof(struct profile_sample) + PROFILE_KEY_BYTES +
	       profile->column_count * sizeof(uint64_t);
}

/* The sides of a comparison may have different numbers of runs, so their means are compared. */
static inline double profile_per_run(const struct profile *profile, bool in_base, uint64_t amount)
{
	return (double)amount / (profile->runs[in_base] ?: 1);
}

static inline uint64_t profile_whole_per_run(const struct profile *profile, bool in_base,
					     uint64_t amount)
{
	const unsigned int runs = profile->runs[in_base] ?: 1;

	return (amount + runs / 2) / runs;
}

static inline double profile_change(const struct profile *profile, uint64_t before, uint64_t after)
{
	return profile_per_run(profile, false, after) - profile_per_run(profile, true, before);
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
