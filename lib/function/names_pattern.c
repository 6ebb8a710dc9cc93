#include "function/names_pattern.h"

#include "base/text.h"
#include "symbol/demangle.h"
#include "symbol/guard.h"
#include "symbol/shorten.h"
#include "symbol/stub.h"

#include <ctype.h>
#include <fnmatch.h>

#define WORD "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

/* A mangled symbol does not spell these out. */
#define ABBREVIATED \
	"std allocator basic_string basic_istream basic_ostream basic_iostream operator new " \
	"delete anonymous namespace lambda closure"

/* Like shorten_skip(), but the sign of operator* or of operator, belongs to its word. */
static const char *skip(const char *at)
{
	const char *next = shorten_skip(at);
	const bool is_operator =
		(size_t)(next - at) == strlen("operator") && text_after(at, "operator");

	return next + (is_operator && (*next == '*' || (*next == ',' && next[1] == '(')));
}

/* The first that is outside all brackets, or else the text's end. */
static const char *find_outside(const char *at, char wanted)
{
	while (*at && *at != wanted)
		at = skip(at);
	return at;
}

const char *name_patterns_last(const char *list)
{
	for (const char *comma = NULL; *(comma = find_outside(list, ','));)
		list = comma + 1;
	return list;
}

const char *name_pattern_colon(const char *typed)
{
	const char *colon = find_outside(typed, ':');

	return *colon && colon[1] != ':' ? colon : NULL;
}

static bool is_wildcard(const char *at)
{
	return *at == '*' || *at == '?' ||
	       (*at == '[' && at[1] != ']' && !text_after(at, "[abi:") &&
		!text_after(at, "[clone "));
}

/* A star that stands for a whole argument, as in f<*> or f(int, *), and not for a pointer. */
static bool has_any_argument(const char *name)
{
	for (const char *star = name; (star = strchr(star, '*')); star++) {
		const char *at = star - (star > name && star[-1] == ' ');

		if (at - name > 1 && strchr("<(,", at[-1]) && at[-2] != ' ' && star[1] &&
		    strchr(">),", star[1]))
			return true;
	}
	return false;
}

/* All but its wildcards stand for themselves, such as the brackets of operator[]. */
static char *glob_of(const char *name)
{
	char *glob = xcalloc(strlen(name) + 1, 2), *end = glob;

	for (const char *at = name, *next = NULL; *at; at = next) {
		const bool is_literal = !is_wildcard(at) && *at != '(' && *at != '<';

		for (next = skip(at); at < next; *end++ = *at++) {
			if (is_literal && strchr("*?[\\", *at))
				*end++ = '\\';
		}
	}
	return glob;
}

static char *needle_of(const char *name)
{
	char *best = xstrdup("");

	for (const char *at = name; *at && !text_after(at, "operator"); at = skip(at)) {
		scoped(freep) char *word = xstrndup(at, strspn(at, WORD));

		/* What comes before a space is a type, and what follows it a qualifier. */
		if (*at == ' ')
			*best = '\0';
		if (*at == '(')
			break;
		if (strlen(word) > strlen(best) && !strstr(ABBREVIATED, word)) {
			free(best);
			best = take(word);
		}
	}
	return best;
}

static char *without_spaces(const char *text)
{
	char *copy = xstrdup(text), *end = copy;

	for (; *text; text++) {
		if (*text != ' ')
			*end++ = *text;
	}
	*end = '\0';
	return copy;
}

/* Rust's <Type>::method and <Type as Trait>::method are both Type::method. */
static char *plain_of(const char *name)
{
	const char *rest = *name == '<' ? shorten_skip(name) : name;

	if (rest - name < 2 || !text_after(rest, "::"))
		return shorten_plain(name);

	const char *end = name + 1;

	while (end < rest - 1 && !text_after(end, " as "))
		end = shorten_skip(end);

	scoped(freep) char *joined = xasprintf("%.*s%s", (int)(end - name - 1), name + 1, rest);

	return shorten_plain(joined);
}

static void make_globs(struct name_pattern *pattern)
{
	scoped(freep) char *plain = pattern->plain;
	scoped(freep) char *details = pattern->details;
	scoped(freep) char *inner = details ? glob_of(details) : NULL;

	pattern->plain = glob_of(plain);
	pattern->details = inner ? xasprintf("*%s*", inner) : NULL;
}

static struct error *parse(struct name_pattern *pattern)
{
	const char *colon = name_pattern_colon(pattern->typed);
	const char *name = colon ? colon + 1 : pattern->typed;
	const char *file = find_outside(name, '@');

