#include "render/source_file.h"

#include "base/clock.h"
#include "base/untrusted.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum {
	LARGEST_SOURCE = 16 << 20,
	LONGEST_LINE = 200,
	TAB_WIDTH = 4,
};

static struct error *read_bytes(const struct query *query, const struct identity *user,
				const char *path, struct bytes *bytes)
{
	if (!*path)
		return error_new(ERROR_NOT_FOUND, "the profile does not name the file");

	struct stat status;
	scoped(closep) int fd = untrusted_open(user, path, &status);

	if (fd < 0)
		return untrusted_error(errno, user, path);
	/* A stranger's profile is root's own once root has copied it, and may name /etc/shadow. */
	if (query->profile->from_file && !geteuid() && !(status.st_mode & S_IROTH))
		return error_new(ERROR_PERMISSION,
				 "for a saved profile root shows only files whose mode lets "
				 "everyone read them, and %s is not one",
				 path);
	if (query->info.start_ns &&
	    status.st_mtime > (time_t)(query->info.start_ns / NS_PER_SECOND))
		return error_new(ERROR_INPUT, "%s has changed since the run", path);
	return file_read_fd(fd, path, LARGEST_SOURCE, bytes);
}

struct source_file source_file_read(const struct query *query, const struct identity *user,
				    const char *path)
{
	struct source_file file = {0};

	file.failure = read_bytes(query, user, path, &file.bytes);
	for (size_t at = 0; !file.failure && at < file.bytes.len; at++) {
		if (!at || file.bytes.at[at - 1] == '\n')
			vec_push(&file.starts, at);
	}
	return file;
}

void source_file_free(struct source_file *file)
{
	bytes_free(&file->bytes);
	vec_free(&file->starts);
	error_free(file->failure);
}

char *source_file_line(const struct source_file *file, uint32_t line)
{
	if (!line || line > file->starts.len)
		return NULL;

	char *text = xcalloc(LONGEST_LINE + TAB_WIDTH + 1, 1);
	size_t len = 0;

	for (const char *at = file->bytes.at + file->starts.at[line - 1];
	     len < LONGEST_LINE && !strchr("\r\n", *at); at++) {
		do
			text[len++] = (char)(*at == '\t' ? ' ' : *at);
		while (*at == '\t' && len % TAB_WIDTH);
	}
	return text;
}
