#include "base/library.h"

#include <dlfcn.h>
#include <json-c/json_c_version.h>
#include <stdlib.h>

struct library elfutils_library = {.file = "libdw.so.1", .package = "libdw, from elfutils"};
struct library json_library = {.file = JSON_C_VERSION_NUM < 14 << 8 ? "libjson-c.so.4"
								    : "libjson-c.so.5",
			       .package = "json-c"};
struct library zlib_library = {.file = "libz.so.1", .package = "zlib"};

static void (*missing_handler)(struct error *error);

static struct error *cannot_load(const struct library *library)
{
	return error_hint(error_new(ERROR_UNSUPPORTED, "cannot load a library: %s", dlerror()),
			  "install %s", library->package);
}

struct error *library_load(struct library *library)
{
	if (!library->handle)
		library->handle = dlopen(library->file, RTLD_LAZY | RTLD_LOCAL);
	return library->handle ? NULL : cannot_load(library);
}

void *library_find(struct library *library, const char *function, void *_Atomic *found)
{
	if (*found)
		return *found;

	struct error *error = library_load(library);

	if (!error)
		*found = dlsym(library->handle, function);
	if (*found)
		return *found;
	error = error ?: cannot_load(library);
	undo_run_all();
	if (missing_handler)
		missing_handler(error);
	abort();
}

void library_on_missing(void (*handler)(struct error *error))
{
	missing_handler = handler;
}

#ifdef PMUTOOL_SANITIZED
/*
 * The leak checker guesses the bounds of a loaded library's thread-local variables from their
 * address, and crashes if it guesses wrong. Without the guess it still finds them on the heap.
 */
const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
	return "intercept_tls_get_addr=0";
}
#endif
