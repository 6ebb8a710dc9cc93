#include "tests/support/fuzz.h"

#include "base/cpuset.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	scoped(freep) char *text = xstrndup((const char *)data, size);
	struct cpuset set;
	struct cpuset again;

	if (error_discard(cpuset_parse(text, &set)))
		return 0;

	scoped(freep) char *formatted = cpuset_format(&set);

	if (cpuset_parse(formatted, &again) || !cpuset_equal(&set, &again))
		abort();
	return 0;
}
