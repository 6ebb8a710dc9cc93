#include "count/expr.h"

#include "tests/support/fuzz.h"

#include <math.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	scoped(freep) char *text = xstrndup((const char *)data, size);
	scoped(expr_free) struct expr expr = {0};

	if (error_discard(expr_parse(text, &expr)))
		return 0;

	scoped(freep) double *values = xcalloc(expr.names.len, sizeof(*values));

	for (size_t i = 0; i < expr.names.len; i++) {
		if (!*expr.names.at[i])
			abort();
		values[i] = (double)i;
	}
	if (isinf(expr_evaluate(&expr, values, 1)))
		abort();
	return 0;
}
