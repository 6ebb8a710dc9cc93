/* Who calls the hot functions, or what the program calls from the top down. */
#include "render/profile_words.h"

#include "query/cause.h"
#include "query/stacks.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

enum {
	RESERVED_WIDTH = 40 /* for all but the metrics */
};

struct tree_limits {
	double percent; /* the least that is shown */
	size_t roots, levels;
};

struct tree {
	const struct query *query;
	struct stacks stacks;
	struct stacks_node root;
	struct tree_limits limits;
	struct extra_span extras;
	struct table *table;
	FILE *out;
};

/* Its percentage of the query, or of the metric that ranks the rows. */
static double size_of(const struct tree *tree, const struct stacks_node *node)
{
	const struct query *query = tree->query;
	uint64_t values[PROFILE_MAX_COLUMNS];

	if (!query->ranking || query->base)
		return percent_of(node->weight[0], tree->root.weight[0]);

	const struct sample_sums sums = stacks_sums(query, &tree->stacks, node, false, values);

	return fmax(cause_percent(estimate_cause(query->ranking, sums),
				  tree->extras.columns->all_caused),
		    0);
}

static int compare_nodes(const void *left, const void *right, void *tree)
{
	const struct stacks_node *a = left;
	const struct stacks_node *b = right;

	return COMPARE(size_of(tree, b), size_of(tree, a)) ?: COMPARE(a->first, b->first);
}

/* Heaviest first. */
static struct stacks_nodes shown_children(const struct tree *tree, const struct stacks_node *node)
{
	struct stacks_nodes children = stacks_children(&tree->stacks, node);
	size_t kept = 0;

	vec_each(child, &children) {
		if (fmax(size_of(tree, child),
			 percent_of(child->weight[1], tree->root.weight[1])) >=
		    tree->limits.percent)
			children.at[kept++] = *child;
	}
	children.len = kept;
	if (kept)
		qsort_r(children.at, kept, sizeof(*children.at), compare_nodes, (void *)tree);
	return children;
}

static void add_row(const struct tree *tree, const struct stacks_node *node, const char *lead,
		    size_t indent, const char *suffix)
{
	const struct stacks_name *name = stacks_name(&tree->stacks, node);
	scoped(freep) char *text = words_function(
		name->text, name->real, tree->out,
		indent + strlen(suffix) + (tree->query->base ? 16 : 8) + tree->extras.width);
	uint64_t values[2][PROFILE_MAX_COLUMNS];
	struct sample_sums sums[2] = {0};

	table_row(tree->table);
	if (tree->query->base)
		words_percent_cell(tree->table, node->weight[1], tree->root.weight[1]);
	words_percent_cell(tree->table, node->weight[0], tree->root.weight[0]);
	for (int side = 0; tree->extras.width && side <= !!tree->query->base; side++)
		sums[side] = stacks_sums(tree->query, &tree->stacks, node, side, values[side]);
	extra_span_add_cells(tree->extras, sums[0], sums[1], tree->table);
	table_cell(tree->table, "%s%s%s", lead, text, suffix);
	if (!indent)
		table_style(tree->table, STYLE_BOLD);
}

/*
 * A chain with no forks stays in one column, so that deep stacks fit. Only a fork recurses, and
 * there are fewer of those than nodes of the least percentage.
 */
static void add_branch(const struct tree *tree, struct stacks_node node, const char *first_lead,
		       const char *lead, size_t indent, size_t level)
{
	static const char *const strokes[2][3] = {{"|- ", "`- ", "|  "}, {"├─ ", "└─ ", "│  "}};
	const char *const *stroke = strokes[words_can_draw()];
	struct stacks_nodes children = {0};

	do {
		node = children.len ? children.at[0] : node;
		vec_free(&children);
		children = shown_children(tree, &node);
		if (++level >= tree->limits.levels && children.len) {
			add_row(tree, &node, first_lead, indent, " ...");
			children.len = 0;
		} else {
			add_row(tree, &node, first_lead, indent,
				stacks_name(&tree->stacks, &node)->recursive ? " (recursive)" : "");
		}
		first_lead = lead;
	} while (children.len == 1 && indent);
	for (size_t i = 0; i < children.len; i++) {
		const bool last = i + 1 == children.len;
		scoped(freep) char *fork = xasprintf("%s%s", lead, stroke[last]);
		scoped(freep) char *under = xasprintf("%s%s", lead, last ? "   " : stroke[2]);

		add_branch(tree, children.at[i], fork, under, indent + 3, level);
	}
	vec_free(&children);
}

/* A tree's frames are functions, whatever the table goes by. */
static struct sort_keys roots_of(const struct sort_keys *keys)
{
	struct sort_keys roots = {0};
	size_t count = 0;

	for (const enum breakdown_by *key = keys->at; *key; key++) {
		if (*key & BY_TASK)
			roots.at[count++] = *key;
	}
	return roots;
}

void profile_print_tree(const struct query *query, const struct profile_style *style, FILE *out)
{
	const bool callers = style->tree != TREE_CALLEES;
	scoped(table_freep) struct table *table = table_new();
	const struct sort_keys by = roots_of(callers ? &(struct sort_keys){0} : &style->sort);
	scoped(extra_columns_free) struct extra_columns extras =
		extra_columns_choose(query, EXTRAS_OF_METRICS);
	scoped(stacks_free) struct stacks stacks = stacks_build(
		query, (struct stacks_form){style->inlined, .reversed = callers, .collapsed = true,
					    .abridged = style->tree == TREE_DEFAULT,
					    .measured = extras.len, .by = by});
	const struct tree tree = {
		query,
		stacks,
		stacks_root(&stacks),
		style->tree == TREE_DEFAULT
			? (struct tree_limits){style->least_percent > 0 ? style->least_percent : 2,
					       3, 6}
			: (struct tree_limits){style->least_percent > 0 ? style->least_percent
									: 0.5,
					       style->top ?: SIZE_MAX, 256},
		extra_span_fit(&extras, 0, 1, RESERVED_WIDTH, out),
		table,
		out};
	struct stacks_nodes roots = shown_children(&tree, &tree.root);

	if (query->base)
		table_column(table, "Before", COLUMN_RIGHT);
	table_column(table, query->base ? "After" : callers ? "Self" : "Total", COLUMN_RIGHT);
	extra_span_add_titles(tree.extras, table);
	table_column(table, callers ? "Function, then its callers" : "Function, then what it calls",
		     COLUMN_CUT);
	for (size_t i = 0; i < MIN(roots.len, tree.limits.roots); i++)
		add_branch(&tree, roots.at[i], "", "", 0, 0);
	fputs(roots.len ? "\n" : "", out);
	table_print(table, out, 0);
	vec_free(&roots);
}
