/* Any text is safe as a function's name, as what a user types for it, and as objdump's output. */
#include "tests/support/fuzz.h"

#include "base/mem.h"
#include "function/names_pattern.h"
#include "symbol/demangle.h"
#include "symbol/disassembly.h"
#include "symbol/shorten.h"

#include <stdlib.h>
#include <string.h>

/* The text is both a symbol and a list for --function. */
static void fit_patterns(const char *text)
{
	scoped(name_patterns_free) struct name_patterns patterns = {0};
	scoped(name_spelling_free) struct name_spelling spelling = name_spelling_of(text);

	name_own(spelling.plain);
	if (error_discard(name_patterns_parse(&patterns, text)))
		return;
	vec_each(pattern, &patterns)
		name_pattern_fit(pattern, &spelling, false, false);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const size_t width = 16 + size % 50;
	scoped(freep) char *text = xstrndup((const char *)data, size);
	scoped(freep) char *shown = shorten_to_fit(text, width);
	scoped(disassembly_free) struct disassembly code = {0};

	if (strlen(shown) > width || shorten_match(text, text) != MATCH_EXACT)
		abort();
	free(demangle_fortran(text));
	demangle_structor(text);
	free(demangle_stem(text, &(uint32_t){0}));
	shorten_match(text, shown);
	shorten_match(shown, text);
	fit_patterns(text);
	disassembly_parse(text, &code);
	return 0;
}
