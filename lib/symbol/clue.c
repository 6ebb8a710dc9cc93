#include "symbol/clue.h"

#include "base/text.h"

#include <sys/param.h>

void clues_append(struct bytes *clues, const struct bytes *more)
{
	if (!more->len)
		return;
	clues->at = xreallocarray(clues->at, clues->len + more->len + 1, 1);
	*(char *)mempcpy(clues->at + clues->len, more->at, more->len) = '\0';
	clues->len += more->len;
}

void clues_add(struct bytes *clues, const struct module *module)
{
	if (*module->path != '/' || (*module->build_id && module_is_at_path(module)))
		return;

	const size_t names = strlen(module->path) + 1 + strlen(module->build_id) + 1;
	const size_t size = roundup(sizeof(struct clue) + names, _Alignof(struct clue));
	scoped(freep) struct clue *clue = xcalloc(size, 1);

	*clue = (struct clue){module->stamp, module->user, size};
	stpcpy(stpcpy(clue->names, module->path) + 1, module->build_id);
	clues_append(clues, &(struct bytes){(char *)clue, size});
}

const struct clue *clues_find(const struct bytes *clues, const char *path, const char *build_id)
{
	const struct clue *found = NULL, *clue = NULL;

	for (size_t at = 0; at < clues->len; at += clue->size) {
		clue = (const void *)(clues->at + at);
		if (!text_equal(clue->names, path) ||
		    !text_equal(clue->names + strlen(path) + 1, build_id))
			continue;
		if (found && !*build_id && !module_same_contents(found->stamp, clue->stamp))
			return NULL;
		found = clue;
	}
	return found;
}
