/* A profile's warnings. Those that are alike are folded into one, so that they hide no other. */
#include "profile/profile.h"

#include "base/text.h"

#include <stdarg.h>

#define MORE " (and "
#define LIKE_IT " more like it)"

enum {
	MOST_WARNINGS = 100,
	MOST_ALIKE = 3, /* the last of them carries the count of the rest */
};

/* The text's length without any MORE "12" LIKE_IT at its end; `more` is that number, or 0. */
static size_t own_length(const char *text, uint32_t *more)
{
	const char *open = text_ends_with(text, LIKE_IT) ? strrchr(text, '(') : NULL;
	const char *number = open && open > text ? text_after(open - 1, MORE) : NULL;

	*more = number ? (uint32_t)strtoul(number, NULL, 10) : 0;
	return number ? (size_t)(open - 1 - text) : strlen(text);
}

/* Warnings are alike if they differ only in the words that hold a number or a path. */
static char *pattern_of(const char *text)
{
	uint32_t more;
	char *pattern = xstrndup(text, own_length(text, &more));
	char *end = pattern;

	for (const char *word = pattern; *word;) {
		const size_t len = strcspn(word, " ");
		const bool varies = strcspn(word, "/0123456789 ") < len;
		const size_t whole = len + (word[len] == ' ');

		if (!varies)
			end = (char *)memmove(end, word, whole) + whole;
		word += whole;
	}
	*end = '\0';
	return pattern;
}

static void fold(char **kept, const char *text)
{
	uint32_t more, its_more;
	const int len = (int)own_length(*kept, &more);
	scoped(freep) char *old = *kept;

	own_length(text, &its_more);
	*kept = xasprintf("%.*s" MORE "%zu" LIKE_IT, len, old, (size_t)more + 1 + its_more);
}

void profile_warn(struct profile *profile, const char *format, ...)
{
	struct strings *warnings = &profile->info.warnings;
	size_t alike = 0;
	va_list args;

	if (warnings->len > MOST_WARNINGS)
		return;
	va_start(args, format);
	scoped(freep) char *text = xvasprintf(format, args);
	va_end(args);

	scoped(freep) char *pattern = pattern_of(text);

	vec_each(warning, warnings) {
		scoped(freep) char *other = pattern_of(*warning);

		if (text_equal(*warning, text))
			return;
		if (text_equal(other, pattern) && ++alike == MOST_ALIKE) {
			fold(warning, text);
			return;
		}
	}
	strings_add(warnings, "%s",
		    warnings->len < MOST_WARNINGS ? text : "further warnings were dropped");
}

void profile_warn_unlike(struct profile *profile, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	scoped(freep) char *text = xvasprintf(format, args);
	va_end(args);
	profile_warn(profile, PROFILE_UNLIKE "%s", text);
	if (!profile->unlike)
		profile->unlike = xasprintf(PROFILE_UNLIKE "%s", text);
}
