/* Allocation that cannot return NULL, and scope guards. */
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>

#define ARRAY_LEN(array) (sizeof(array) / sizeof((array)[0]))

/* Calls fn(&variable) when the variable leaves its scope. */
#define scoped(fn) __attribute__((cleanup(fn)))

/* Moves a pointer out of a scoped variable. */
#define take(pointer) \
	({ \
		__typeof__(pointer) taken_ = (pointer); \
		(pointer) = NULL; \
		taken_; \
	})

/* Guards for scoped(): any malloc'd pointer, a descriptor (-1 for none), a stream. */
void freep(void *pointer);
void closep(int *fd);
void fclosep(FILE **file);

/*
 * Work to undo if memory runs out: a child to reap, a file to remove. The caller owns the node and
 * keeps it in place until undo_drop(), which also accepts one that was never pushed.
 */
struct undo {
	void (*run)(void *arg);
	void *arg;
	struct undo *next;
};

void undo_push(struct undo *undo);
void undo_drop(const struct undo *undo);
/* For the child of a fork, which must not undo its parent's work. */
void undo_forget_all(void);
void undo_run_all(void);

/*
 * Running out of memory is the one failure that is not returned: input sizes are bounded, so no
 * caller could do better than undo and stop. The handler must not return; the default aborts.
 */
void mem_on_exhausted(void (*handler)(void));
_Noreturn void mem_exhausted(void);

/* For other libraries' allocators. */
__attribute__((returns_nonnull)) void *mem_check(void *pointer);

__attribute__((returns_nonnull)) void *xcalloc(size_t count, size_t size);
__attribute__((returns_nonnull)) void *xreallocarray(void *old, size_t count, size_t size);
__attribute__((returns_nonnull)) void *xmemdup(const void *bytes, size_t size);
__attribute__((returns_nonnull)) char *xstrdup(const char *text);
__attribute__((returns_nonnull)) char *xstrndup(const char *text, size_t most);
__attribute__((returns_nonnull, format(printf, 1, 2))) char *xasprintf(const char *format, ...);
__attribute__((returns_nonnull, format(printf, 1, 0))) char *xvasprintf(const char *format,
									va_list args);
