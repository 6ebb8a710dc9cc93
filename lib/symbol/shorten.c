#include "symbol/shorten.h"

#include "base/mem.h"
#include "base/text.h"

#include <stdlib.h>

#define ANONYMOUS "(anonymous namespace)"
#define ELLIPSIS "..."
#define WORD "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

/* The length of a word, with any brackets that belong to it as in "operator<<". Otherwise 0. */
static size_t word_length(const char *at)
{
	static const char *const operators[] = {"()", "[]", "<=>", "<<=", ">>=", "->*", "<<",
						">>", "<=", ">=",  "->",  "<",   ">"};
	size_t len = strspn(at, WORD);

	if (!len)
		return text_after(at, ANONYMOUS) ? strlen(ANONYMOUS) : text_after(at, "->") ? 2 : 0;
	if (len != strlen("operator") || !text_after(at, "operator"))
		return len;
	for (size_t i = 0; i < ARRAY_LEN(operators); i++) {
		if (text_after(at + len, operators[i])) {
			len += strlen(operators[i]);
			return len + (text_after(at + len, " <") != NULL);
		}
	}
	return len + (at[len] == ' ');
}

static char closer(char opener)
{
	return (char)(opener == '(' ? ')' : opener == '<' ? '>' : opener == '[' ? ']' : 0);
}

const char *shorten_skip(const char *at)
{
	const char open = *at;
	int level = 0;

	if (word_length(at) || !closer(open))
		return at + (word_length(at) ?: 1);
	do {
		if (word_length(at)) {
			at += word_length(at);
		} else if (open == '<' && *at == '(') {
			/* A template's argument may be a comparison, as in "(a)<(b)". */
			at = shorten_skip(at);
			at += strspn(at, "<");
		} else {
			level += (*at == open) - (*at == closer(open));
			at++;
		}
	} while (*at && level);
	return at;
}

/* Copies from `name` to `end`, emptying the brackets of one kind that are `depth` or more deep. */
static char *empty_brackets(const char *name, const char *end, char open, int depth, char *out)
{
	for (const char *at = name, *next = NULL; at < end; at = next) {
		next = shorten_skip(at);
		next = next < end ? next : end;

		/* Go's "main.(*T).Run" has no parameters in its brackets. */
		const bool kept = open == '(' && (at == name || at[-1] == '.' || at[-1] == ' ');

		if (*at != open || next[-1] != closer(open) || word_length(at) || kept) {
			out = mempcpy(out, at, (size_t)(next - at));
			continue;
		}
		*out++ = open;
		if (depth > 1)
			out = empty_brackets(at + 1, next - 1, open, depth - 1, out);
		*out++ = closer(open);
	}
	return out;
}

static char *without_brackets(const char *name, char open, int depth)
{
	char *copy = xstrdup(name);
	/* Rust's "<Type as Trait>::method" starts with a scope, and not with arguments. */
	const char *rest = open == '<' && *name == '<' ? shorten_skip(name) : name;
	char *out = empty_brackets(name, rest, open, depth + 1, copy);

	*empty_brackets(rest, rest + strlen(rest), open, depth, out) = '\0';
	return copy;
}

/* Only a function template's name starts with its type. Its brackets are empty by now. */
static const char *past_return_type(const char *name)
{
	const char *start = name;

	if (!strstr(name, "<>()"))
		return name;
	for (const char *at = name; *at; at = shorten_skip(at)) {
		if (text_after(at, "()"))
			return start;
		if (*at == ' ')
			start = at + 1;
	}
	return name;
}

char *shorten_details(const char *name, size_t width)
{
	static const struct {
		char open;
		int depth;
	} steps[] = {{'(', 1}, {'<', 3}, {'<', 2}, {'<', 1}};
	scoped(freep) char *best = xstrdup(name);

	for (size_t i = 0; i < ARRAY_LEN(steps) && strlen(best) > width; i++) {
		scoped(freep) char *longer = best;

		best = without_brackets(longer, steps[i].open, steps[i].depth);
	}
	return xstrdup(strlen(best) > width ? past_return_type(best) : best);
}

