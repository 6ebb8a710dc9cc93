/* Bounded reading of files and folders. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

#include <sys/stat.h>

/* A NUL follows the last byte. */
struct bytes {
	char *at;
	size_t len;
};

void bytes_free(struct bytes *bytes);

/* Reads to the end. More than `limit` bytes is ERROR_LIMIT, so an endless file is refused too. */
struct error *file_read(const char *path, size_t limit, struct bytes *bytes);

/* The same from a descriptor, which stays open. `name` is for messages. */
struct error *file_read_fd(int fd, const char *name, size_t limit, struct bytes *bytes);

/* Adds a folder's entries, less the hidden ones, in strings_sort() order. */
struct error *file_list(const char *path, struct strings *names);

static inline bool file_is_same(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Whether the path leads to that very file. */
static inline bool file_is_at(const char *path, const struct stat *file)
{
	struct stat found;

	return !stat(path, &found) && file_is_same(&found, file);
}
