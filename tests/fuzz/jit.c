/* Every range of a JIT map must lead to a name of bounded length. */
#include "tests/support/fuzz.h"

#include "symbol/jit.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	scoped(jit_free) struct jit_map map = {0};
	char *text = xcalloc(size + 1, 1);

	memcpy(text, data, size);
	jit_parse((struct bytes){text, size}, &map);
	vec_each(range, &map.ranges) {
		const char *name = jit_find(&map, range->start);

		if (!name || !*name || strlen(name) > JIT_MAX_NAME)
			abort();
	}
	return 0;
}
