/* gzip, through zlib. */
#pragma once

#include "base/file.h"

#include <string.h>

static inline bool gzip_has_magic(const void *bytes, size_t size)
{
	return size >= 2 && memcmp(bytes, "\x1f\x8b", 2) == 0;
}

/*
 * Reads to the end, and expands it if it is gzip. More than `limit` bytes, which is below 4 GiB, is
 * ERROR_LIMIT. The caller frees the contents, after an error too.
 */
struct error *gzip_read(FILE *in, size_t limit, struct bytes *contents);

/* Write errors stay in the stream. */
void gzip_write(const void *bytes, size_t size, FILE *out);
