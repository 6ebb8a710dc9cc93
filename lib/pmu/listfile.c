#include "pmu/listfile.h"

#include "base/text.h"

#include <stdint.h>
#include <unistd.h>

/* Not iconv: its UTF-16 is a loadable module, which small systems leave out. */
static char *put_utf8(char *out, uint32_t code)
{
	const unsigned int extra =
		(unsigned int)(code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

	*out++ = (char)(extra ? 0xff80U >> extra | code >> 6 * extra : code);
	for (unsigned int i = extra; i--;)
		*out++ = (char)(0x80 | (code >> 6 * i & 0x3f));
	return out;
}

/* `high` is where a unit's high byte is: 0 or 1. */
static struct bytes from_utf16(const uint8_t *in, size_t len, size_t high)
{
	char *text = xcalloc(len + 1, 2);
	char *out = text;

	for (size_t i = 0; i + 1 < len; i += 2) {
		uint32_t code = (uint32_t)in[i + high] << 8 | in[i + 1 - high];

		if (code >> 10 == 0xd800 >> 10 && i + 3 < len &&
		    in[i + 2 + high] >> 2 == 0xdc >> 2) {
			i += 2;
			code = 0x10000 +
			       ((code & 0x3ff) << 10 | (in[i + high] & 3U) << 8 | in[i + 1 - high]);
		}
		out = put_utf8(out, code);
	}
	return (struct bytes){text, (size_t)(out - text)};
}

/* Marks and spaces that editors and web pages add unseen go, and every line ends in \n. */
static void tidy(char *text)
{
	static const struct {
		const char *from, *to;
	} swaps[] = {
		{"\r\n", "\n"},       {"\r", "\n"},      {"\xef\xbb\xbf", ""},
		{"\xe2\x80\x8b", ""}, {"\xc2\xa0", " "}, {"\x1a", ""},
	};
	char *out = text;

	for (const char *in = text; *in;) {
		size_t i = 0;

		while (i < ARRAY_LEN(swaps) &&
		       (*in != *swaps[i].from || !text_after(in, swaps[i].from)))
			i++;
		if (i == ARRAY_LEN(swaps)) {
			*out++ = *in++;
			continue;
		}
		in += strlen(swaps[i].from);
		out = mempcpy(out, swaps[i].to, strlen(swaps[i].to));
	}
	*out = '\0';
}

struct error *listfile_decode(const char *name, const struct bytes *bytes, char **text)
{
	const uint8_t *in = (const uint8_t *)bytes->at;
	const bool units = bytes->len >= 2 && bytes->len % 2 == 0;
	/* With no mark, the first character is ASCII, and its zero byte shows the order. */
	const bool little = units && ((in[0] == 0xff && in[1] == 0xfe) || (in[0] && !in[1]));
	const bool big = units && ((in[0] == 0xfe && in[1] == 0xff) || (!in[0] && in[1]));
	scoped(bytes_free) struct bytes plain =
		little || big ? from_utf16(in, bytes->len, little)
			      : (struct bytes){xmemdup(in, bytes->len + 1), bytes->len};

	if (strlen(plain.at) < plain.len)
		return error_hint(error_new(ERROR_INPUT, "%s is not text: character %zu is a NUL",
					    name, strlen(plain.at) + 1),
				  "save the list as UTF-8 or UTF-16, with one event a line");
	tidy(plain.at);
	*text = take(plain.at);
	return NULL;
}

struct error *listfile_read(const char *path, char **text)
{
	scoped(bytes_free) struct bytes bytes = {0};

	if (text_equal(path, "-"))
		TRY(file_read_fd(STDIN_FILENO, "standard input", LISTFILE_MAX, &bytes));
	else
		TRY(file_read(path, LISTFILE_MAX, &bytes));
	return listfile_decode(path, &bytes, text);
}
