#include "symbol/demangle.h"

#include "base/mem.h"
#include "base/text.h"

#include <dlfcn.h>

typedef char *demangler(const char *name, char *buffer, size_t *size, int *status);

/* Loaded at the first C++ name, so that other programs do not wait for it. */
static demangler *find_demangler(void)
{
	static demangler *found;
	static bool tried;

	if (!tried) {
		void *library = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_NODELETE);

		tried = true;
		if (library) {
			found = (demangler *)dlsym(library, "__cxa_demangle");
			dlclose(library);
		}
	}
	return found;
}

char *demangle(const char *symbol)
{
	scoped(freep) char *bare = xstrndup(symbol, strcspn(symbol, "@") ?: strlen(symbol));
	demangler *convert = text_after(bare, "_Z") ? find_demangler() : NULL;

	return (convert ? convert(bare, NULL, NULL, &(int){0}) : NULL) ?: take(bare);
}

/* Empties the brackets that are `depth` or more deep. False if they do not balance. */
static bool empty_brackets(const char *name, const char pair[2], int depth, char *out)
{
	int level = 0;

	for (; *name && level >= 0; name++) {
		level -= *name == pair[1];
		if (level < depth)
			*out++ = *name;
		level += *name == pair[0];
	}
	*out = '\0';
	return level == 0;
}

/* Only a function template's name starts with its type. Its brackets are empty by now. */
static void drop_return_type(char *name)
{
	const char *end = strstr(name, "<>()");
	const char *space = end ? memrchr(name, ' ', (size_t)(end - name)) : NULL;

	if (space && !strstr(name, "operator"))
		memmove(name, space + 1, strlen(space + 1) + 1);
}

char *demangle_shorten(const char *name, size_t width)
{
	static const struct {
		const char *pair;
		int depth;
	} steps[] = {{"()", 1}, {"<>", 3}, {"<>", 2}, {"<>", 1}};
	scoped(freep) char *trial = xstrdup(name);
	char *best = xstrdup(name);

	for (size_t i = 0; i < ARRAY_LEN(steps) && strlen(best) > width; i++) {
		if (strstr(name, "::") &&
		    empty_brackets(best, steps[i].pair, steps[i].depth, trial))
			memcpy(best, trial, strlen(trial) + 1);
	}
	if (strlen(best) > width)
		drop_return_type(best);
	return best;
}
