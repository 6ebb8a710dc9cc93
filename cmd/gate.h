/*
 * The gate, --fail-above, for `report --diff` and `stat --vs`. It passes only what it could judge:
 * it is an error if a run failed, if the sides cannot be compared, or if too many samples are out
 * of its sight. Its reasons go to standard error, so that a CI log has them whatever the format.
 */
#pragma once

#include "base/outfile.h"
#include "query/query.h"
#include "result/saved.h"

#include <argp.h>

/* Start with GATE_OFF. */
struct gate {
	double limit;  /* in percent; NaN judges nothing */
	bool failed;   /* something grew past the limit */
	size_t hidden; /* figures whose noise hides the answer */
};

#define GATE_OFF ((struct gate){.limit = NAN})

/* For an option parser: takes the argument of --fail-above. */
void gate_parse_limit(struct gate *gate, const struct argp_state *state, const char *text);

/* The error for a run that failed in that way, or NULL if `failure` is. */
struct error *gate_check_run(const char *failure, enum saved_side side);

/* The query is a comparison of runs, unless the gate is off. */
struct error *gate_judge_profile(struct gate *gate, const struct query *query);

/* Keeps the rows that pass the filter, compares any two sides, saves the report, and judges it. */
struct error *gate_report_counts(struct gate *gate, struct saved *counts,
				 const struct filter *filter, bool as_json, struct outfile *file);

/* Prints any error and frees it. Gives 0, 1 for growth, or 2. */
int gate_status(const struct gate *gate, struct error *error);
