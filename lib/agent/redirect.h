/*
 * Standing in front of the functions of a library that the program may or may not have.
 *
 * If the agent exported such a name, a program that only asks whether the library is there would
 * find it. The agent would also have to guess which copy a caller meant, since a process can hold
 * several, each visible to only some modules. So when the library is loaded, its own symbol is made
 * to point to the agent. The dynamic linker still decides who is bound to which copy.
 *
 * All of this runs in a callback of dl_iterate_phdr(), and allocates nothing.
 */
#pragma once

#include "agent/agent.h"

#include <link.h>

struct redirection {
	const char *name;
	void *to;
};

#pragma GCC visibility push(hidden)

/* redirect.c */

/* The function or variable of that name that the module exports, or NULL. */
void *redirect_find(const struct dl_phdr_info *module, const char *name);
bool redirect_imports_any(const struct dl_phdr_info *module, const char *prefix);
/* Redirects those of the functions that the module exports, also for callers that are bound. */
void redirect(const struct dl_phdr_info *module, const struct redirection *list, size_t count);

/*
 * Which of `count` places stands for this copy of a library; or `count` if all are taken. They
 * start as NULL.
 */
size_t redirect_place(const struct dl_phdr_info *module, const void **places, size_t count);

/* Each of these, in the file of its name, looks at a module that has just been loaded. */

void openmp_gnu_attach(const struct dl_phdr_info *module);
void openmp_llvm_attach(const struct dl_phdr_info *module);
void markers_attach(const struct dl_phdr_info *module);
void python_attach(const struct dl_phdr_info *module);

/* Whether it is one that must be attached before the program's constructors can call it. */
bool openmp_llvm_is_runtime(const struct dl_phdr_info *module);
bool markers_is_library(const struct dl_phdr_info *module);

#pragma GCC visibility pop
