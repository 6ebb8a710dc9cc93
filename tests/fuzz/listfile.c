/* The bytes of an @FILE, down to its events' spellings. */
#include "tests/support/fuzz.h"

#include "pmu/dialect.h"
#include "pmu/listfile.h"
#include "pmu/syntax.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	scoped(bytes_free) struct bytes bytes = {memcpy(xcalloc(size + 1, 1), data, size), size};
	scoped(items_free) struct items items = {0};
	scoped(freep) char *text = NULL;

	if (error_discard(listfile_decode("list", &bytes, &text)
				  ?: dialect_check_file("list", text) ?: syntax_split(text, "list", &items)))
		return 0;
	vec_each(item, &items) {
		if (!strstr(text, item->text) || !*item->head)
			abort();
	}
	return 0;
}
