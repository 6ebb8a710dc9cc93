#include "base/mem.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct undo *undo_list;
static void (*exhausted_handler)(void);

void freep(void *pointer)
{
	free(*(void **)pointer);
}

void closep(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

void fclosep(FILE **file)
{
	if (*file)
		fclose(*file);
	*file = NULL;
}

void undo_push(struct undo *undo)
{
	undo->next = undo_list;
	undo_list = undo;
}

void undo_drop(const struct undo *undo)
{
	for (struct undo **link = &undo_list; *link; link = &(*link)->next) {
		if (*link == undo) {
			*link = undo->next;
			return;
		}
	}
}

void undo_forget_all(void)
{
	undo_list = NULL;
}

void undo_run_all(void)
{
	while (undo_list) {
		const struct undo *undo = undo_list;

		undo_list = undo->next;
		undo->run(undo->arg);
	}
}

void mem_on_exhausted(void (*handler)(void))
{
	exhausted_handler = handler;
}

void mem_exhausted(void)
{
	undo_run_all();
	if (exhausted_handler)
		exhausted_handler();
	abort();
}

void *mem_check(void *pointer)
{
	if (!pointer)
		mem_exhausted();
	return pointer;
}

void *xcalloc(size_t count, size_t size)
{
	return mem_check(calloc(count ?: 1, size ?: 1));
}

void *xreallocarray(void *old, size_t count, size_t size)
{
	return mem_check(reallocarray(old, count ?: 1, size ?: 1));
}

void *xmemdup(const void *bytes, size_t size)
{
	void *copy = xreallocarray(NULL, size, 1);

	return size ? memcpy(copy, bytes, size) : copy;
}

char *xstrdup(const char *text)
{
	return mem_check(strdup(text));
}

char *xstrndup(const char *text, size_t most)
{
	return mem_check(strndup(text, most));
}

char *xvasprintf(const char *format, va_list args)
{
	char *text = NULL;

	if (vasprintf(&text, format, args) < 0)
		mem_exhausted();
	return text;
}

char *xasprintf(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	char *text = xvasprintf(format, args);
	va_end(args);
	return text;
}
