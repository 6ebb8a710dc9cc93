/*
 * This folder holds what every other needs, and knows nothing of counters. Its central idea is the
 * error: a function that can fail returns NULL or a `struct error`, which the caller then owns. An
 * error has a kind for code to act on, and for the user a message with the cause and a hint with
 * the next step. TRY passes it up, while the scoped() guards of mem.h free what was held.
 */
#pragma once

#include "base/mem.h"

#include <stdbool.h>

enum error_kind {
	ERROR_INPUT,       /* what the user typed or a file holds */
	ERROR_NOT_FOUND,   /* a name or file that is not there */
	ERROR_PERMISSION,  /* more privilege would help */
	ERROR_UNSUPPORTED, /* this machine or kernel cannot */
	ERROR_LIMIT,       /* past a stated limit */
	ERROR_SYSTEM,      /* any other failed call */
};

/* The strings may hold any bytes that the input held: print them with text_safe(). */
struct error {
	enum error_kind kind;
	int errnum;    /* 0 unless a system call failed */
	char *message; /* the thing and the cause */
	char *hint;    /* the next step, or NULL */
};

#define ERROR_MAKER(index) __attribute__((returns_nonnull, format(printf, index, (index) + 1)))

ERROR_MAKER(2) struct error *error_new(enum error_kind kind, const char *format, ...);

/* errnum's text alone, with the usual next step for common errors. */
__attribute__((returns_nonnull)) struct error *error_cause(int errnum);

/* The same after what was being done, and ": ". */
ERROR_MAKER(2) struct error *error_errno(int errnum, const char *format, ...);

/* These return their argument. One replaces the next step; the other prepends "CONTEXT: ". */
ERROR_MAKER(2) struct error *error_hint(struct error *error, const char *format, ...);
ERROR_MAKER(2) struct error *error_context(struct error *error, const char *format, ...);

/* Its message and any hint, on one line. The caller frees it. */
char *error_words(const struct error *error);

void error_free(struct error *error);
void error_freep(struct error **error);

/* For a failure that the caller can do without: frees it, and tells whether there was one. */
bool error_discard(struct error *error);

#define TRY(call) \
	do { \
		struct error *tried_ = (call); \
		if (tried_) \
			return tried_; \
	} while (0)
