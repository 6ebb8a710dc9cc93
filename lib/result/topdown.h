/* The top-down tree of a count or a profile, arranged as an answer to "where do the cycles go?". */
#pragma once

#include "query/estimate.h"
#include "result/rows.h"

/* One metric of a tree. It borrows all but `precise`. */
struct topdown_part {
	const struct row *row;             /* of a count, */
	const struct query_metric *metric; /* or of a profile */
	const void *id, *parent;           /* the parent's id, or NULL at the top */
	const char *name, *description, *assumption;
	char *precise;           /* the event that the vendor would sample for it, or NULL */
	unsigned int level;      /* 0 for a total above the causes, such as POWER's CPI */
	bool has_parts;          /* a deeper level would break it down */
	bool useful;             /* it is work that got done, and no loss */
	double value, low, high; /* each may be NaN */

	unsigned int depth; /* 0 at the top */
	double fraction;    /* of all cycles or slots, or NaN */
};

/* What one tree's figures bear out. */
struct topdown_verdict {
	/* It and each of its ancestors is surely the largest of its siblings. Or NULL. */
	const struct topdown_part *cause;
	enum topdown_stop {
		TOPDOWN_DEEPEST,    /* no part of the cause is in the tree */
		TOPDOWN_NO_TOTAL,   /* the whole is 0, or was not measured */
		TOPDOWN_EMPTY,      /* its parts all read 0 */
		TOPDOWN_UNMEASURED, /* a part with no value may be the largest */
		TOPDOWN_CLOSE,      /* the two largest parts cannot be told apart */
	} stop;
	double unmeasured; /* the fraction that the measured parts leave of the cause */
	const struct topdown_part *pair[2]; /* those two parts */
};

/* Each parent comes before its children, and those in order of size. It has at least one. */
struct topdown_tree {
	VEC(struct topdown_part);
	struct topdown_verdict verdict;
	struct topdown_verdict loss; /* the same, with the useful work left out */
	/* That work, if it makes the two differ; or NULL. */
	const struct topdown_part *useful;
};

/* There is a tree for each aggregate, cgroup and kind of core. */
struct topdown_trees {
	VEC(struct topdown_tree);
};

struct topdown_trees topdown_of_rows(const struct rows *rows);
struct topdown_trees topdown_of_profile(const struct query *query);
void topdown_trees_free(struct topdown_trees *trees);

/* Whether the part is the verdict's cause, or above it. */
bool topdown_on_path(const struct topdown_tree *tree, const struct topdown_verdict *verdict,
		     const struct topdown_part *part);

static inline bool row_in_tree(const struct row *row)
{
	return row->metric && row->metric->in_tree;
}
