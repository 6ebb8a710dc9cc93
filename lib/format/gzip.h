/* gzip, through zlib. */
#pragma once

#include "base/file.h"

#include <string.h>

static inline bool gzip_has_magic(const void *bytes, size_t size)
{
	return size >= 2 && memcmp(bytes, "\x1f\x8b", 2) == 0;
}

/*
 * Reads to the end, and expands it if it is gzip. `contents` may start with the first few bytes.
 * More than `limit` bytes, which is below 4 GiB, is ERROR_LIMIT. The caller frees the contents,
 * after an error too.
 */
struct error *gzip_read(FILE *in, size_t limit, struct bytes *contents);

struct gzip_writer;

/* Write errors stay in the stream. */
struct gzip_writer *gzip_open(FILE *out);
void gzip_write(struct gzip_writer *writer, const void *bytes, size_t size);
/* Writes the end, and frees the writer. */
void gzip_close(struct gzip_writer *writer);
