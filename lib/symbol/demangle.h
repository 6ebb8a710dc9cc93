/* C++ names. */
#pragma once

#include <stddef.h>

/* The name as its source spells it, less any symbol version. The caller frees it. */
char *demangle(const char *symbol);

/* Drops parameters, and then the innermost template arguments, until the name fits if it can. */
char *demangle_shorten(const char *name, size_t width);
