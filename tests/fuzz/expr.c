/* Each line is a --metric, so that they can name one another. */
#include "arch/models.h"
#include "metric/metric.h"
#include "tests/support/fuzz.h"

#include <math.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	scoped(freep) char *text = xstrndup((const char *)data, size);
	scoped(catalog_freep) struct catalog *catalog = catalog_new(model_specs[0], NULL);
	scoped(metric_choice_free) struct metric_choice choice = {0};
	scoped(strings_free) struct strings lines = {0};
	scoped(event_list_free) struct event_list list = {0};
	scoped(metrics_free) struct metrics metrics = {0};

	strings_split(&lines, text, "\n");
	for (size_t i = 0; i < lines.len; i++)
		strings_add(&choice.formulas, "m%zu=%s", i, lines.at[i]);
	if (error_discard(metrics_resolve(catalog, &(struct strings){0}, &choice,
					  &(struct metric_target){0}, &list, &metrics)))
		return 0;

	scoped(freep) double *values = xcalloc(list.origins, sizeof(*values));

	for (size_t i = 0; i < list.origins; i++)
		values[i] = (double)i;
	vec_each(metric, &metrics) {
		vec_each(origin, &metric->formula.operands)
			if (*origin < metrics.shown || *origin >= list.origins)
				abort();
		if (!metric->formula.operands.len || isinf(metric_evaluate(metric, values, 1)))
			abort();
	}
	return 0;
}
