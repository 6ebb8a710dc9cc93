/* A query's stacks as lists of names, sorted so that those which start alike are neighbours. */
#pragma once

#include "query/breakdown.h"

struct stacks_name {
	char *text;
	uint32_t module;
	bool real;         /* somewhere it is a function of its own, and not inlined */
	bool recursive;    /* somewhere its calls to itself were collapsed */
	bool own, startup; /* as origin.h judges it, if the stacks are abridged */
};

struct stack {
	uint32_t *names; /* indexes into the list of names, the outermost first */
	uint32_t depth;
	uint32_t shared;                /* how many of them the stack before it has too */
	uint64_t samples[2], weight[2]; /* the query's, and its base's */
};

struct stacks {
	VEC(struct stack);
	struct {
		VEC(struct stacks_name);
	} names;
	/*
	 * For stacks_sums(): the sum of all stacks before each, on one side and then on the other.
	 */
	uint64_t *values;
	size_t width;
	bool by_line;
	uint32_t *of_sample; /* the stack of each of the profile's samples plus one, or 0 */
};

struct stacks_form {
	bool inlined;   /* inlined functions are frames of their own */
	bool bare;      /* namesakes share their name, and so their frames */
	bool reversed;  /* each stack starts at its leaf */
	bool collapsed; /* a function's calls to itself are left out */
	bool abridged;  /* if reversed: no start-up code, and a short way to the program's own */
	bool unsorted;  /* stacks are neither sorted nor merged, so they form no tree */
	bool measured;  /* stacks_sums() will be asked; it needs sorted stacks */
	/* A key of code says what a name stands for. Each other key adds a root above the names. */
	struct sort_keys by;
};

struct stacks stacks_build(const struct query *query, struct stacks_form form);
void stacks_free(struct stacks *stacks);

/*
 * Gives them the figures of another query, of the same profile and with no further samples. That is
 * far quicker than to build them again. They must be `measured`, and many may then weigh nothing.
 */
void stacks_weigh(struct stacks *stacks, const struct query *query);

/* A node of the tree that the stacks form: those that share their first `depth` names. */
struct stacks_node {
	size_t first, end, depth;
	uint64_t samples[2], weight[2];
};

struct stacks_nodes {
	VEC(struct stacks_node);
};

struct stacks_node stacks_root(const struct stacks *stacks);

/* In order of name. The caller frees the vector. */
struct stacks_nodes stacks_children(const struct stacks *stacks, const struct stacks_node *node);

/* The node's samples on one side of the query. They are added up in `values`. */
struct sample_sums stacks_sums(const struct query *query, const struct stacks *stacks,
			       const struct stacks_node *node, bool in_base,
			       uint64_t values[PROFILE_MAX_COLUMNS]);

/* The root has none. */
static inline const struct stacks_name *stacks_name(const struct stacks *stacks,
						    const struct stacks_node *node)
{
	return &stacks->names.at[stacks->at[node->first].names[node->depth - 1]];
}
