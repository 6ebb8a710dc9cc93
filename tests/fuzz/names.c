/* Any text is safe as a function's name, as what a user types for it, and as objdump's output. */
#include "tests/support/fuzz.h"

#include "base/mem.h"
#include "symbol/demangle.h"
#include "symbol/disassembly.h"
#include "symbol/shorten.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const size_t width = 16 + size % 50;
	scoped(freep) char *text = xstrndup((const char *)data, size);
	scoped(freep) char *shown = shorten_to_fit(text, width);
	scoped(disassembly_free) struct disassembly code = {0};

	if (strlen(shown) > width || shorten_match(text, text) != MATCH_EXACT)
		abort();
	free(demangle_fortran(text));
	free(demangle_stem(text, &(uint32_t){0}));
	shorten_match(text, shown);
	shorten_match(shown, text);
	disassembly_parse(text, &code);
	return 0;
}
