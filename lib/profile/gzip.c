#include "profile/gzip.h"

#include <sys/param.h>

#define ZLIB_CONST
#include <zlib.h>

/* zlib's way to ask for a gzip header around the largest window. */
enum {
	GZIP_WINDOW = 16 + MAX_WBITS,
	BLOCK = 1 << 14
};

static void end_inflate(z_stream *stream)
{
	inflateEnd(stream);
}

static struct error *explain(int status, const z_stream *stream)
{
	if (status == Z_MEM_ERROR)
		mem_exhausted();
	if (status == Z_BUF_ERROR)
		return error_hint(error_new(ERROR_INPUT, "it is cut short"),
				  "copy it again, or wait until the run that writes it has ended");
	return error_new(ERROR_INPUT, "its gzip data is damaged (%s)",
			 stream->msg ?: "unknown cause");
}

struct error *gzip_expand(const void *bytes, size_t size, size_t limit, struct bytes *contents)
{
	scoped(end_inflate) z_stream stream = {.next_in = bytes, .avail_in = (uInt)size};
	scoped(freep) char *data = NULL;
	int status = inflateInit2(&stream, GZIP_WINDOW);

	for (size_t cap = 0; status == Z_OK && stream.total_out <= limit;) {
		if (stream.total_out == cap) {
			cap = MIN(cap ? 2 * cap : 4 * size, limit + 1);
			data = xreallocarray(data, cap + 1, 1);
		}
		stream.next_out = (Bytef *)data + stream.total_out;
		stream.avail_out = (uInt)(cap - stream.total_out);
		status = inflate(&stream, Z_NO_FLUSH);
	}
	if (stream.total_out > limit)
		return error_new(ERROR_LIMIT, "it expands to more than the limit of %zu MiB",
				 limit >> 20);
	if (status != Z_STREAM_END || !data)
		return explain(status, &stream);
	/* Joined files would read as one message whose numbers mean the wrong things. */
	if (stream.avail_in)
		return error_hint(error_new(ERROR_INPUT, "something follows its gzip data"),
				  "to merge profiles, name each file; do not join them with cat");
	data[stream.total_out] = '\0';
	*contents = (struct bytes){take(data), stream.total_out};
	return NULL;
}

void gzip_write(const void *bytes, size_t size, FILE *out)
{
	z_stream stream = {.next_in = bytes};
	Bytef block[BLOCK];
	int status = deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, 8,
				  Z_DEFAULT_STRATEGY);

	while (status == Z_OK) {
		const size_t left = size - stream.total_in;

		stream.avail_in = (uInt)MIN(left, BLOCK);
		stream.next_out = block;
		stream.avail_out = sizeof(block);
		status = deflate(&stream, left > BLOCK ? Z_NO_FLUSH : Z_FINISH);
		fwrite(block, 1, sizeof(block) - stream.avail_out, out);
	}
	deflateEnd(&stream);
	if (status != Z_STREAM_END)
		mem_exhausted();
}
