/* The graph of formulas, and its arithmetic. */
#include "metric/formula.h"

#include <math.h>

static bool is_true(double value)
{
	return value < 0 || value > 0;
}

static double apply_to_numbers(int operation, double a, double b)
{
	switch (operation) {
	case FORMULA_NEGATE:
		return -a;
	case FORMULA_MIN:
		return fmin(a, b);
	case FORMULA_MAX:
		return fmax(a, b);
	case FORMULA_RATIO:
		return b == 0 ? 0 : a / b;
	case '+':
		return a + b;
	case '-':
		return a - b;
	case '*':
		return a * b;
	case '/':
		return b == 0 ? NAN : a / b;
	case '%':
		return fmod(trunc(a), trunc(b));
	case '<':
		return a < b;
	case '>':
		return a > b;
	case '&':
		return is_true(a) && is_true(b);
	case '|':
		return is_true(a) || is_true(b);
	default:
		return is_true(a) != is_true(b);
	}
}

/* Whether one input settles the result, whatever the other is. */
static bool settles(int operation, double input)
{
	return operation == '&' ? input == 0 : operation == '|' && is_true(input);
}

/* A missing input makes the result missing, unless the result does not depend on it. */
static double apply(int operation, const double *in)
{
	if (operation == FORMULA_IF)
		return isnan(in[0]) ? NAN : in[is_true(in[0]) ? 1 : 2];
	if (settles(operation, in[0]) || settles(operation, in[1]))
		return operation == '|';
	if (isnan(in[0]) || isnan(in[1]))
		return NAN;

	const double result = apply_to_numbers(operation, in[0], in[1]);

	return isfinite(result) ? result : NAN;
}

/* Other formulas may share the node, so it is copied if it gains an assumption. */
static size_t assuming(struct formula_graph *graph, size_t index, unsigned int assumes)
{
	struct formula_node node = graph->at[index];

	if (!(assumes & ~node.assumes))
		return index;
	node.assumes |= assumes;
	vec_push(graph, node);
	return graph->len - 1;
}

/*
 * Intel's formulas provide for a missing latency in two ways: min(LATENCY, LIMIT), whose limit is
 * the fixed estimate for older cores, and "... if 0 < LATENCY else ...". False for any other node.
 */
static bool fall_back(struct formula_graph *graph, const struct formula_node *node, size_t *result)
{
	for (size_t i = 0; node->arity == 2 && i < 2; i++) {
		const struct formula_node *other = &graph->at[node->inputs[!i]];

		if (graph->at[node->inputs[i]].unmeasured &&
		    (node->operation == FORMULA_MIN ||
		     (node->operation == (i ? '<' : '>') && other->operation == FORMULA_NUMBER &&
		      other->number == 0))) {
			*result = assuming(graph, node->inputs[!i], FORMULA_ASSUMES_FALLBACK);
			return true;
		}
	}
	return false;
}

size_t formula_add(struct formula_graph *graph, struct formula_node node)
{
	bool constant = node.arity;
	double in[3] = {0};
	size_t fallback = 0;

	if (fall_back(graph, &node, &fallback))
		return fallback;
	for (size_t i = 0; i < node.arity; i++) {
		const struct formula_node *input = &graph->at[node.inputs[i]];

		constant &= input->operation == FORMULA_NUMBER;
		in[i] = input->operation == FORMULA_NUMBER ? input->number : NAN;
		node.assumes |= input->assumes;
	}
	if (node.operation == FORMULA_IF && !isnan(in[0]))
		return assuming(graph, node.inputs[is_true(in[0]) ? 1 : 2],
				graph->at[node.inputs[0]].assumes);
	if (constant || settles(node.operation, in[0]) || settles(node.operation, in[1]))
		node = (struct formula_node){FORMULA_NUMBER, .number = apply(node.operation, in),
					     .assumes = node.assumes};
	vec_push(graph, node);
	return graph->len - 1;
}

size_t formula_add_number(struct formula_graph *graph, double number)
{
	return formula_add(graph, (struct formula_node){FORMULA_NUMBER, .number = number});
}

size_t formula_add_operand(struct formula_graph *graph, size_t operand)
{
	return formula_add(graph, (struct formula_node){FORMULA_OPERAND, .inputs = {operand}});
}

static size_t place_of(struct indexes *operands, size_t operand)
{
	for (size_t i = 0; i < operands->len; i++)
		if (operands->at[i] == operand)
			return i;
	vec_push(operands, operand);
	return operands->len - 1;
}

/* Inputs come before their users, so one pass back finds the nodes and one forward copies them. */
struct formula formula_extract(const struct formula_graph *graph, size_t root)
{
	scoped(freep) size_t *places = xcalloc(root + 1, sizeof(*places));
	struct formula formula = {0};

	places[root] = true;
	for (size_t i = root + 1; i--;)
		for (size_t k = 0; places[i] && k < graph->at[i].arity; k++)
			places[graph->at[i].inputs[k]] = true;
	for (size_t i = 0; i <= root; i++) {
		if (!places[i])
			continue;
		places[i] = formula.nodes.len;

		struct formula_node *node = vec_push(&formula.nodes, graph->at[i]);

		for (size_t k = 0; k < node->arity; k++)
			node->inputs[k] = places[node->inputs[k]];
		if (node->operation == FORMULA_OPERAND)
			node->inputs[0] = place_of(&formula.operands, node->inputs[0]);
	}
	return formula;
}

size_t formula_insert(struct formula_graph *graph, const struct formula *formula,
		      const size_t *nodes)
{
	scoped(freep) size_t *places = xcalloc(formula->nodes.len, sizeof(*places));

	for (size_t i = 0; i < formula->nodes.len; i++) {
		struct formula_node node = formula->nodes.at[i];

		for (size_t k = 0; k < node.arity; k++)
			node.inputs[k] = places[node.inputs[k]];
		places[i] = node.operation == FORMULA_OPERAND ? nodes[node.inputs[0]]
							      : formula_add(graph, node);
	}
	return places[formula->nodes.len - 1];
}

struct formula formula_copy(const struct formula *formula)
{
	struct formula copy = {0};

	vec_each(node, &formula->nodes)
		vec_push(&copy.nodes, *node);
	vec_each(operand, &formula->operands)
		vec_push(&copy.operands, *operand);
	return copy;
}

bool formula_uses_seconds(const struct formula *formula)
{
	vec_each(node, &formula->nodes) {
		if (node->operation == FORMULA_SECONDS)
			return true;
	}
	return false;
}

void formula_free(struct formula *formula)
{
	vec_free(&formula->nodes);
	vec_free(&formula->operands);
}

double formula_evaluate(const struct formula *formula, const double *values, double seconds)
{
	scoped(freep) double *results = xcalloc(formula->nodes.len, sizeof(*results));
	double result = NAN;

	for (size_t i = 0; i < formula->nodes.len; i++) {
		const struct formula_node *node = &formula->nodes.at[i];
		double in[3] = {0};

		for (size_t k = 0; k < node->arity; k++)
			in[k] = results[node->inputs[k]];
		if (node->operation == FORMULA_OPERAND) {
			const size_t operand = formula->operands.at[node->inputs[0]];

			result = operand == FORMULA_ABSENT ? NAN : values[operand];
		} else if (node->arity) {
			result = apply(node->operation, in);
		} else {
			result = node->operation == FORMULA_SECONDS ? seconds : node->number;
		}
		results[i] = result;
	}
	return result;
}
