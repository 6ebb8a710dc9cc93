#include "result/topdown.h"

#include <math.h>
#include <string.h>

struct topdown_members {
	VEC(const struct row *);
};

static double size_of(const struct row *row)
{
	return count_has_value(row->status) ? row->value : -INFINITY;
}

static int compare_trees(const struct row *a, const struct row *b)
{
	return rows_compare_aggregates(a, b)
		       ?: strcmp(a->cgroup ?: "", b->cgroup ?: "")
		       ?: strcmp(b->metric->definition->pmu, a->metric->definition->pmu);
}

static int by_tree_then_size(const void *left, const void *right)
{
	const struct row *a = *(const struct row *const *)left;
	const struct row *b = *(const struct row *const *)right;

	return compare_trees(a, b) ?: COMPARE(size_of(b), size_of(a)) ?: COMPARE(a->rank, b->rank);
}

static bool is_child(const struct row *row, const struct row *parent)
{
	return row->metric->definition->parent == (parent ? parent->metric->definition : NULL);
}

/* An estimate with no interval is taken at its value. */
static bool surely_exceeds(const struct row *a, const struct row *b)
{
	return fmin(a->value, a->bounds.low) > fmax(b->value, b->bounds.high);
}

/* The part that is surely the largest. If there is none, the verdict says why. */
static const struct row *find_largest(const struct topdown_members *members,
				      const struct row *parent, double whole,
				      struct topdown_verdict *verdict)
{
	const struct row *first = NULL, *rival = NULL;
	double left = parent ? parent->value : whole;
	bool missing = false;

	vec_each(member, members) {
		if (!is_child(*member, parent))
			continue;
		if (!count_has_value((*member)->status)) {
			missing = true;
			continue;
		}
		left -= (*member)->value;
		if (!first)
			first = *member;
		else if (!rival && !surely_exceeds(first, *member))
			rival = *member;
	}
	verdict->unmeasured = left / whole;
	verdict->pair[0] = first;
	verdict->pair[1] = rival;
	if (missing && (!first || first->value <= left))
		verdict->stop = TOPDOWN_UNMEASURED;
	else if (first && first->value <= 0)
		verdict->stop = TOPDOWN_EMPTY;
	else if (rival)
		verdict->stop = TOPDOWN_CLOSE;
	else
		return first;
	return NULL;
}

/* `whole` is the value that stands for all cycles: 100 percent, or POWER's total CPI. */
static void add_children(const struct topdown_members *members, struct topdown_row parent,
			 double whole, struct topdown_rows *tree)
{
	struct topdown_verdict *verdict = &tree->verdicts.at[tree->verdicts.len - 1];
	const struct row *largest =
		parent.on_path ? find_largest(members, parent.row, whole, verdict) : NULL;

	vec_each(member, members) {
		const bool is_total = !(*member)->metric->definition->level;
		const double size = size_of(*member);

		if (!is_child(*member, parent.row))
			continue;
		whole = is_total ? size : whole;

		const struct topdown_row child = {
			.row = *member,
			.depth = parent.row ? parent.depth + 1 : 0,
			.fraction = isfinite(size) && whole > 0 ? size / whole : NAN,
			.on_path = *member == largest,
		};

		if (is_total && !child.on_path)
			verdict->stop = TOPDOWN_NO_TOTAL;
		if (!is_total && child.on_path) {
			verdict->cause = child.row;
			verdict->fraction = child.fraction;
		}
		vec_push(tree, child);
		add_children(members, child, whole, tree);
	}
}

struct topdown_rows topdown_arrange(const struct rows *rows)
{
	struct topdown_members all = {0};
	struct topdown_rows tree = {0};

	vec_each(row, rows)
		if (row_in_tree(row))
			vec_push(&all, row);
	vec_sort(&all, by_tree_then_size);
	for (size_t first = 0, end = 0; first < all.len; first = end) {
		const size_t start = tree.len;

		while (end < all.len && compare_trees(all.at[first], all.at[end]) == 0)
			end++;
		vec_push(&tree.verdicts, {.top = all.at[first]});
		add_children(&(struct topdown_members){all.at + first, end - first, 0},
			     (struct topdown_row){.on_path = true}, 100, &tree);
		if (start == tree.len)
			continue;
		tree.at[start].starts_tree = true;
		tree.verdicts.at[tree.verdicts.len - 1].top = tree.at[start].row;
	}
	vec_free(&all);
	return tree;
}

void topdown_rows_free(struct topdown_rows *tree)
{
	vec_free(&tree->verdicts);
	vec_free(tree);
}
