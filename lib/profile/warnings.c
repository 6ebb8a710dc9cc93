#include "profile/warnings.h"

#include "base/saturate.h"
#include "base/text.h"
#include "base/zlib.h"

#include <inttypes.h>

enum {
	MOST_WARNINGS = 100,
	MOST_ALIKE = 3, /* the last of them carries the count of the rest */
};

uint32_t warning_kind(const char *name)
{
	return (uint32_t)crc32(0, (const Bytef *)name, (uInt)strlen(name));
}

static void count_more(struct warning *warning, uint64_t more)
{
	scoped(freep) char *old = warning->text;

	add_saturating(&warning->more, more);
	warning->text = xasprintf("%.*s" WARNING_MORE "%" PRIu64 WARNING_LIKE_IT,
				  (int)warning->length, old, warning->more);
}

static void add(struct warnings *warnings, uint32_t kind, const char *text, uint64_t more)
{
	size_t alike = 0;

	if (warnings->len > MOST_WARNINGS)
		return;
	vec_each(warning, warnings) {
		if (text_equal(warning->text, text) && !more)
			return;
		if (warning->kind == kind && ++alike == MOST_ALIKE) {
			count_more(warning, more + (more < UINT64_MAX));
			return;
		}
	}

	const bool full = warnings->len == MOST_WARNINGS;
	char *kept = xstrdup(full ? "further warnings were dropped" : text);

	vec_push(warnings, {kept, strlen(kept), kind, 0});
	if (more && !full)
		count_more(&warnings->at[warnings->len - 1], more);
}

void warnings_add(struct warnings *warnings, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	scoped(freep) char *text = xvasprintf(format, args);
	va_end(args);
	add(warnings, warning_kind(text_equal(format, "%s") ? text : format), text, 0);
}

void warnings_copy(struct warnings *warnings, const char *prefix, const struct warning *warning)
{
	scoped(freep) char *text = xasprintf("%s%.*s", prefix, (int)warning->length, warning->text);

	add(warnings, warning->kind ^ warning_kind(prefix), text, warning->more);
}

void warnings_free(struct warnings *warnings)
{
	vec_each(warning, warnings)
		free(warning->text);
	vec_free(warnings);
}
