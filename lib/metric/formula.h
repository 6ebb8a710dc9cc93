/*
 * The formula language of pmutool-metrics(7). Formulas are parsed into one graph, in which a
 * formula that names another shares its nodes. Whatever is constant is worked out at once, so that
 * a branch that can never be taken needs no events. One formula is then extracted for evaluation.
 */
#pragma once

#include "base/error.h"
#include "base/vec.h"

#include <stdint.h>

enum {
	FORMULA_MAX_BYTES = 4096,
	FORMULA_MAX_DEPTH = 32,
};

/* In place of an operand's index: it has no value. */
#define FORMULA_ABSENT SIZE_MAX

enum formula_operation {
	FORMULA_NUMBER,
	FORMULA_OPERAND,
	FORMULA_SECONDS,
	FORMULA_NEGATE,
	FORMULA_IF, /* the condition, the value if it holds, and the other */
	FORMULA_MIN,
	FORMULA_MAX,
	FORMULA_RATIO,
	/* A binary operator is its own character. */
};

/* Bits: what a value rests on in place of a retire latency, which only sampling can measure. */
enum formula_assumption {
	FORMULA_ASSUMES_MEAN = 1,     /* the table's mean */
	FORMULA_ASSUMES_FALLBACK = 2, /* the formula's limit on it, or its branch for none */
};

struct formula_node {
	int operation;
	unsigned int arity;
	size_t inputs[3]; /* earlier nodes; or, for FORMULA_OPERAND, its number first */
	double number;
	unsigned int assumes; /* its own assumptions, and its inputs' */
	bool unmeasured;      /* an operand that is a retire latency with no mean */
};

/* A zeroed one is empty. */
struct formula_graph {
	VEC(struct formula_node);
};

/* What a formula can ask about a name. */
enum formula_query {
	FORMULA_VALUE,        /* an event or another formula */
	FORMULA_CONSTANT,     /* #name */
	FORMULA_HAS_EVENT,    /* has_event(name) */
	FORMULA_SOURCE_COUNT, /* source_count(name) */
	FORMULA_IS_CPU,       /* strcmp_cpuid_str(name) */
	FORMULA_UNAVAILABLE,  /* unavailable('reason') */
};

struct formula_scope {
	/* Answers with a node. An event's name arrives in the syntax of -e, without escapes. */
	struct error *(*answer)(void *context, enum formula_query query, const char *name,
				size_t *node);
	void *context;
	bool typed; /* by a user, so that page-faults and cpu/cycles/ are each one name */
};

/* An error tells the position in the text. */
struct error *formula_parse(struct formula_graph *graph, const char *text,
			    const struct formula_scope *scope, size_t *root);

/* Each gives the node that stands for the result, which may be one that is already there. */
size_t formula_add(struct formula_graph *graph, struct formula_node node);
size_t formula_add_number(struct formula_graph *graph, double number);
size_t formula_add_operand(struct formula_graph *graph, size_t operand);

/* A zeroed one has no value. */
struct formula {
	struct formula_graph nodes;
	/* The distinct operands, in order of use. The owner may renumber them to suit its values.
	 */
	struct indexes operands;
};

struct formula formula_extract(const struct formula_graph *graph, size_t root);
/* The reverse: copies it into a graph, with nodes[N] in place of its Nth operand. Gives its root.
 */
size_t formula_insert(struct formula_graph *graph, const struct formula *formula,
		      const size_t *nodes);
struct formula formula_copy(const struct formula *formula);
bool formula_uses_seconds(const struct formula *formula);
void formula_free(struct formula *formula);

/*
 * Reads values[operand] for each operand; `seconds` is duration_time. NaN stands for no number,
 * among the values and in the result: after a division by zero or an overflow, for example.
 */
double formula_evaluate(const struct formula *formula, const double *values, double seconds);
