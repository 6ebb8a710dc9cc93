/* gzip, through zlib. */
#pragma once

#include "base/file.h"

static inline bool gzip_has_magic(const unsigned char *bytes, size_t size)
{
	return size >= 2 && bytes[0] == 0x1f && bytes[1] == 0x8b;
}

/* More than `limit` bytes of contents is ERROR_LIMIT. Both sizes are below 4 GiB. */
struct error *gzip_expand(const void *bytes, size_t size, size_t limit, struct bytes *contents);

/* Write errors stay in the stream. */
void gzip_write(const void *bytes, size_t size, FILE *out);
