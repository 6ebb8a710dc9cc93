/* Preloaded, makes allocation number $FAIL_ALLOCATION fail, and writes their number to
 * $FAIL_REPORT. */
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);

static long wanted, seen;
static pid_t owner;

__attribute__((constructor)) static void begin(void)
{
	wanted = strtol(getenv("FAIL_ALLOCATION") ?: "0", NULL, 10);
	owner = getpid();
	unsetenv("LD_PRELOAD");
}

__attribute__((destructor)) static void end(void)
{
	const char *path = getenv("FAIL_REPORT");
	const long total = seen;

	wanted = 0;

	FILE *report = path && getpid() == owner ? fopen(path, "we") : NULL;

	if (report) {
		fprintf(report, "%ld\n", total);
		fclose(report);
	}
}

static bool fails(void)
{
	if (!owner || ++seen != wanted || getpid() != owner)
		return false;
	errno = ENOMEM;
	return true;
}

void *malloc(size_t size)
{
	return fails() ? NULL : __libc_malloc(size);
}

void *calloc(size_t nmemb, size_t size)
{
	return fails() ? NULL : __libc_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
	return fails() ? NULL : __libc_realloc(ptr, size);
}
