/* The kallsyms parser, and the look-up of each name that it finds. */
#include "kernel/percpu.h"
#include "tests/support/fuzz.h"

#include <string.h>

enum {
	LOOK_UPS = 8
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	scoped(percpu_close) struct percpu_kernel kernel = {.end = 0x1000};
	struct kernel_symbols *symbols = &kernel.symbols;

	symbols->text = (struct bytes){xcalloc(size + 1, 1), size};
	memcpy(symbols->text.at, data, size);
	error_discard(kallsyms_parse(symbols));
	for (size_t i = 0; i < symbols->len && i < LOOK_UPS; i++) {
		const struct percpu_request request = {.symbol = symbols->at[i].name};
		struct percpu_variable variable;

		if (strpbrk(request.symbol, "\t\n"))
			abort();
		if (!error_discard(percpu_find(&kernel, &request, &variable)) &&
		    (!percpu_is_scalar(&variable) || variable.address % variable.length))
			abort();
	}
	return 0;
}
