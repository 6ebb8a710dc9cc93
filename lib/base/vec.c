#include "base/vec.h"

#include <string.h>

bool indexes_have(const struct indexes *indexes, size_t index)
{
	vec_each(other, indexes)
		if (*other == index)
			return true;
	return false;
}

void indexes_free(struct indexes *indexes)
{
	vec_free(indexes);
}

void strings_add(struct strings *strings, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vec_push(strings, xvasprintf(format, args));
	va_end(args);
}

void strings_split(struct strings *strings, const char *text, const char *separators)
{
	scoped(freep) char *copy = xstrdup(text);

	for (char *rest = copy; rest;)
		vec_push(strings, xstrdup(strsep(&rest, separators)));
}

bool strings_split_words(struct strings *strings, const char *text)
{
	static const char blanks[] = " \t\r\n";
	scoped(freep) char *word = xstrdup(text);
	char quote = 0;

	for (const char *at = text; *(at += strspn(at, blanks));) {
		size_t len = 0;

		for (; *at && (quote || !strchr(blanks, *at)); at++) {
			if (*at == '\\' && at[1] &&
			    (!quote || (quote == '"' && strchr("\"\\$`", at[1]))))
				word[len++] = *++at;
			else if (quote ? *at == quote : *at == '"' || *at == '\'')
				quote = (char)(quote ? 0 : *at);
			else
				word[len++] = *at;
		}
		vec_push(strings, xstrndup(word, len));
	}
	return !quote;
}

static int compare_versions(const void *a, const void *b)
{
	return strverscmp(*(char *const *)a, *(char *const *)b);
}

void strings_sort(struct strings *strings)
{
	vec_sort(strings, compare_versions);
}

char *strings_join(const struct strings *strings, const char *separator)
{
	size_t size = 1;

	vec_each(text, strings)
		size += strlen(*text) + strlen(separator);

	char *joined = xcalloc(size, 1);
	char *end = joined;

	vec_each(text, strings)
		end = stpcpy(stpcpy(end, text == strings->at ? "" : separator), *text);
	return joined;
}

void strings_free(struct strings *strings)
{
	vec_each(text, strings)
		free(*text);
	vec_free(strings);
}
