#include "symbol/demangle.h"

#include "base/mem.h"
#include "base/text.h"

#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define FORTRAN_WORD "abcdefghijklmnopqrstuvwxyz_$" DIGITS

/*
 * From libiberty's demangle.h. That header cannot be included: it brings an xmemdup() and a
 * basename() of its own, and distributions keep it in different places.
 */
typedef int demangler(const char *mangled, int options,
		      void (*take_piece)(const char *piece, size_t size, void *arg), void *arg);
demangler cplus_demangle_v3_callback;
__attribute__((weak)) demangler rust_demangle_callback; /* only in later releases */
char *rust_demangle(const char *mangled, int options);
int is_gnu_v3_mangled_ctor(const char *mangled);
int is_gnu_v3_mangled_dtor(const char *mangled);
enum {
	DMGL_PARAMS = 1 << 0,
	DMGL_NO_RECURSE_LIMIT = 1 << 18,
};

enum {
	/* To spare the stack, libiberty refuses C++ symbols over 1 KiB. Templates make longer. */
	LONGEST_SYMBOL = 8192,
	LONGEST_NAME = 1 << 16,
	HASH_DIGITS = 16, /* at the end of one of Rust's older symbols */
};

/* __MODULE_MOD_NAME, where a submodule is MODULE.SUBMODULE. Both names are in lower case. */
static char *from_gfortran(const char *module)
{
	const char *mark = strstr(module, "_MOD_");

	if (!mark || *module < 'a' || *module > 'z' || !mark[strlen("_MOD_")] ||
	    strspn(module, FORTRAN_WORD ".") <= (size_t)(mark - module) ||
	    !strspn(mark + strlen("_MOD_"), FORTRAN_WORD))
		return NULL;
	return xasprintf("%.*s::%s", (int)(mark - module), module, mark + strlen("_MOD_"));
}

/* After _Q, a capital starts each part: module, submodule, host, and procedure or variable. */
static char *from_flang(const char *at)
{
	scoped(freep) char *name = xcalloc(2 * strlen(at) + 1, 1);
	char *end = name;

	while (*at && strchr("MSFPE", *at)) {
		const char tag = *at++;
		const size_t len = strspn(at, FORTRAN_WORD);

		end = mempcpy(len && end > name ? stpcpy(end, "::") : end, at, len);
		at += len;
		if (len && (tag == 'P' || tag == 'E') && (!*at || *at == '.'))
			return xasprintf("%s%s", name, at);
	}
	return NULL;
}

char *demangle_fortran(const char *symbol)
{
	if (text_after(symbol, "__"))
		return from_gfortran(symbol + 2);
	return text_after(symbol, "_Q") ? from_flang(symbol + 2) : NULL;
}

enum structor_body demangle_structor(const char *symbol)
{
	/* In the order of libiberty's gnu_v3_ctor_kinds and gnu_v3_dtor_kinds. */
	static const enum structor_body constructors[8] = {
		[1] = STRUCTOR_COMPLETE, [2] = STRUCTOR_BASE, [4] = STRUCTOR_UNIFIED};
	static const enum structor_body destructors[8] = {STRUCTOR_NONE, STRUCTOR_DELETING,
							  STRUCTOR_COMPLETE, STRUCTOR_BASE,
							  STRUCTOR_UNIFIED};

	if (!text_after(symbol, "_Z") || strlen(symbol) > LONGEST_SYMBOL)
		return STRUCTOR_NONE;
	return constructors[is_gnu_v3_mangled_ctor(symbol) & 7]
		       ?: destructors[is_gnu_v3_mangled_dtor(symbol) & 7];
}

bool demangle_is_cold(const char *name)
{
	const char *cold = strstr(name, ".cold");

	return cold && strchr(".]", cold[strlen(".cold")]);
}

bool demangle_is_rust(const char *symbol)
{
	/* Its older names are C++'s, with a hash as their last part. */
	for (const char *at = text_after(symbol, "_ZN"); at && (at = strstr(at, "17h")); at++) {
		const char *hash = at + strlen("17h");

		if (strspn(hash, DIGITS "abcdef") == HASH_DIGITS && hash[HASH_DIGITS] == 'E')
			return true;
	}
	return text_after(symbol, "_R");
}