/* Compilers name the copies that they make of a C function "solve.part.0" and the like. */
static bool is_clone_suffix(const char *at)
{
	static const char *const kinds[] = {".cold",  ".constprop.", ".isra.",   ".llvm.",
					    ".part.", ".lto_priv.",  "._omp_fn."};

	for (size_t i = 0; i < ARRAY_LEN(kinds); i++) {
		if (text_after(at, kinds[i]))
			return true;
	}
	return false;
}

/* The separator that ends the next scope, or NULL: "::" in C++ and Rust, or "." in Go and Java. */
static const char *next_scope(const char *at, const char *separator)
{
	for (; *at && !is_clone_suffix(at); at = shorten_skip(at)) {
		if (text_after(at, separator) && !strchr("<", at[strlen(separator)]))
			return at;
	}
	return NULL;
}

static char *cut(const char *name, size_t width, const char *tail)
{
	size_t len = width - strlen(ELLIPSIS) - strlen(tail);

	while (len && (name[len] & 0xc0) == 0x80)
		len--;
	return xasprintf("%.*s" ELLIPSIS "%s", (int)len, name, tail);
}

char *shorten_to_fit(const char *name, size_t width)
{
	scoped(freep) char *text = shorten_details(name, width);
	const char *separator = strstr(text, "::") ? "::" : ".";
	const char *offset = strstr(text, "+0x");
	const char *own = text;

	if (strlen(text) <= width || width <= strlen(ELLIPSIS))
		return take(text);
	/* The end of "module+0x1f40" is what tells one row from the next. */
	if (offset && strlen(offset) + strlen(ELLIPSIS) < width)
		return cut(text, width, offset);
	for (const char *at = NULL; (at = next_scope(own, separator));) {
		own = at + strlen(separator);
		if (strlen(ELLIPSIS) + strlen(at) <= width)
			return xasprintf(ELLIPSIS "%s", *at == '.' ? own : at);
	}

	const size_t word = word_length(own);

	if (strlen(own) <= width)
		return xstrdup(own);
	return word && word <= width && closer(own[word]) ? xstrndup(own, word)
							  : cut(own, width, "");
}

char *shorten_plain(const char *name)
{
	char *plain = shorten_details(name, 0);
	char *out = plain;

	for (const char *at = plain, *next = NULL; *at; at = next) {
		next = shorten_skip(at);
		if (text_after(at, "::<>"))
			next = at + strlen("::<>");
		else if (text_after(at, " const") || text_after(at, " [clone "))
			next = shorten_skip(next);
		else if (is_clone_suffix(at))
			break;
		else if (!text_after(at, "<>") && !text_after(at, "()") && !text_after(at, "[abi:"))
			out = (char *)memmove(out, at, (size_t)(next - at)) + (next - at);
	}
	*out = '\0';
	return plain;
}

static bool matches_cut(const char *name, const char *typed)
{
	const char *gap = strstr(typed, ELLIPSIS);

	if (!gap || text_equal(typed, ELLIPSIS))
		return false;

	scoped(freep) char *shortest = shorten_details(name, 0);
	scoped(freep) char *head = xstrndup(typed, (size_t)(gap - typed));

	return (strstr(shortest, head) || strstr(name, head)) &&
	       text_ends_with(shortest, gap + strlen(ELLIPSIS));
}

enum shorten_match shorten_match(const char *name, const char *typed)
{
	if (text_equal(name, typed))
		return MATCH_EXACT;

	scoped(freep) char *shown = shorten_details(name, strlen(typed));
	scoped(freep) char *plain = shorten_plain(name);
	scoped(freep) char *wanted = shorten_plain(typed);
	const char *rest = text_after(name, typed);

	if (text_equal(shown, typed) || (rest && *rest == '(' && *typed))
		return MATCH_SHORT;
	if (text_equal(plain, wanted))
		return MATCH_PLAIN;
	if (*wanted && text_ends_with(plain, wanted) &&
	    strchr(":.", plain[strlen(plain) - strlen(wanted) - 1]))
		return MATCH_PART;
	return matches_cut(name, typed) ? MATCH_PART : MATCH_NONE;
}
