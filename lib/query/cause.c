#include "query/cause.h"

#include "base/text.h"
#include "query/breakdown.h"

#include <math.h>

#define NO_DIVISOR SIZE_MAX

/* Constants are folded, so any other node depends on an event. */
static size_t find_divisor(const struct formula_graph *nodes)
{
	scoped(freep) size_t *divisors = xcalloc(nodes->len, sizeof(*divisors));

	for (size_t i = 0; i < nodes->len; i++) {
		const struct formula_node *node = &nodes->at[i];

		divisors[i] = NO_DIVISOR;
		for (size_t k = node->operation == FORMULA_IF; k < node->arity; k++)
			if (divisors[node->inputs[k]] != NO_DIVISOR)
				divisors[i] = divisors[node->inputs[k]];
		if ((node->operation == '/' || node->operation == FORMULA_RATIO) &&
		    nodes->at[node->inputs[1]].operation != FORMULA_NUMBER)
			divisors[i] = node->inputs[1];
	}
	return divisors[nodes->len - 1];
}

struct formula cause_base(const struct query *query, const struct query_metric *metric)
{
	const size_t divisor = find_divisor(&metric->formula.nodes);
	struct formula base = {0};

	if (metric_is_share(metric->stored) && query->measures.clock >= 0) {
		formula_add_operand(&base.nodes, 0);
		vec_push(&base.operands, (size_t)query->measures.clock);
	} else if (divisor == NO_DIVISOR) {
		formula_add_number(&base.nodes, 1);
	} else {
		base = formula_extract(&metric->formula.nodes, divisor);
		vec_each(operand, &base.operands)
			*operand = metric->formula.operands.at[*operand];
	}
	return base;
}

/* A formula that is not linear may give the functions more than it gives their sum. */
double cause_of_all(const struct query *query, const struct query_metric *metric)
{
	scoped(breakdown_free) struct breakdown rows = breakdown_make(query, BY_FUNCTION, false);
	double sum = 0;

	vec_each(row, &rows)
		sum += fmax(estimate_cause(metric, breakdown_sums(query, row, false, false)), 0);
	return fmax(sum, estimate_cause(metric, sums_of_all(query)));
}

double cause_percent(double part, double all)
{
	return isnan(part) || !(all > 0) ? NAN : fmin(fmax(100 * part / all, 0), 100);
}

bool cause_is_benefit(const struct query_metric *metric)
{
	const char *name = metric->stored->name;

	return metric_is_useful_work(name) || profile_metric_is(metric->stored, "ipc") ||
	       text_glob("*_ipc", name) || text_glob("*flops", name);
}
