/* Whose code a function is, judged by its name, its module's and its source file's. */
#pragma once

#include <stdbool.h>

/* Whether it only starts a program or a thread, as _start does. */
bool origin_is_startup(const char *function);

/* Whether it is not from the kernel, a system's library or its language's standard library. */
bool origin_is_own(const char *function, const char *module_path, const char *file);

/* Whether the module is the kernel, or one of the kernel's own modules. */
bool origin_is_kernel(const char *module_path);

enum origin_kind {
	ORIGIN_USER,
	ORIGIN_KERNEL,
	ORIGIN_GENERATED,
	ORIGIN_PYTHON,
	ORIGIN_NONE, /* a mark in a stack, such as [cut off] or [blocked] */
	ORIGIN_KINDS,
};

/* With no module, it goes by the endings _[k] and _[j] that other tools' folded stacks have. */
enum origin_kind origin_kind(const char *function, const char *module_path);

/* Whether it is no code, but a wall-clock profile's mark of time off the CPU. */
bool origin_is_wait(const char *function);
