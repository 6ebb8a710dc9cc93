#include "base/nearest.h"

#include "base/text.h"
#include "base/vec.h"

#include <sys/param.h>

void nearest_offer(struct nearest *nearest, const char *name, const char *text)
{
	const size_t len = strlen(nearest->wanted);
	const size_t reach = MIN(1 + len / 4, 4);
	const size_t name_len = strlen(name);
	/* A part of a name ranks after every likely slip of the fingers. */
	const bool is_part = len >= 3 && strcasestr(name, nearest->wanted);

	if (!is_part && MAX(len, name_len) - MIN(len, name_len) > reach)
		return;

	const size_t distance = text_distance(nearest->wanted, name);

	if (!is_part && distance > reach)
		return;
	for (size_t i = 0; i < NEAREST_MAX; i++) {
		if (nearest->best[i].text && text_equal(nearest->best[i].text, text))
			return;
		if (!nearest->best[i].text || distance < nearest->best[i].distance) {
			free(nearest->best[NEAREST_MAX - 1].text);
			memmove(&nearest->best[i + 1], &nearest->best[i],
				(NEAREST_MAX - 1 - i) * sizeof(nearest->best[0]));
			nearest->best[i].text = xstrdup(text);
			nearest->best[i].distance = distance;
			return;
		}
	}
}

char *nearest_finish(struct nearest *nearest, const char *otherwise)
{
	scoped(strings_free) struct strings texts = {0};

	for (size_t i = 0; i < NEAREST_MAX && nearest->best[i].text; i++)
		vec_push(&texts, take(nearest->best[i].text));
	if (!texts.len)
		return xstrdup(otherwise);

	scoped(freep) char *choices = strings_join(&texts, " or ");

	return xasprintf("did you mean %s?", choices);
}
