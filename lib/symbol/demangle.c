#include "symbol/demangle.h"

#include "base/mem.h"
#include "base/text.h"

#include <string.h>

/*
 * From libiberty's demangle.h. That header cannot be included: it brings an xmemdup() and a
 * basename() of its own, and distributions keep it in different places.
 */
char *cplus_demangle_v3(const char *mangled, int options);
char *rust_demangle(const char *mangled, int options);
enum {
	DMGL_PARAMS = 1 << 0,
	DMGL_NO_RECURSE_LIMIT = 1 << 18,
};

/* To spare the stack, libiberty refuses C++ symbols over 1 KiB. Templates make longer ones. */
enum {
	LONGEST_SYMBOL = 8192
};

char *demangle(const char *symbol)
{
	scoped(freep) char *bare = xstrndup(symbol, strcspn(symbol, "@") ?: strlen(symbol));
	const int options =
		DMGL_PARAMS | (strlen(bare) > LONGEST_SYMBOL ? 0 : DMGL_NO_RECURSE_LIMIT);

	/* Rust is tried first, since its older names are valid C++ too. */
	return rust_demangle(bare, 0) ?: cplus_demangle_v3(bare, options) ?: take(bare);
}
