#include "symbol/demangle.h"

#include "base/mem.h"
#include "base/number.h"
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

/* Writes the character that an escape such as "$LT$" or "$u20$" stands for, or gives false. */
static bool unescape_rust(const char **at, char *out)
{
	static const char *const escapes[] = {"<$LT$", ">$GT$", "($LP$", ")$RP$",
					      "&$RF$", "*$BP$", ",$C$",  "@$SP$"};
	const char *end = text_after(*at, "$u");
	uint64_t code = 0;

	if (end && number_scan(&end, 16, &code) && *end++ == '$' && code >= ' ' && code <= '~') {
		*out = (char)code;
		*at = end;
		return true;
	}
	for (size_t i = 0; i < ARRAY_LEN(escapes); i++) {
		if ((end = text_after(*at, escapes[i] + 1))) {
			*out = escapes[i][0];
			*at = end;
			return true;
		}
	}
	return false;
}

/* Rust's older names pass for C++, but end in a hash that differs between builds. */
static void tidy_rust(char *name)
{
	char *hash = strrchr(name, ':');
	char *out = name;

	if (!hash || hash == name || strlen(hash) != 18 || !text_after(hash - 1, "::h") ||
	    strspn(hash + 2, "0123456789abcdef") != 16)
		return;
	hash[-1] = '\0';
	for (const char *at = name; *at; out++) {
		/* A part of the name cannot start with an escape. */
		at += text_after(at, "_$") && (out == name || out[-1] == ':');
		if (text_after(at, "..")) {
			*out++ = ':';
			*out = ':';
			at += 2;
		} else if (!unescape_rust(&at, out)) {
			*out = *at++;
		}
	}
	*out = '\0';
}

char *demangle(const char *symbol)
{
	scoped(freep) char *bare = xstrndup(symbol, strcspn(symbol, "@") ?: strlen(symbol));
	demangler *convert = text_after(bare, "_Z") ? find_demangler() : NULL;
	char *name = convert ? convert(bare, NULL, NULL, &(int){0}) : NULL;

	if (name)
		tidy_rust(name);
	return name ?: take(bare);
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
