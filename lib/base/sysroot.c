#include "base/sysroot.h"

#include "base/number.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* An attribute is at most a page, and pages are at most 64 KiB. */
enum {
	ATTRIBUTE_MAX = 64 * 1024
};

static const char *root = "";

void sysroot_set(const char *dir)
{
	root = dir && strcmp(dir, "/") != 0 ? dir : "";
}

bool sysroot_is_live(void)
{
	return !*root;
}

#define ROOTED_PATH(format) \
	({ \
		va_list args; \
		va_start(args, format); \
		scoped(freep) char *inner = xvasprintf(format, args); \
		va_end(args); \
		*root ? xasprintf("%s%s", root, inner) : take(inner); \
	})

char *sysroot_path(const char *format, ...)
{
	return ROOTED_PATH(format);
}

static struct error *read_text(const char *path, char **text)
{
	/* A captured tree may hold anything: a FIFO must not hang us. */
	scoped(closep) int fd =
		(int)TEMP_FAILURE_RETRY(open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK));
	struct bytes bytes = {0};

	if (fd < 0)
		return error_errno(errno, "cannot open %s", path);
	TRY(file_read_fd(fd, path, ATTRIBUTE_MAX, &bytes));
	while (bytes.len && strchr(" \t\r\n", bytes.at[bytes.len - 1]))
		bytes.at[--bytes.len] = '\0';
	*text = bytes.at;
	return NULL;
}

struct error *sysroot_read(char **text, const char *format, ...)
{
	scoped(freep) char *path = ROOTED_PATH(format);

	return read_text(path, text);
}

struct error *sysroot_read_int(int64_t *value, const char *format, ...)
{
	scoped(freep) char *path = ROOTED_PATH(format);
	scoped(freep) char *text = NULL;
	uint64_t size = 0;

	TRY(read_text(path, &text));
	if (!number_parse(text + (*text == '-'), &size) || size > INT64_MAX)
		return error_new(ERROR_INPUT, "%s holds '%.40s', not a number", path, text);
	*value = *text == '-' ? -(int64_t)size : (int64_t)size;
	return NULL;
}

struct error *sysroot_read_cpus(struct cpuset *set, const char *format, ...)
{
	scoped(freep) char *path = ROOTED_PATH(format);
	scoped(freep) char *text = NULL;

	TRY(read_text(path, &text));

	struct error *error = cpuset_parse(text, set);

	return error ? error_context(error, "%s", path) : NULL;
}

struct error *sysroot_list(struct strings *names, const char *format, ...)
{
	scoped(freep) char *path = ROOTED_PATH(format);

	return file_list(path, names);
}

struct error *sysroot_optional(struct error *error)
{
	if (error && error->kind == ERROR_NOT_FOUND)
		error_freep(&error);
	return error;
}
