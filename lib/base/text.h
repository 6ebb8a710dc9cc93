/* Text from users, sysfs and symbol tables, made safe to show. The caller frees each result. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

/* For terminals: control characters, direction overrides and invalid UTF-8 become \xNN. */
char *text_safe(const char *text);

/* The same, and so does all but ASCII unless the locale is UTF-8: every character has a width. */
char *text_for_locale(const char *text);

/* Of such a text: the bytes that fit in *columns, which becomes the columns that they take. */
size_t text_fit(const char *text, size_t *columns);
size_t text_width(const char *text);

/*
 * The bytes of the text that go on a line of `room` bytes: up to a space, or else past a comma. A
 * word that is longer, such as a path, is given whole.
 */
size_t text_line(const char *text, size_t room);

/* For JSON and XML, which must be UTF-8: each invalid byte becomes U+FFFD. */
char *text_utf8(const char *text);

/* As one word for a shell: in single quotes, unless it needs none. */
char *text_shell_word(const char *text);

/* Edits needed to turn one into the other, ignoring case; a swap of neighbours is one. */
size_t text_distance(const char *a, const char *b);

/* What follows the prefix, or NULL if the text does not start with it. */
static inline const char *text_after(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static inline bool text_ends_with(const char *text, const char *suffix)
{
	return strlen(text) >= strlen(suffix) &&
	       strcmp(text + strlen(text) - strlen(suffix), suffix) == 0;
}

static inline bool text_equal(const char *a, const char *b)
{
	return strcmp(a, b) == 0;
}

/* Case is ASCII's alone, so that a Turkish locale reads "TLBI" as everyone else does. */
static inline char text_lower(char c)
{
	return (char)(c >= 'A' && c <= 'Z' ? c | 0x20 : c);
}

int text_compare_fold(const char *a, const char *b);
char *text_fold(const char *text);

static inline bool text_equal_fold(const char *a, const char *b)
{
	return text_compare_fold(a, b) == 0;
}

/* A shell pattern, ignoring case. */
bool text_glob(const char *pattern, const char *text);

/* Whether any of the shell patterns, which have spaces between them, matches. Case matters. */
bool text_glob_any(const char *patterns, const char *text);

/* The "s" of a plural. */
static inline const char *text_plural(size_t count)
{
	return count == 1 ? "" : "s";
}

/* How many parts two paths share at their ends. */
size_t text_common_parts(const char *a, const char *b);
