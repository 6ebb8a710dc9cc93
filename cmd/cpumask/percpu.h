/* The view behind `cpumask --percpu`. */
#pragma once

#include "base/error.h"

/*
 * Prints each CPU's copy of SYMBOL[.MEMBER]...[+OFF][/LEN] to standard output, or with a NULL
 * symbol the per-CPU areas. `vmlinux` may be NULL.
 */
struct error *percpu_show(const char *symbol, const char *vmlinux, bool as_json);
