/* C++ names, and Rust's of both kinds, through libiberty. */
#pragma once

/* The name as its source spells it, less any symbol version. The caller frees it. */
char *demangle(const char *symbol);
