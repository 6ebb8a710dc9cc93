/* Who calls the hot functions, or what the program calls from the top down. */
#include "render/profile_words.h"

#include "query/stacks.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

struct tree_limits {
	double percent; /* the least that is shown */
	size_t roots, levels;
};

struct tree {
	const struct query *query;
	struct stacks stacks;
	struct stacks_node root;
	struct tree_limits limits;
	struct table *table;
	FILE *out;
};

static int compare_nodes(const void *left, const void *right)
{
	const struct stacks_node *a = left;
	const struct stacks_node *b = right;

	return COMPARE(b->weight[0], a->weight[0]) ?: COMPARE(a->first, b->first);
}

/* Heaviest first. */
static struct stacks_nodes shown_children(const struct tree *tree, const struct stacks_node *node)
{
	struct stacks_nodes children = stacks_children(&tree->stacks, node);
	size_t kept = 0;

	vec_each(child, &children) {
		if (fmax(percent_of(child->weight[0], tree->root.weight[0]),
			 percent_of(child->weight[1], tree->root.weight[1])) >=
		    tree->limits.percent)
			children.at[kept++] = *child;
	}
	children.len = kept;
	vec_sort(&children, compare_nodes);
	return children;
}

static void add_row(const struct tree *tree, const struct stacks_node *node, const char *lead,
		    size_t indent, const char *suffix)
{
	const struct stacks_name *name = stacks_name(&tree->stacks, node);
	scoped(freep) char *text =
		words_function(name->text, name->real, tree->out,
			       indent + strlen(suffix) + (tree->query->base ? 16 : 8));

	table_row(tree->table);
	if (tree->query->base)
		words_percent_cell(tree->table, node->weight[1], tree->root.weight[1]);
	words_percent_cell(tree->table, node->weight[0], tree->root.weight[0]);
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
	scoped(stacks_free) struct stacks stacks = stacks_build(
		query, (struct stacks_form){style->inlined, .reversed = callers, .collapsed = true,
					    .abridged = style->tree == TREE_DEFAULT, .by = by});
	const struct tree tree = {query,
				  stacks,
				  stacks_root(&stacks),
				  style->tree == TREE_DEFAULT
					  ? (struct tree_limits){2, 3, 6}
					  : (struct tree_limits){0.5, style->top ?: SIZE_MAX, 256},
				  table,
				  out};
	struct stacks_nodes roots = shown_children(&tree, &tree.root);

	if (query->base)
		table_column(table, "Before", COLUMN_RIGHT);
	table_column(table, query->base ? "After" : callers ? "Self" : "Total", COLUMN_RIGHT);
	table_column(table, callers ? "Function, then its callers" : "Function, then what it calls",
		     COLUMN_CUT);
	for (size_t i = 0; i < MIN(roots.len, tree.limits.roots); i++)
		add_branch(&tree, roots.at[i], "", "", 0, 0);
	fputs(roots.len ? "\n" : "", out);
	table_print(table, out, 0);
	vec_free(&roots);
}
