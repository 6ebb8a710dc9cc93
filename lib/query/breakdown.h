/* A query's samples summed into rows, by any list of keys. */
#pragma once

#include "query/estimate.h"
#include "query/mpi.h"

/* Follows the name of a function that was only ever inlined. */
#define BREAKDOWN_INLINED " (inlined)"

/* In the order of their bits. */
#define BREAKDOWN_KEYS "function|line|module|thread|process|region|comm|rank|cpu|data"

/* What tells rows apart. These are bits, and a breakdown goes by any set of them. */
enum breakdown_by {
	BY_FUNCTION = 1 << 0,
	BY_LINE = 1 << 1,
	BY_MODULE = 1 << 2,
	BY_THREAD = 1 << 3,
	BY_PROCESS = 1 << 4,
	BY_REGION = 1 << 5,
	BY_COMM = 1 << 6, /* the name of the process, whatever its id */
	BY_RANK = 1 << 7,
	BY_CPU = 1 << 8,
	BY_DATA = 1 << 9, /* leaves out the samples that touched no data, and all callers */
	/* This one stands alone. `weight` counts branches, and `samples` the mispredicted ones. */
	BY_BRANCH = 1 << 10,

	BY_CODE = BY_FUNCTION | BY_LINE | BY_MODULE,
	BY_TASK = BY_THREAD | BY_PROCESS | BY_REGION | BY_COMM | BY_RANK | BY_CPU,
};

/* Such keys in the order that the user gave, and then a 0. With none, it is BY_FUNCTION. */
struct sort_keys {
	enum breakdown_by at[11];
};

unsigned int sort_set(const struct sort_keys *keys);

/* What ran a sample. Text is numbered as in the profile, and what is not asked for is 0. */
struct task_key {
	uint32_t thread, process, region, host;
	uint64_t pid, tid;
	uint64_t rank, cpu;       /* plus one */
	uint32_t data, data_file; /* a variable or a mapping, where the profile names them */
	uint64_t data_address;
};

struct task_key breakdown_task(const struct query *query, uint32_t labels, unsigned int by);

/* What stands for a task by one key, as "worker" or "3". The caller frees it. */
char *breakdown_task_name(const struct profile *profile, const struct task_key *task,
			  enum breakdown_by by);

struct breakdown_key {
	uint32_t name, module, file, line;
	uint32_t from, to; /* locations */
	struct task_key task;
};

struct breakdown_sum {
	uint64_t samples, weight;
};

/* How a weight is spread over the runs of one side of a comparison. */
struct breakdown_runs {
	double squares; /* the sum of the square of each run's weight */
	double latest;  /* the weight of `run` so far; a run's samples lie together */
	uint32_t run;
};

/* What one query gives for a row. */
struct breakdown_figures {
	struct breakdown_sum self, total;
	struct breakdown_runs runs; /* of the self weight */
};

/* What a row is to the function of breakdown_around(). */
enum breakdown_relation {
	RELATION_NONE,
	RELATION_CALLER,
	RELATION_ITSELF,
	RELATION_CALLEE,
};

struct breakdown_row {
	struct breakdown_key key;
	struct breakdown_figures now, base;
	uint64_t *values;  /* for breakdown_sums(); it starts with `now.self` for each column */
	double cause;      /* how much of the ranking metric it causes; or the change in that */
	uint32_t function; /* one that it stands for, with BY_FUNCTION or BY_LINE */
	uint32_t command;  /* a command line that it has, with BY_PROCESS */
	uint64_t rank;     /* likewise, plus one */
	size_t processes;  /* how many it adds up, with BY_COMM alone */
	uint64_t parts[MPI_PARTS]; /* of a rank's or a process's weight, in a profile with MPI */
	bool real;                 /* somewhere it is a function of its own, and not inlined */
	bool fine; /* it is a line or an inlined function, and so a part of a function */
	enum breakdown_relation relation;
};

static inline bool breakdown_is_parted(const struct breakdown_row *row)
{
	return row->parts[PART_UNSURE] || row->parts[PART_OWN] || row->parts[PART_MPI];
}

/*
 * Rows come heaviest first, or in a comparison most changed first; or as the query ranks them.
 * An MPI rank goes by the weight of its own work.
 */
struct breakdown {
	VEC(struct breakdown_row);
};

struct breakdown breakdown_make(const struct query *query, unsigned int by, bool inlined);

/* The same, in order of their totals: of the metric that ranks rows, or else of the weight. */
struct breakdown breakdown_by_total(const struct query *query, unsigned int by, bool inlined);

/* The functions that ran in the region with this name, or with 0 in none. */
struct breakdown breakdown_in_region(const struct query *query, uint32_t name, bool inlined);

/* The lines of the functions with this name; `total` includes what each line calls. */
struct breakdown breakdown_function_lines(const struct query *query, uint32_t name);

/* The lines of the functions that were inlined in those with this name. */
struct breakdown breakdown_inlined_in(const struct query *query, uint32_t name);

/*
 * The function with that key, and those that call it and that it calls. A caller's row has what the
 * function took when that one called it. A callee's has what it took when the function called it.
 */
struct breakdown breakdown_around(const struct query *query, const struct breakdown_key *key,
				  bool inlined);

/* Sorts the rows by how much of the metric they cause by themselves. */
void breakdown_rank(const struct query *query, const struct query_metric *metric,
		    struct breakdown *rows);

void breakdown_free(struct breakdown *breakdown);

struct breakdown_summary {
	struct breakdown_figures now, base; /* of all the samples; the totals are left 0 */
	struct breakdown_sum cut;
	bool counted; /* the profile says how many samples it has */
	bool stacks;  /* some sample has callers */
};

struct breakdown_summary breakdown_summarize(const struct query *query);

/* Whether the location is the mark of a cut stack. */
bool breakdown_is_cut(const struct profile *profile, uint32_t location);

/*
 * A row's own samples on one side of the query, or with `total` also those of what it calls. The
 * base's and the totals are kept only for a query that shows metrics or further events.
 */
struct sample_sums breakdown_sums(const struct query *query, const struct breakdown_row *row,
				  bool in_base, bool total);
