/*
 * libdw crashes when some of its allocations fail, and other libraries carry on with a piece of
 * their result missing. So the whole process's allocations pass through here, and a failure ends
 * the run as one of our own would. The sanitizers bring an allocator of their own.
 */
#include "base/mem.h"

#include <dlfcn.h>
#include <stdlib.h>

#if defined(__GLIBC__) && !defined(PMUTOOL_SANITIZED)

/* A damaged file can ask for any size, and the library that reads it knows how to refuse. */
#define HUGE_REQUEST ((size_t)256 << 20)

void *__libc_calloc(size_t count, size_t size);

static void *checked(void *block, size_t size)
{
	if (!block && size && size < HUGE_REQUEST)
		mem_exhausted();
	return block;
}

#define NEXT(name) \
	({ \
		static __typeof__(name) *next; \
		next ?: (next = dlsym(RTLD_NEXT, #name)); \
	})

void *malloc(size_t size)
{
	return checked(NEXT(malloc)(size), size);
}

void *realloc(void *ptr, size_t size)
{
	return checked(NEXT(realloc)(ptr, size), size);
}

void *calloc(size_t nmemb, size_t size)
{
	static __typeof__(calloc) *next;
	size_t total = HUGE_REQUEST;

	/* Before glibc 2.34, dlsym itself calls calloc. */
	if (!next) {
		next = __libc_calloc;
		next = dlsym(RTLD_NEXT, "calloc");
	}
	return checked(next(nmemb, size),
		       __builtin_mul_overflow(nmemb, size, &total) ? HUGE_REQUEST : total);
}

#endif
