/*
 * Libraries that are loaded when they are first needed. Each one that the binary named would add
 * to the time of every command, and `stat` often wraps a program that takes a millisecond.
 *
 * A library's header here includes the library's own, and then redefines each function that we call
 * as ON_DEMAND(). Callers write ordinary calls. A function that is not listed fails to link.
 */
#pragma once

#include "base/error.h"

struct library {
	const char *file;    /* with the version of its interface, as in "libz.so.1" */
	const char *package; /* what to install */
	void *_Atomic handle;
};

/* libdw brings libelf with it. */
extern struct library elfutils_library, json_library, zlib_library;

/* Call it before work that would be lost if the library then turned out to be missing. */
struct error *library_load(struct library *library);

/*
 * A function of the library, which is loaded if need be. `found` keeps it for the next call. If
 * either is missing, pending undo work runs and then the handler, which must not return. The
 * default aborts.
 */
__attribute__((returns_nonnull)) void *library_find(struct library *library, const char *function,
						    void *_Atomic *found);
void library_on_missing(void (*handler)(struct error *error));

#define ON_DEMAND(library, function) \
	({ \
		static void *_Atomic found_; \
		(__typeof__(function) *)library_find(&(library), #function, &found_); \
	})
