#include "format/gzip.h"

#include "base/zlib.h"

#include <errno.h>
#include <sys/param.h>

enum {
	GZIP_WINDOW = 16 + MAX_WBITS, /* zlib's way to ask for gzip and the largest window */
	BLOCK = 1 << 14,
	SMALL_TABLES = 7, /* its memLevel; it goes through its tables for each 32 KiB */
	LONGEST_MATCH = 258,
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

/* Gives the room after the contents, of which there is always some. */
static size_t make_room(struct bytes *contents, size_t *cap, size_t limit)
{
	if (contents->len == *cap) {
		*cap = MIN(2 * *cap, limit + 1);
		contents->at = xreallocarray(contents->at, *cap + 1, 1);
	}
	return *cap - contents->len;
}

static struct error *too_large(size_t limit)
{
	return error_hint(
		error_new(ERROR_LIMIT, "it holds more than the limit of %zu MiB", limit >> 20),
		"check that it is the file that you meant");
}

/* Expands as it reads, so that an endless stream soon meets the limit. */
static struct error *expand(FILE *in, size_t limit, struct bytes *contents)
{
	Bytef block[BLOCK];
	scoped(end_inflate) z_stream stream = {.next_in = block, .avail_in = (uInt)contents->len};
	int status = inflateInit2(&stream, GZIP_WINDOW);

	memcpy(block, contents->at, contents->len);
	contents->len = 0;
	for (size_t cap = BLOCK; status == Z_OK; contents->len = stream.total_out) {
		if (MAX(stream.total_in, stream.total_out) > limit)
			return too_large(limit);
		if (!stream.avail_in) {
			stream.next_in = block;
			stream.avail_in = (uInt)fread(block, 1, sizeof(block), in);
		}
		stream.avail_out = (uInt)make_room(contents, &cap, limit);
		stream.next_out = (Bytef *)contents->at + contents->len;
		status = inflate(&stream, Z_NO_FLUSH);
	}
	if (status != Z_STREAM_END)
		return explain(status, &stream);
	/* Joined files would read as one message whose numbers mean the wrong things. */
	if (stream.avail_in || getc(in) != EOF)
		return error_hint(error_new(ERROR_INPUT, "something follows its gzip data"),
				  "to merge profiles, name each file; do not join them with cat");
	return NULL;
}

static struct error *read_rest(FILE *in, size_t limit, struct bytes *contents)
{
	for (size_t cap = BLOCK; !feof(in) && !ferror(in);) {
		if (contents->len > limit)
			return too_large(limit);

		const size_t room = make_room(contents, &cap, limit);

		contents->len += fread(contents->at + contents->len, 1, room, in);
	}
	return NULL;
}

struct error *gzip_read(FILE *in, size_t limit, struct bytes *contents)
{
	contents->at = xreallocarray(contents->at, BLOCK + 1, 1);
	contents->len += fread(contents->at + contents->len, 1, BLOCK - contents->len, in);

	scoped(error_freep) struct error *error = gzip_has_magic(contents->at, contents->len)
							  ? expand(in, limit, contents)
							  : read_rest(in, limit, contents);

	contents->at[contents->len] = '\0';
	return ferror(in) ? error_errno(errno, "reading failed") : take(error);
}

struct gzip_writer {
	z_stream stream;
	FILE *out;
};

/* zlib's usual level would take most of a profile's whole cost, and save little room. */
struct gzip_writer *gzip_open(FILE *out)
{
	struct gzip_writer *writer = xcalloc(1, sizeof(*writer));

	writer->out = out;
	if (deflateInit2(&writer->stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW, SMALL_TABLES,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		mem_exhausted();
	/*
	 * A profile repeats long runs of bytes, and the latest run that starts alike is nearly
	 * always the best match. So zlib is told to try only that one.
	 */
	deflateTune(&writer->stream, 4, 4, LONGEST_MATCH, 1);
	return writer;
}

static void compress_all(struct gzip_writer *writer, int flush)
{
	Bytef block[BLOCK];

	do {
		writer->stream.next_out = block;
		writer->stream.avail_out = sizeof(block);
		deflate(&writer->stream, flush);
		fwrite(block, 1, sizeof(block) - writer->stream.avail_out, writer->out);
	} while (!writer->stream.avail_out);
}

void gzip_write(struct gzip_writer *writer, const void *bytes, size_t size)
{
	writer->stream.next_in = bytes;
	writer->stream.avail_in = (uInt)size;
	compress_all(writer, Z_NO_FLUSH);
}

void gzip_close(struct gzip_writer *writer)
{
	compress_all(writer, Z_FINISH);
	deflateEnd(&writer->stream);
	free(writer);
}
