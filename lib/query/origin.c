#include "query/origin.h"

#include "base/mem.h"
#include "base/text.h"
#include "python/decode.h"
#include "symbol/shorten.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

static bool matches_any(const char *text, const char *const *patterns)
{
	while (*patterns && fnmatch(*patterns, text, 0) != 0)
		patterns++;
	return *patterns;
}

bool origin_is_startup(const char *function)
{
	static const char *const patterns[] = {
		/* C and C++. Without the C library's debug file, some of these are only offsets. */
		"_start", "_dl_start_user", "__libc_start_*", "generic_start_main*", "start_thread",
		"thread_start", "clone3", "__clone*", "__GI___clone*", "libc.so.6+0x*",
		"libstdc++.so*+0x*", "execute_native_thread_routine", "gomp_thread_start",
		/* Rust */
		"std::rt::lang_start*", "std::sys*::__rust_begin_short_backtrace*",
		"*std::sys::*::thread_start",
		/* Go */
		"runtime.main", "runtime.goexit*",
		/* Python */
		"Py_BytesMain", "Py_RunMain", "_run_module_as_main", "Thread._bootstrap*", NULL};

	return matches_any(function, patterns);
}

bool origin_is_kernel(const char *module_path)
{
	static const char *const others[] = {
		"\\[jit]",      "\\[python]",  "\\[vdso*]", "\\[vsyscall]",
		"\\[uprobes*]", "\\[unknown]", NULL};

	return *module_path == '[' && !matches_any(module_path, others);
}

bool origin_is_wait(const char *function)
{
	return matches_any(function, (const char *[]){"\\[blocked*]", "\\[preempted]", NULL});
}

enum origin_kind origin_kind(const char *function, const char *module_path)
{
	if (origin_is_wait(function))
		return ORIGIN_NONE;
	if (origin_is_kernel(module_path) || (!*module_path && text_ends_with(function, "_[k]")))
		return ORIGIN_KERNEL;
	if (text_equal(module_path, "[jit]") || (!*module_path && text_ends_with(function, "_[j]")))
		return ORIGIN_GENERATED;
	if (text_equal(module_path, PYTHON_MODULE))
		return ORIGIN_PYTHON;
	return *function == '[' ? ORIGIN_NONE : ORIGIN_USER;
}

bool origin_is_own(const char *function, const char *module_path, const char *file)
{
	static const char *const system[] = {"",      "/lib*.so*",         "/usr/lib*.so*",
					     "\\[*]", "*/bin/python[23]*", "*/libpython3*.so*",
					     NULL};
	static const char *const of_python[] = {"<frozen *>",
						"*/site-packages/*",
						"*/dist-packages/*",
						"*/lib/python[23].*/*",
						"*/lib64/python[23].*/*",
						"*/lib/python[23]*.zip/*",
						NULL};
	static const char *const standard[] = {
		"std::*",   "__gnu_cxx::*", "core::*",   "alloc::*", "<std::*",
		"<core::*", "<alloc::*",    "runtime.*", "\\[*]",    NULL};
	scoped(freep) char *name = shorten_details(function, 0);

	if (strcmp(module_path, PYTHON_MODULE) == 0)
		return *file && !matches_any(file, of_python);
	if (origin_is_startup(name) || matches_any(name, standard) ||
	    matches_any(module_path, of_python))
		return false;
	return strcmp(module_path, "[jit]") == 0 || !matches_any(module_path, system);
}
