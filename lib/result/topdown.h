/* The rows of the top-down tree, arranged as an answer to "where do the cycles go?". */
#pragma once

#include "result/rows.h"

struct topdown_row {
	const struct row *row;
	unsigned int depth; /* 0 at the top */
	double fraction;    /* of all cycles or slots, or NaN */
	bool on_path;       /* it and each of its ancestors is the largest among its siblings */
	bool starts_tree;   /* there is a tree for each aggregate, cgroup and kind of core */
};

struct topdown_rows {
	VEC(struct topdown_row);
};

/* Each parent comes before its children, and those in order of size. It borrows the rows. */
struct topdown_rows topdown_arrange(const struct rows *rows);
void topdown_rows_free(struct topdown_rows *tree);

static inline bool row_in_tree(const struct row *row)
{
	return row->metric && row->metric->in_tree;
}
