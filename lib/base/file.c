#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

void bytes_free(struct bytes *bytes)
{
	free(bytes->at);
	*bytes = (struct bytes){0};
}

struct error *file_read_fd(int fd, const char *name, size_t limit, struct bytes *bytes)
{
	scoped(freep) char *data = NULL;
	size_t len = 0;

	for (size_t cap = 0;;) {
		if (len > limit)
			return error_hint(error_new(ERROR_LIMIT,
						    "%s is larger than the limit of %zu KiB", name,
						    limit / 1024),
					  "check that it is the file that you meant");
		if (len == cap) {
			cap = MIN(cap ? 2 * cap : 512, limit + 1);
			data = xreallocarray(data, cap + 1, 1);
		}

		const ssize_t got = TEMP_FAILURE_RETRY(read(fd, data + len, cap - len));

		if (got < 0)
			return error_errno(errno, "cannot read %s", name);
		if (!got)
			break;
		len += (size_t)got;
	}
	data[len] = '\0';
	*bytes = (struct bytes){take(data), len};
	return NULL;
}

struct error *file_read(const char *path, size_t limit, struct bytes *bytes)
{
	scoped(closep) int fd =
		(int)TEMP_FAILURE_RETRY(open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY));

	if (fd < 0)
		return error_errno(errno, "cannot open %s", path);
	return file_read_fd(fd, path, limit, bytes);
}

struct error *file_list(const char *path, struct strings *names)
{
	DIR *dir = NULL;

	while (!(dir = opendir(path))) {
		if (errno != EINTR)
			return error_errno(errno, "cannot open %s", path);
	}
	for (;;) {
		errno = 0;

		const struct dirent *entry = readdir(dir);

		if (!entry && errno != EINTR)
			break;
		if (entry && entry->d_name[0] != '.')
			vec_push(names, xstrdup(entry->d_name));
	}

	const int errnum = errno;

	closedir(dir);
	strings_sort(names);
	return errnum ? error_errno(errnum, "cannot read %s", path) : NULL;
}