	if (colon == pattern->typed || file == name || (*file && !file[1]))
		return error_hint(
			error_new(ERROR_INPUT, "--function: '%s' lacks a name", pattern->typed),
			"give NAME, MODULE:NAME or NAME@FILE, with commas between them");
	pattern->module = colon ? xstrndup(pattern->typed, (size_t)(colon - pattern->typed)) : NULL;
	pattern->file = *file ? xstrdup(file + strspn(file, "@")) : NULL;
	pattern->name = xstrndup(name, (size_t)(file - name));
	for (const char *at = pattern->name; *at; at = skip(at)) {
		pattern->is_glob |= is_wildcard(at);
		if ((*at == '(' || *at == '<') && at > pattern->name && at[-1] != ':' &&
		    !text_after(at, "<>") && !pattern->details)
			pattern->details = without_spaces(pattern->name);
	}
	pattern->is_glob |= has_any_argument(pattern->name);
	pattern->plain =
		(pattern->is_glob && !pattern->details ? xstrdup : plain_of)(pattern->name);
	if (pattern->is_glob)
		make_globs(pattern);
	pattern->needle = needle_of(pattern->name);
	if (demangle_is_cold(pattern->name))
		return error_hint(error_new(ERROR_INPUT,
					    "'%s' is a part of a function, and is never called",
					    pattern->name),
				  "name the function itself, whose counts take in that part");
	return NULL;
}

struct error *name_patterns_parse(struct name_patterns *patterns, const char *list)
{
	for (const char *end = NULL; !end || *end; list = end + 1) {
		list += strspn(list, " ");
		end = find_outside(list, ',');

		size_t len = (size_t)(end - list);

		while (len && list[len - 1] == ' ')
			len--;
		TRY(parse(vec_push(patterns, {.typed = xstrndup(list, len)})));
	}
	return NULL;
}

void name_patterns_free(struct name_patterns *patterns)
{
	vec_each(pattern, patterns) {
		free(pattern->typed);
		free(pattern->module);
		free(pattern->program);
		free(pattern->file);
		free(pattern->name);
		free(pattern->plain);
		free(pattern->details);
		free(pattern->needle);
	}
	vec_free(patterns);
}

/* "libc" is libc.so.6 and libc-2.31.so, but not libcap.so.2. */
static bool is_version_of(const char *file, const char *name)
{
	const char *rest = text_after(file, name);

	return rest &&
	       (!*rest || *rest == '.' || (*rest == '-' && isdigit((unsigned char)rest[1])));
}

/* The names end with NULL. */
static bool is_library(const char *path, const char *const *names)
{
	for (; *names && strstr(basename(path), ".so"); names++) {
		if (is_version_of(basename(path), *names))
			return true;
	}
	return false;
}

bool name_is_linker(const char *module_path)
{
	static const char *const names[] = {"ld", "ld64", NULL};

	return is_library(module_path, names) || text_after(basename(module_path), "ld-linux");
}

bool name_is_libc(const char *module_path)
{
	static const char *const names[] = {"libc", "libpthread", "libdl", "librt", NULL};

	return is_library(module_path, names) || name_is_linker(module_path);
}

bool name_is_runtime(const char *module_path)
{
	static const char *const names[] = {"libm",      "libmvec",     "libgcc_s",    "libstdc++",
					    "libc++",    "libc++abi",   "libgomp",     "libomp",
					    "libatomic", "libgfortran", "libquadmath", NULL};

	return is_library(module_path, names) || name_is_libc(module_path);
}

bool name_pattern_has_module(const struct name_pattern *pattern, const char *path)
{
	const char *module = pattern->program ?: pattern->module;

	/* The vDSO's functions are reached through libc's of the same names. */
	if (!module)
		return !text_equal(path, MODULE_VDSO);
	if (!strchr(module, '/'))
		return is_version_of(basename(path), module) || !fnmatch(module, basename(path), 0);

	scoped(freep) char *wanted = realpath(module, NULL);
	scoped(freep) char *real = realpath(path, NULL);

	return text_equal(wanted ?: module, real ?: path) || !fnmatch(module, path, 0);
}

/* A symbol table has only the last part of a file's path. */
bool name_pattern_has_file(const struct name_pattern *pattern, const char *path)
{
	const char *file = strchr(path, '/') ? pattern->file : basename(pattern->file);

	for (const char *at = path; at && *at; at = strchr(at, '/'), at = at ? at + 1 : NULL) {
		if (!fnmatch(file, at, 0))
			return true;
	}
	return false;
}

struct code_symbols code_symbols_read(struct module *module)
{
	GUARD_LIBDW(module);
	const int count = module_count_symbols(module);
	struct code_symbols symbols = {0};
	const char *unit = "";

	for (int i = 0; i < count; i++) {
		GElf_Sym symbol;
		const char *name = module_symbol(module, i, &symbol);
		const uint64_t start = symbol.st_value;

		if (!name)
			continue;

		const unsigned int type = GELF_ST_TYPE(symbol.st_info);
		const bool is_local = GELF_ST_BIND(symbol.st_info) == STB_LOCAL;

		if (type == STT_FILE)
			unit = name;
		else if (symbol.st_shndx == SHN_UNDEF && *name)
			vec_push(&symbols.imports, name);
		if (!module_is_code(&symbol, name) || stub_is_symbol(name) ||
		    demangle_is_cold(name) ||
		    (type == STT_NOTYPE &&
		     (is_local || !module_is_in_section_of(module, start, start))))
			continue;
		vec_push(&symbols, {name, is_local ? unit : "", start, is_local,
				    type == STT_GNU_IFUNC, type == STT_NOTYPE});
	}
	return symbols;
}

