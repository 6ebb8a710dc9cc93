#include "base/encoding.h"

#include "base/text.h"

#include <errno.h>
#include <iconv.h>
#include <stdint.h>

static struct error *convert(struct bytes *bytes, const char *encoding)
{
	iconv_t converter = iconv_open("UTF-8", encoding);

	/* glibc keeps UTF-16 in a module, which a minimal system may lack. */
	if ((intptr_t)converter == -1)
		return error_hint(error_errno(errno, "iconv cannot convert from %s", encoding),
				  "save it as UTF-8, or install the C library's gconv modules");

	size_t left = bytes->len, room = 2 * left;
	scoped(freep) char *text = xcalloc(room + 1, 1);
	char *in = bytes->at, *out = text;

	iconv(converter, &in, &left, &out, &room);
	iconv_close(converter);
	if (left)
		return error_hint(error_new(ERROR_INPUT,
					    "its %s is damaged or cut short at byte %zu", encoding,
					    bytes->len - left + 1),
				  "copy it again, or save it as UTF-8");
	free(bytes->at);
	bytes->len = (size_t)(out - text);
	bytes->at = take(text);
	return NULL;
}

struct error *encoding_to_utf8(struct bytes *bytes, const char *unmarked)
{
	const char *encoding = text_after(bytes->at, "\xff\xfe")   ? "UTF-16LE"
			       : text_after(bytes->at, "\xfe\xff") ? "UTF-16BE"
								   : unmarked;

	if (encoding)
		TRY(convert(bytes, encoding));
	if (text_after(bytes->at, UTF8_MARK)) {
		bytes->len -= strlen(UTF8_MARK);
		memmove(bytes->at, bytes->at + strlen(UTF8_MARK), bytes->len + 1);
	}
	return NULL;
}
