#include "pmu/listfile.h"

#include "base/encoding.h"
#include "base/text.h"

#include <unistd.h>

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
	scoped(bytes_free) struct bytes plain = {xmemdup(bytes->at, bytes->len + 1), bytes->len};
	/* pmutool-events(7) promises UTF-16 with no mark. A list starts in ASCII, so half is 0. */
	const char *unmarked = plain.len < 2 || !plain.at[0] == !plain.at[1] ? NULL
			       : plain.at[0]                                 ? "UTF-16LE"
									     : "UTF-16BE";
	struct error *error = encoding_to_utf8(&plain, unmarked);

	if (error)
		return error_context(error, "cannot read %s", name);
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
