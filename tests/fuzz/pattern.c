/* A regular expression that passes the limits takes little time and memory to compile and use. */
#include "tests/support/fuzz.h"

#include "base/mem.h"
#include "base/pattern.h"

#include <locale.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	scoped(freep) char *text = xstrndup((const char *)data, size);
	regex_t regex;

	setlocale(LC_ALL, size % 2 ? "C.UTF-8" : "C");
	if (error_discard(pattern_compile(&regex, text, REG_NOSUB | (size & 2 ? REG_ICASE : 0))))
		return 0;
	(void)regexec(&regex, "std::vector<int, std::allocator<int> >::push_back(int const&)", 0,
		      NULL, 0);
	regfree(&regex);
	return 0;
}
