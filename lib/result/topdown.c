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

/* `whole` is the value that stands for all cycles: 100 percent, or POWER's total CPI. */
static void add_children(const struct topdown_members *members, struct topdown_row parent,
			 double whole, struct topdown_rows *tree)
{
	const struct metric_definition *wanted = parent.row ? parent.row->metric->definition : NULL;
	bool largest = parent.on_path;

	vec_each(member, members) {
		const struct metric_definition *definition = (*member)->metric->definition;
		const double size = size_of(*member);

		if (definition->parent != wanted)
			continue;
		whole = definition->level ? whole : size;

		const struct topdown_row child = {
			.row = *member,
			.depth = parent.row ? parent.depth + 1 : 0,
			.fraction = isfinite(size) && whole > 0 ? size / whole : NAN,
			.on_path = largest && size > 0,
		};

		largest = false;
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
		add_children(&(struct topdown_members){all.at + first, end - first, 0},
			     (struct topdown_row){.on_path = true}, 100, &tree);
		if (start < tree.len)
			tree.at[start].starts_tree = true;
	}
	vec_free(&all);
	return tree;
}

void topdown_rows_free(struct topdown_rows *tree)
{
	vec_free(tree);
}
