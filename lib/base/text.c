#include "base/text.h"

#include "base/vec.h"

#include <fnmatch.h>
#include <langinfo.h>
#include <stdint.h>
#include <sys/param.h>
#include <wchar.h>

/* The length of the character at `at`, or 0 if it is not valid UTF-8. */
static size_t decode(const char *at, uint32_t *code)
{
	static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
	const unsigned char *bytes = (const unsigned char *)at;

	*code = bytes[0];
	if (*code < 0x80)
		return 1;

	const size_t len = (size_t)__builtin_clz(~(*code << 24));

	if (len < 2 || len > 4)
		return 0;
	*code &= 0x7fU >> len;
	for (size_t i = 1; i < len; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (bytes[i] & 0x3fU);
	}
	return *code < least[len] || *code > 0x10ffff || (*code >= 0xd800 && *code < 0xe000) ? 0
											     : len;
}

static bool steers_terminal(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x202a && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069);
}

enum cleaning {
	FOR_UTF8,
	FOR_TERMINAL,
	FOR_ASCII
};

static char *clean(const char *text, enum cleaning cleaning)
{
	char *result = xcalloc(strlen(text) + 1, 4);
	char *end = result;

	while (*text) {
		uint32_t code = 0;
		const size_t len = decode(text, &code);
		const bool refused = (cleaning != FOR_UTF8 && steers_terminal(code)) ||
				     (cleaning == FOR_ASCII && len > 1);

		if (len && !refused) {
			end = mempcpy(end, text, len);
			text += len;
		} else if (cleaning != FOR_UTF8) {
			end += snprintf(end, sizeof("\\xff"), "\\x%02x", (unsigned char)*text++);
		} else {
			end = stpcpy(end, "\xef\xbf\xbd");
			text++;
		}
	}
	return result;
}

char *text_safe(const char *text)
{
	return clean(text, FOR_TERMINAL);
}

char *text_for_locale(const char *text)
{
	return clean(text, text_equal(nl_langinfo(CODESET), "UTF-8") ? FOR_TERMINAL : FOR_ASCII);
}

char *text_utf8(const char *text)
{
	return clean(text, FOR_UTF8);
}

size_t text_distance(const char *a, const char *b)
{
	/* Longer names are compared by their starts, which bounds the work. */
	enum {
		MOST = 64
	};
	const size_t a_len = strnlen(a, MOST);
	const size_t b_len = strnlen(b, MOST);
	uint8_t cost[MOST + 1][MOST + 1];

	for (size_t i = 0; i <= a_len; i++) {
		for (size_t j = 0; j <= b_len; j++) {
			if (!i || !j) {
				cost[i][j] = (uint8_t)(i + j);
				continue;
			}

			int best = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;

			best = MIN(best, cost[i - 1][j - 1] +
						 (text_lower(a[i - 1]) != text_lower(b[j - 1])));
			if (i > 1 && j > 1 && text_lower(a[i - 1]) == text_lower(b[j - 2]) &&
			    text_lower(a[i - 2]) == text_lower(b[j - 1]))
				best = MIN(best, cost[i - 2][j - 2] + 1);
			cost[i][j] = (uint8_t)best;
		}
	}
	return cost[a_len][b_len];
}

int text_compare_fold(const char *a, const char *b)
{
	for (; *a && text_lower(*a) == text_lower(*b); a++)
		b++;
	return (unsigned char)text_lower(*a) - (unsigned char)text_lower(*b);
}

char *text_fold(const char *text)
{
	char *folded = xstrdup(text);

	for (char *at = folded; *at; at++)
		*at = text_lower(*at);
	return folded;
}

bool text_glob(const char *pattern, const char *text)
{
	scoped(freep) char *folded_pattern = text_fold(pattern);
	scoped(freep) char *folded_text = text_fold(text);

	return fnmatch(folded_pattern, folded_text, 0) == 0;
}

bool text_glob_any(const char *patterns, const char *text)
{
	scoped(freep) char *copy = xstrdup(patterns);

	for (char *rest = copy; rest;) {
		if (fnmatch(strsep(&rest, " "), text, 0) == 0)
			return true;
	}
	return false;
}

char *text_shell_word(const char *text)
{
	static const char plain[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%";
	scoped(strings_free) struct strings pieces = {0};

	if (*text && !text[strspn(text, plain)])
		return xstrdup(text);
	strings_split(&pieces, text, "'");

	scoped(freep) char *joined = strings_join(&pieces, "'\\''");

	return xasprintf("'%s'", joined);
}

size_t text_common_parts(const char *a, const char *b)
{
	size_t count = 0;

	for (size_t i = strlen(a), j = strlen(b);; i--, j--) {
		const bool starts[] = {!i || a[i - 1] == '/', !j || b[j - 1] == '/'};

		count += starts[0] && starts[1];
		if (!i || !j || a[i - 1] != b[j - 1])
			return count;
	}
}

size_t text_fit(const char *text, size_t *columns)
{
	mbstate_t state = {0};
	size_t used = 0;
	size_t len = 0;

	while (text[len]) {
		wchar_t wide = 0;
		size_t step = 1;
		size_t width = 1;

		if (text[len] & 0x80) {
			step = mbrtowc(&wide, text + len, strnlen(text + len, 4), &state);
			width = wcwidth(wide) > 0 ? (size_t)wcwidth(wide) : 0;
		}
		if (used + width > *columns)
			break;
		used += width;
		len += step;
	}
	*columns = used;
	return len;
}

size_t text_width(const char *text)
{
	size_t columns = SIZE_MAX;

	text_fit(text, &columns);
	return columns;
}

size_t text_line(const char *text, size_t room)
{
	if (strnlen(text, room + 1) <= room)
		return strlen(text);

	const char *space = memrchr(text, ' ', room + 1), *comma = memrchr(text, ',', room);

	if (space && space > text)
		return (size_t)(space - text);
	if (comma)
		return (size_t)(comma + 1 - text);

	const size_t word = 1 + strcspn(text + 1, " ,");

	return word + (text[word] == ',');
}
