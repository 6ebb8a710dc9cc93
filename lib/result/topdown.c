#include "result/topdown.h"

#include "base/text.h"

#include <math.h>

/* The parts of one tree, in any order. */
struct topdown_parts {
	VEC(struct topdown_part);
};

static double size_of(const struct topdown_part *part)
{
	return isnan(part->value) ? -INFINITY : part->value;
}

/* Parts of one size keep their order. */
static int by_size(const void *left, const void *right)
{
	const struct topdown_part *a = left, *b = right;

	return COMPARE(size_of(b), size_of(a)) ?: COMPARE(a->row, b->row)
						       ?: COMPARE(a->metric, b->metric);
}

/* An estimate with no interval is taken at its value. */
static bool surely_exceeds(const struct topdown_part *a, const struct topdown_part *b)
{
	return fmin(a->value, a->low) > fmax(b->value, b->high);
}

/* The part that is surely the largest. If there is none, the verdict says why. */
static const struct topdown_part *find_largest(const struct topdown_tree *tree,
					       const struct topdown_part *parent, bool only_losses,
					       struct topdown_verdict *verdict)
{
	const double whole = tree->at[0].level ? 100 : tree->at[0].value;
	const struct topdown_part *first = NULL, *rival = NULL;
	double left = parent ? parent->value : whole;
	bool missing = false;

	vec_each(part, tree) {
		if (part->parent != (parent ? parent->id : NULL))
			continue;
		left -= isnan(part->value) ? 0 : part->value;
		if (only_losses && part->useful)
			continue;
		if (isnan(part->value))
			missing = true;
		else if (!first)
			first = part;
		else if (!rival && !surely_exceeds(first, part))
			rival = part;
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

static struct topdown_verdict judge(const struct topdown_tree *tree, bool only_losses)
{
	struct topdown_verdict verdict = {0};
	const struct topdown_part *part = tree->at[0].level ? NULL : tree->at;

	if (part && !(part->value > 0))
		return (struct topdown_verdict){.stop = TOPDOWN_NO_TOTAL};
	while ((part = find_largest(tree, part, only_losses, &verdict)))
		verdict.cause = part;
	return verdict;
}

/* `whole` is the value that stands for all cycles: 100 percent, or POWER's total CPI. */
static void add_children(const struct topdown_parts *parts, const void *parent, unsigned int depth,
			 double whole, struct topdown_tree *tree)
{
	vec_each(part, parts) {
		if (part->parent != parent)
			continue;

		struct topdown_part *child = vec_push(tree, *part);

		whole = part->level ? whole : part->value;
		part->precise = NULL;
		child->depth = depth;
		child->fraction = whole > 0 ? part->value / whole : NAN;
		add_children(parts, part->id, depth + 1, whole, tree);
	}
}

/* It frees the parts. */
static void add_tree(struct topdown_parts *parts, struct topdown_trees *trees)
{
	struct topdown_tree tree = {0};

	vec_sort(parts, by_size);
	add_children(parts, NULL, 0, 100, &tree);
	vec_each(part, parts)
		free(part->precise);
	vec_free(parts);
	if (!tree.len)
		return;
	tree.verdict = judge(&tree, false);
	tree.loss = judge(&tree, true);
	vec_each(part, &tree)
		if (part->useful && (topdown_on_path(&tree, &tree.verdict, part) ||
				     part == tree.verdict.pair[0] || part == tree.verdict.pair[1]))
			tree.useful = part;
	vec_push(trees, tree);
}

bool topdown_on_path(const struct topdown_tree *tree, const struct topdown_verdict *verdict,
		     const struct topdown_part *part)
{
	const struct topdown_part *end = part + 1;

	while (end < tree->at + tree->len && end->depth > part->depth)
		end++;
	return verdict->cause && verdict->cause >= part && verdict->cause < end;
}

static int compare_trees(const void *left, const void *right)
{
	const struct row *a = ((const struct topdown_part *)left)->row;
	const struct row *b = ((const struct topdown_part *)right)->row;

	return rows_compare_aggregates(a, b)
		       ?: strcmp(a->cgroup ?: "", b->cgroup ?: "")
		       ?: strcmp(b->metric->definition->pmu, a->metric->definition->pmu);
}

static struct topdown_part part_of_row(const struct row *row)
{
	const struct metric_definition *definition = row->metric->definition;

	return (struct topdown_part){
		.row = row,
		.id = definition,
		.parent = definition->parent,
		.name = row->name,
		.description = *definition->brief ? definition->brief : definition->description,
		.assumption = row->metric->assumption,
		.precise = metric_definition_precise(definition),
		.level = definition->level,
		.has_parts = row->has_parts,
		.useful = metric_is_useful_work(definition->name),
		.value = count_has_value(row->status) ? row->value : NAN,
		.low = row->bounds.low,
		.high = row->bounds.high,
	};
}

struct topdown_trees topdown_of_rows(const struct rows *rows)
{
	struct topdown_parts all = {0}, parts = {0};
	struct topdown_trees trees = {0};

	vec_each(row, rows)
		if (row_in_tree(row))
			vec_push(&all, part_of_row(row));
	vec_sort(&all, compare_trees);
	for (size_t i = 0; i < all.len; i++) {
		vec_push(&parts, all.at[i]);
		if (i + 1 == all.len || compare_trees(&all.at[i], &all.at[i + 1]))
			add_tree(&parts, &trees);
	}
	vec_free(&all);
	return trees;
}

static struct topdown_part part_of_metric(const struct query *query,
					  const struct query_metric *metric)
{
	const struct profile_metric *stored = metric->stored;
	const struct estimate estimate = estimate_metric(metric, sums_of_all(query));
	struct topdown_part part = {
		.metric = metric,
		.id = stored,
		/* One whose parent is missing stays out of the tree. */
		.parent = stored->parent,
		.name = stored->name,
		.description = stored->brief ?: "",
		.assumption = stored->assumption,
		.precise = stored->precise ? xstrdup(stored->precise) : NULL,
		.level = stored->level,
		.useful = metric_is_useful_work(stored->name),
		.value = estimate.value,
		.low = estimate.low,
		.high = estimate.high,
	};

	vec_each(other, &query->info.metrics) {
		part.has_parts |= profile_metric_is_part(other, stored);
		if (profile_metric_is_part(stored, other))
			part.parent = other;
	}
	return part;
}

struct topdown_trees topdown_of_profile(const struct query *query)
{
	scoped(intern_free) struct intern pmus = {0};
	struct topdown_trees trees = {0};

	vec_each(metric, &query->metrics)
		if (metric->stored->in_tree)
			intern_add_text(&pmus, metric->stored->pmu ?: "");
	vec_each(pmu, &pmus.keys) {
		struct topdown_parts parts = {0};

		vec_each(metric, &query->metrics)
			if (metric->stored->in_tree &&
			    text_equal(metric->stored->pmu ?: "", pmu->bytes))
				vec_push(&parts, part_of_metric(query, metric));
		add_tree(&parts, &trees);
	}
	return trees;
}

void topdown_trees_free(struct topdown_trees *trees)
{
	vec_each(tree, trees) {
		vec_each(part, tree)
			free(part->precise);
		vec_free(tree);
	}
	vec_free(trees);
}
