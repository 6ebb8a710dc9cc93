/* A profile's samples summed into rows. */
#pragma once

#include "profile/profile.h"

enum tally_by {
	BY_FUNCTION,
	BY_LINE,
	BY_MODULE,
	BY_THREAD,
	BY_PROCESS,
	BY_DATA,   /* data address and function */
	BY_BRANCH, /* `weight` counts branches, and `samples` the mispredicted ones */
};

/* Fields that a tally does not go by are 0. Text is numbered as in the profile. */
struct tally_key {
	uint32_t name, module, file, line;
	uint64_t host, pid, tid;
	uint64_t address;
	uint32_t from, to; /* locations */
};

struct tally_sum {
	uint64_t samples, weight;
};

struct tally_row {
	struct tally_key key;
	struct tally_sum self, total;
	struct tally_sum base_self, base_total;
	uint64_t *values; /* `self` for each of the profile's columns */
	size_t seen_in;   /* the last sample counted in a total, so that recursion counts once */
	bool real;        /* somewhere it is a function of its own, and not inlined */
};

/* Rows come heaviest first, or in a comparison most changed first. */
struct tally {
	VEC(struct tally_row);
};

struct tally tally_profile(const struct profile *profile, enum tally_by by, bool inlined);

/* The lines of the functions with this name; `total` includes what each line calls. */
struct tally tally_function_lines(const struct profile *profile, uint32_t name);

/* The lines of the functions that were inlined in those with this name. */
struct tally tally_inlined_in(const struct profile *profile, uint32_t name);

void tally_free(struct tally *tally);

struct tally_summary {
	struct tally_sum all, base, cut;
	bool counted; /* the profile says how many samples it has */
	bool stacks;  /* some sample has callers */
};

struct tally_summary tally_summarize(const struct profile *profile);

/* Whether the location is the mark of a cut stack. */
bool tally_is_cut(const struct profile *profile, uint32_t location);

/* Whether the column is a counter that was read beside the one that triggered. */
bool tally_is_extra(const struct profile *profile, size_t column);

/* The columns that give instructions per cycle. */
struct tally_ipc {
	int cycles, instructions;
	bool known;
};

struct tally_ipc tally_find_ipc(const struct profile *profile);

/* Not finite if there were no cycles. */
static inline double tally_ipc(struct tally_ipc ipc, const uint64_t *values)
{
	return (double)values[ipc.instructions] / (double)values[ipc.cycles];
}

static inline double tally_percent(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}
