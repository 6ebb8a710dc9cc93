/* C++ names, and Rust's of the older kind. */
#pragma once

#include <stddef.h>

/* The name as its source spells it, less any symbol version. The caller frees it. */
char *demangle(const char *symbol);

/* Drops parameters, then template arguments, then the return type, until the name fits. */
char *demangle_shorten(const char *name, size_t width);
