/* Definitions into the graph, with the names in them looked up. Private to this folder. */
#pragma once

#include "base/intern.h"
#include "metric/metric.h"

/* An event that some formula names; or a constant that has no value, which has only an error. */
struct metric_operand {
	const char *name;
	const char *pmu; /* that of the definition */
	bool typed;      /* in a user's formula */

	bool looked_up;
	struct event_list events;
	struct error *error;
	size_t origin; /* of its row in the list, or FORMULA_ABSENT while it has none */
};

/* The caller sets the first three members, and zeroes the rest. */
struct metric_compiler {
	struct catalog *catalog;
	const struct metric_target *target;
	struct metric_library *library;

	struct formula_graph graph;
	struct {
		VEC(struct metric_operand);
	} operands;
	struct intern operand_keys, constant_names;
	struct indexes constant_nodes;
	struct indexes roots;   /* each definition's node plus 1, or 0 until it is compiled */
	struct indexes open;    /* the definitions being compiled, outermost first */
	size_t questions;       /* about names, so far */
	struct strings assumed; /* the constants for which a model stood in */
};

/* Each gives a formula whose operands are the compiler's. */
struct error *metric_compile(struct metric_compiler *compiler, size_t definition,
			     struct formula *formula);
struct error *metric_compile_threshold(struct metric_compiler *compiler, size_t definition,
				       struct formula *formula);

/* Sets the operand's events or its error, once. */
struct metric_operand *metric_look_up(struct metric_compiler *compiler, size_t number);
void metric_compiler_free(struct metric_compiler *compiler);
