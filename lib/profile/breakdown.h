/* A profile's samples summed into rows. */
#pragma once

#include "profile/profile.h"

/* Follows the name of a function that was only ever inlined. */
#define BREAKDOWN_INLINED " (inlined)"

enum breakdown_by {
	BY_FUNCTION,
	BY_LINE,
	BY_MODULE,
	BY_THREAD,
	BY_PROCESS,
	BY_REGION,
	BY_DATA,   /* data address and function */
	BY_BRANCH, /* `weight` counts branches, and `samples` the mispredicted ones */
};

/* Fields that a breakdown does not go by are 0. Text is numbered as in the profile. */
struct breakdown_key {
	uint32_t name, module, file, line;
	uint64_t host, pid, tid;
	uint64_t address;
	uint32_t from, to; /* locations */
};

struct breakdown_sum {
	uint64_t samples, weight;
};

/* How a weight is spread over the runs of one side of a comparison. */
struct breakdown_runs {
	double squares; /* the sum of the square of each run's weight */
	double latest;  /* the weight of `run` so far; a run's samples lie together */
	uint16_t run;
};

struct breakdown_row {
	struct breakdown_key key;
	struct breakdown_sum self, total;
	struct breakdown_sum base_self, base_total;
	struct breakdown_runs runs[2]; /* of the self weight, by in_base */
	uint64_t *values;              /* `self` for each of the profile's columns */
	size_t seen_in; /* the last sample counted in a total, so that recursion counts once */
	bool real;      /* somewhere it is a function of its own, and not inlined */
};

/* Rows come heaviest first, or in a comparison most changed first. */
struct breakdown {
	VEC(struct breakdown_row);
};

struct breakdown breakdown_make(const struct profile *profile, enum breakdown_by by, bool inlined);

/* The functions that ran in the region with this name, or with 0 in none. */
struct breakdown breakdown_in_region(const struct profile *profile, uint32_t name, bool inlined);

/* The lines of the functions with this name; `total` includes what each line calls. */
struct breakdown breakdown_function_lines(const struct profile *profile, uint32_t name);

/* The lines of the functions that were inlined in those with this name. */
struct breakdown breakdown_inlined_in(const struct profile *profile, uint32_t name);

void breakdown_free(struct breakdown *breakdown);

/* Whether rows are told apart by what ran a sample, and not by its code. */
static inline bool breakdown_is_by_task(enum breakdown_by by)
{
	return by >= BY_THREAD && by <= BY_REGION;
}

/* What stands for the name of such a row that has none. */
static inline const char *breakdown_no_name(enum breakdown_by by)
{
	return by == BY_REGION ? "[no region]" : "[unknown]";
}

/* The row of a sample, in such a breakdown. */
struct breakdown_key breakdown_task_key(const struct profile *profile,
					const struct profile_sample *sample, enum breakdown_by by);

struct breakdown_summary {
	struct breakdown_sum all, base, cut;
	struct breakdown_runs runs[2]; /* by in_base */
	bool counted;                  /* the profile says how many samples it has */
	bool stacks;                   /* some sample has callers */
};

struct breakdown_summary breakdown_summarize(const struct profile *profile);

/* Whether the location is the mark of a cut stack. */
bool breakdown_is_cut(const struct profile *profile, uint32_t location);

/* Whether the column is a counter that was read beside the one that triggered. */
bool breakdown_is_extra(const struct profile *profile, size_t column);

/* The columns that give instructions per cycle. */
struct breakdown_ipc {
	int cycles, instructions;
	bool known;
};

struct breakdown_ipc breakdown_find_ipc(const struct profile *profile);

/* Not finite if there were no cycles. */
static inline double breakdown_ipc(struct breakdown_ipc ipc, const uint64_t *values)
{
	return (double)values[ipc.instructions] / (double)values[ipc.cycles];
}

static inline double percent_of(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}