/* The length of the text without its last suffix, or `len` if it has none. */
static size_t drop_suffix(const char *text, size_t len, uint32_t *serial)
{
	static const char *const kinds[] = {".lto_priv",   ".llvm", ".__uniq", ".constprop",
					    ".isra",       ".part", ".cold",   ".specialized",
					    ".localalias", ".abi0", ".ifunc"};
	const size_t serials = 3; /* the number after one of the first three tells statics apart */
	size_t end = len;

	while (end && strchr(DIGITS, text[end - 1]))
		end--;
	end = end && end < len && text[end - 1] == '.' ? end - 1 : len;
	for (size_t i = 0; i < ARRAY_LEN(kinds); i++) {
		const size_t size = strlen(kinds[i]);

		if (end <= size || memcmp(text + end - size, kinds[i], size) != 0)
			continue;
		if (i < serials && end < len)
			*serial = (uint32_t)strtoull(text + end + 1, NULL, 10) + 1;
		return end - size;
	}
	/* A bare number, as of a procedure that is inside another. Go's closures have more dots. */
	if (end == len || !end || strcspn(text, ".") != end)
		return len;
	*serial = (uint32_t)strtoull(text + end + 1, NULL, 10) + 1;
	return end;
}

char *demangle_stem(const char *name, uint32_t *serial)
{
	static const char clone[] = " [clone ", hash[] = "::h";
	const size_t hash_size = strlen(hash) + HASH_DIGITS;
	size_t len = strlen(name);

	for (size_t before = SIZE_MAX; len && len < before;) {
		const bool closed = name[len - 1] == ']';

		before = len;
		len = drop_suffix(name, len - closed, serial);
		if (closed)
			len = len > strlen(clone) && text_after(name + len - strlen(clone), clone)
				      ? len - strlen(clone)
				      : before;
	}
	/* Other profilers leave Rust's hash on. */
	if (len > hash_size && text_after(name + len - hash_size, hash) &&
	    strspn(name + len - hash_size + strlen(hash), DIGITS "abcdef") == HASH_DIGITS)
		len -= hash_size;
	return xstrndup(name, len);
}

char *demangle_go_generic(const char *name)
{
	const char *open = strchr(name, '['), *close = strrchr(name, ']');

	return open && close && open < close
		       ? xasprintf("%.*s[...%s", (int)(open - name), name, close)
		       : NULL;
}

struct demangled {
	jmp_buf too_long;
	size_t len;
	char text[LONGEST_NAME];
};

static void add_piece(const char *piece, size_t size, void *arg)
{
	struct demangled *name = arg;

	if (size > sizeof(name->text) - name->len)
		longjmp(name->too_long, 1);
	memcpy(name->text + name->len, piece, size);
	name->len += size;
}

/*
 * A symbol refers back to its own earlier parts, so each few bytes of it can double the name: 250
 * bytes of nested pairs spell gigabytes. A demangler has no way to be stopped, but those with a
 * callback keep their state on the stack, so a jump out of one is safe.
 */
static char *run_demangler(demangler *run, const char *symbol, int options)
{
	struct demangled name;

	name.len = 0;
	if (setjmp(name.too_long))
		return NULL;
	return run(symbol, options, add_piece, &name) ? xstrndup(name.text, name.len) : NULL;
}

static char *from_rust(const char *symbol)
{
	if (!demangle_is_rust(symbol))
		return NULL;
	/* A libiberty that lacks the callback knows only Rust's older symbols. */
	return rust_demangle_callback ? run_demangler(rust_demangle_callback, symbol, 0)
				      : rust_demangle(symbol, 0);
}

char *demangle(const char *symbol)
{
	scoped(freep) char *bare = xstrndup(symbol, strcspn(symbol, "@") ?: strlen(symbol));
	const int options =
		DMGL_PARAMS | (strlen(bare) > LONGEST_SYMBOL ? 0 : DMGL_NO_RECURSE_LIMIT);

	/* Rust is tried first, since its older names are valid C++ too. */
	char *name = from_rust(bare) ?: run_demangler(cplus_demangle_v3_callback, bare, options);

	return name ?: demangle_fortran(bare) ?: take(bare);
}
