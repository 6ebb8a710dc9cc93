/* The rows of the top-down tree, arranged as an answer to "where do the cycles go?". */
#pragma once

#include "result/rows.h"

struct topdown_row {
	const struct row *row;
	unsigned int depth; /* 0 at the top */
	double fraction;    /* of all cycles or slots, or NaN */
	bool on_path;       /* it and each of its ancestors is surely the largest of its siblings */
	bool starts_tree;   /* there is a tree for each aggregate, cgroup and kind of core */
};

/* What one tree's counts bear out. */
struct topdown_verdict {
	const struct row *top;   /* the tree's first row */
	const struct row *cause; /* the end of its path; NULL if none is surely the largest */
	double fraction;         /* that cause's */
	enum topdown_stop {
		TOPDOWN_DEEPEST,    /* no part of the cause is in the tree */
		TOPDOWN_NO_TOTAL,   /* the whole is 0, or was not measured */
		TOPDOWN_EMPTY,      /* its parts all read 0 */
		TOPDOWN_UNMEASURED, /* a part with no value may be the largest */
		TOPDOWN_CLOSE,      /* the two largest parts cannot be told apart */
	} stop;
	double unmeasured;         /* the fraction that the measured parts leave of the cause */
	const struct row *pair[2]; /* those two parts */
};

struct topdown_rows {
	VEC(struct topdown_row);
	struct {
		VEC(struct topdown_verdict);
	} verdicts; /* one for each tree */
};

/* Each parent comes before its children, and those in order of size. It borrows the rows. */
struct topdown_rows topdown_arrange(const struct rows *rows);
void topdown_rows_free(struct topdown_rows *tree);

static inline bool row_in_tree(const struct row *row)
{
	return row->metric && row->metric->in_tree;
}
