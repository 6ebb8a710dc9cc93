#include "base/error.h"

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static const struct {
	int errnum;
	enum error_kind kind;
	const char *hint;
} advice[] = {
	{ENOENT, ERROR_NOT_FOUND, "check the path"},
	{ENOTDIR, ERROR_NOT_FOUND, "check the path"},
	{EISDIR, ERROR_INPUT, "name a file, not a folder"},
	{EACCES, ERROR_PERMISSION, "check the permissions, or run as a user who has them"},
	{EPERM, ERROR_PERMISSION, "check the permissions, or run as a user who has them"},
	{EROFS, ERROR_PERMISSION, "choose a path on a writable file system"},
	{ENOSPC, ERROR_SYSTEM, "free some space, or write to another file system"},
	{EDQUOT, ERROR_SYSTEM, "free some space, or write to another file system"},
	{EMFILE, ERROR_SYSTEM, "raise the limit on open files (ulimit -n)"},
	{ENOMEM, ERROR_SYSTEM, "free some memory, or raise the limit (ulimit -v)"},
};

#define FORMAT_ARGS(format) \
	({ \
		va_list args; \
		va_start(args, format); \
		char *formatted = xvasprintf(format, args); \
		va_end(args); \
		formatted; \
	})

struct error *error_new(enum error_kind kind, const char *format, ...)
{
	struct error *error = xcalloc(1, sizeof(*error));

	error->kind = kind;
	error->message = FORMAT_ARGS(format);
	return error;
}

struct error *error_cause(int errnum)
{
	struct error *error = error_new(ERROR_SYSTEM, "%s", strerror(errnum));

	error->errnum = errnum;
	for (size_t i = 0; i < ARRAY_LEN(advice); i++) {
		if (advice[i].errnum == errnum) {
			error->kind = advice[i].kind;
			error->hint = xstrdup(advice[i].hint);
		}
	}
	return error;
}

struct error *error_errno(int errnum, const char *format, ...)
{
	scoped(freep) char *what = FORMAT_ARGS(format);

	return error_context(error_cause(errnum), "%s", what);
}

struct error *error_hint(struct error *error, const char *format, ...)
{
	char *hint = FORMAT_ARGS(format);

	free(error->hint);
	error->hint = hint;
	return error;
}

struct error *error_context(struct error *error, const char *format, ...)
{
	scoped(freep) char *context = FORMAT_ARGS(format);
	char *message = xasprintf("%s: %s", context, error->message);

	free(error->message);
	error->message = message;
	return error;
}

void error_free(struct error *error)
{
	if (!error)
		return;
	free(error->message);
	free(error->hint);
	free(error);
}

void error_freep(struct error **error)
{
	error_free(take(*error));
}

bool error_discard(struct error *error)
{
	const bool failed = error;

	error_free(error);
	return failed;
}

char *error_words(const struct error *error)
{
	return xasprintf("%s%s%s", error->message, error->hint ? "; " : "", error->hint ?: "");
}