void code_symbols_free(struct code_symbols *symbols)
{
	vec_free(&symbols->imports);
	vec_free(symbols);
}

struct name_spelling name_spelling_of(const char *symbol)
{
	struct name_spelling spelling = {.bare = xstrndup(symbol, strcspn(symbol, "@"))};

	spelling.stem = demangle_stem(spelling.bare, &(uint32_t){0});
	spelling.full = demangle(spelling.stem);

	/* What still has a suffix is no copy: an OpenMP block's body, or one of target_clones. */
	const bool is_apart =
		strstr(spelling.full, "._omp_fn.") || strstr(spelling.full, " [clone ");

	spelling.plain = (is_apart ? xstrdup : plain_of)(spelling.full);
	return spelling;
}

void name_spelling_free(struct name_spelling *spelling)
{
	free(spelling->bare);
	free(spelling->stem);
	free(spelling->full);
	free(spelling->plain);
}

/* What follows the first scope, or NULL. */
static const char *past_scope(const char *plain)
{
	const char *colon = find_outside(plain, ':');

	return text_after(colon, "::");
}

const char *name_own(const char *plain)
{
	while (past_scope(plain))
		plain = past_scope(plain);
	return plain;
}

/* Thunks and the like are named after the function that they lead to. */
static bool is_special(const char *symbol)
{
	return text_after(symbol, "_ZT") || text_after(symbol, "_ZG");
}

static enum name_fit fit_glob(const struct name_pattern *pattern,
			      const struct name_spelling *spelling)
{
	const bool is_mangled = text_after(pattern->name, "_Z") || text_after(pattern->name, "_R");
	const char *name = is_mangled ? spelling->stem : spelling->plain;
	scoped(freep) char *details = pattern->details ? without_spaces(spelling->full) : NULL;

	if (details && fnmatch(pattern->details, details, 0))
		return FIT_NONE;
	for (const char *at = name; at && !is_special(spelling->stem); at = past_scope(at)) {
		if (!fnmatch(pattern->plain, at, 0))
			return at == name ? FIT_WHOLE : FIT_PART;
	}
	return FIT_NONE;
}

/* The source leaves out an anonymous namespace, and a library's inline one, as in std::__1::. */
static bool is_same_path(const char *plain, const char *typed)
{
	for (const char *next = NULL; (next = past_scope(plain)); plain = next) {
		if (strncmp(plain, typed, (size_t)(next - plain)) == 0)
			typed += next - plain;
		else if (!text_after(plain, "__") && !text_after(plain, "(anonymous namespace)"))
			return false;
	}
	return text_equal(plain, typed);
}

static enum name_fit fit_name(const struct name_pattern *pattern,
			      const struct name_spelling *spelling)
{
	const char *rest = text_after(spelling->stem, pattern->name);
	enum name_fit fit = FIT_NONE;

	if (text_equal(spelling->bare, pattern->name) || (rest && !*rest))
		return FIT_WHOLE;
	if (rest && text_equal(rest, "_"))
		return FIT_PART;
	/* A name such as f.part.0 asks for that copy alone. */
	if (is_special(spelling->stem) || (strchr(pattern->name, '.') && !pattern->details))
		return FIT_NONE;
	for (const char *at = spelling->plain; at && !fit; at = past_scope(at)) {
		if (is_same_path(at, pattern->plain))
			fit = text_equal(spelling->plain, pattern->plain) ? FIT_WHOLE : FIT_PART;
	}
	if (text_equal(spelling->full, pattern->name) &&
	    (pattern->details || *pattern->name == '<'))
		return FIT_SPELT;
	if (!fit || !pattern->details)
		return fit;

	scoped(freep) char *details = without_spaces(spelling->full);

	if (text_ends_with(details, pattern->details))
		return fit == FIT_WHOLE ? FIT_SPELT : FIT_WHOLE;
	return strstr(details, pattern->details) ? fit : FIT_NONE;
}

static bool is_standard(const char *plain)
{
	return text_after(plain, "std::") || text_after(plain, "__gnu_cxx::") ||
	       text_after(plain, "core::") || text_after(plain, "alloc::");
}

enum name_fit name_pattern_fit(const struct name_pattern *pattern,
			       const struct name_spelling *spelling, bool in_runtime, bool is_local)
{
	const enum name_fit fit = (pattern->is_glob ? fit_glob : fit_name)(pattern, spelling);

	in_runtime &= !pattern->module;
	if (!fit)
		return FIT_NONE;
	if ((fit == FIT_PART && (in_runtime || is_standard(spelling->plain))) ||
	    (in_runtime && is_local))
		return FIT_INTERNAL;
	if (pattern->is_glob)
		return FIT_WHOLE;
	return in_runtime && !pattern->is_imported && text_equal(spelling->bare, spelling->full)
		       ? FIT_UNUSED
		       : fit;
}
