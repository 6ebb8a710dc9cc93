/* Narrows a query to some of its samples. A sample must pass each kind of test that is set. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

#include <regex.h>
#include <stdint.h>

struct query;

struct filter_patterns {
	VEC(regex_t *);
	bool name_files; /* one of them has the @ of "step@grid.c" */
};

/* A zeroed one keeps everything. */
struct filter {
	struct filter_patterns focus;  /* some function in the stack matches one of them */
	struct filter_patterns ignore; /* none does */
	struct strings names;          /* of the process or the thread */
	struct indexes pids, tids;
	uint64_t from_ns,
		to_ns;        /* since the start of the run; `to_ns` is 0 if time is not tested */
	struct strings words; /* all this as the user said it, for the report's header */
};

void filter_free(struct filter *filter);

/* Takes a POSIX extended regular expression. */
struct error *filter_add_pattern(struct filter_patterns *patterns, const char *text);

/* Whether any of the patterns matches. */
bool filter_matches(const struct filter_patterns *patterns, const char *text);

/* The samples that have one of those label sets and, unless it is NULL, one of those locations. */
struct filter_choice {
	const bool *label_sets, *locations;
	bool drop; /* it is the others that are kept */
	const char *words;
};

/* Narrows a query further. */
void filter_choose(const struct filter_choice *choice, struct query *query);

/* For query_new(). It narrows both sides of a comparison. */
struct error *filter_apply(const struct filter *filter, struct query *query);
