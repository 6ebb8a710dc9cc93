#include "symbol/lead.h"

#include "base/text.h"

#include <sys/param.h>

void leads_append(struct bytes *leads, const struct bytes *more)
{
	if (!more->len)
		return;
	leads->at = xreallocarray(leads->at, leads->len + more->len + 1, 1);
	*(char *)mempcpy(leads->at + leads->len, more->at, more->len) = '\0';
	leads->len += more->len;
}

void leads_add(struct bytes *leads, const struct module *module)
{
	if (*module->path != '/' || (*module->build_id && module_is_at_path(module)))
		return;

	const size_t names = strlen(module->path) + 1 + strlen(module->build_id) + 1;
	const size_t size = roundup(sizeof(struct lead) + names, _Alignof(struct lead));
	scoped(freep) struct lead *lead = xcalloc(size, 1);

	*lead = (struct lead){module->stamp, module->user, size};
	stpcpy(stpcpy(lead->names, module->path) + 1, module->build_id);
	leads_append(leads, &(struct bytes){(char *)lead, size});
}

const struct lead *leads_find(const struct bytes *leads, const char *path, const char *build_id)
{
	const struct lead *found = NULL, *lead = NULL;

	for (size_t at = 0; at < leads->len; at += lead->size) {
		lead = (const void *)(leads->at + at);
		if (!text_equal(lead->names, path) ||
		    !text_equal(lead->names + strlen(path) + 1, build_id))
			continue;
		if (found && !*build_id && !module_same_contents(found->stamp, lead->stamp))
			return NULL;
		found = lead;
	}
	return found;
}
