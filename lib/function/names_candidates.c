/* Which of a module's symbols the patterns mean, and which of those are one function. */
#include "function/names_state.h"

#include "base/text.h"
#include "symbol/demangle.h"
#include "symbol/lines.h"

#include <ctype.h>
#include <sys/param.h>

enum {
	MOST_FRAMES = 256
};

static void candidate_free(struct name_candidate *candidate)
{
	name_spelling_free(&candidate->spelling);
	free(candidate->identity);
}

void name_candidates_free(struct name_candidates *candidates)
{
	vec_each(candidate, candidates)
		candidate_free(candidate);
	vec_free(candidates);
}

static void drop_unfit(struct name_candidates *candidates)
{
	size_t kept = 0;

	vec_each(candidate, candidates) {
		if (candidate->fit)
			candidates->at[kept++] = *candidate;
		else
			candidate_free(candidate);
	}
	candidates->len = kept;
}

/* Only a symbol that holds the pattern's needle is worth demangling. */
static void add_fits(const struct function_names *names, size_t index, bool in_runtime,
		     const struct code_symbols *symbols, struct name_candidates *candidates)
{
	const struct name_pattern *pattern = &names->patterns.at[index];

	vec_each(symbol, symbols) {
		if (!strstr(symbol->name, pattern->needle) ||
		    (symbol->is_label && pattern->is_glob))
			continue;

		struct name_spelling spelling = name_spelling_of(symbol->name);
		const enum name_fit fit =
			name_pattern_fit(pattern, &spelling, in_runtime, symbol->is_local);

		if (!fit) {
			name_spelling_free(&spelling);
			continue;
		}

		const bool is_named = text_equal(spelling.bare, pattern->name);

		vec_push(candidates, {*symbol, spelling, index, fit,
				      is_named ? demangle(spelling.bare) : xstrdup(spelling.full),
				      .is_part = !is_named && strstr(spelling.bare, ".part.")});
	}
}

static int by_identity(const void *left, const void *right)
{
	const struct name_candidate *a = left, *b = right;

	return strcmp(a->identity, b->identity) ?: COMPARE(a->pattern, b->pattern);
}

/* A module's DWARF, which is loaded only if it is needed. */
struct lazy_lines {
	struct module *module;
	struct lines *lines;
	bool is_sought;
};

static struct source_frame frame_at(struct lazy_lines *lazy, uint64_t address)
{
	struct source_frame frames[MOST_FRAMES];

	if (!lazy->is_sought)
		lazy->lines = lines_new(lazy->module);
	lazy->is_sought = true;

	const size_t count =
		lazy->lines ? lines_find(lazy->lines, address, frames, MOST_FRAMES) : 0;

	return count ? frames[count - 1] : (struct source_frame){0};
}

static bool is_copy(const struct name_candidate *candidate)
{
	return !text_equal(candidate->spelling.bare, candidate->spelling.stem);
}

/* C++ marks a static function with an L before its name. */
static bool may_be_static(const char *symbol)
{
	for (const char *at = symbol; (at = strchr(at, 'L')); at++) {
		if (isdigit((unsigned char)at[1]))
			return true;
	}
	return !text_after(symbol, "_Z") || strstr(symbol, "_GLOBAL__N");
}

/* By its symbol alone: the file that tells it from its namesakes, or "" for a global function. */
static const char *unit_of(const struct name_candidate *one, const struct name_candidate *first,
			   const struct name_candidate *end)
{
	bool has_global = false;

	if (!may_be_static(one->spelling.stem))
		return "";
	/* A global function's copies are local. */
	for (const struct name_candidate *other = first; other < end && is_copy(one); other++) {
		if (!is_copy(other) && text_equal(other->symbol.unit, one->symbol.unit))
			return one->symbol.unit;
		has_global |= !is_copy(other) && !*other->symbol.unit;
	}
	return has_global ? "" : one->symbol.unit;
}

/* The candidates have one name. A header's static function is one, however many files have it. */
static void part_namesakes(struct name_candidate *first, const struct name_candidate *end,
			   struct lazy_lines *lazy)
{
	scoped(strings_free) struct strings homes = {0};
	bool differ = false;

	/* LTO makes one unit of many, and numbers their statics to tell them apart. */
	for (const struct name_candidate *one = first; one < end; one++) {
		uint32_t serial = 0;

		free(demangle_stem(one->spelling.bare, &serial));
		differ |= !text_equal(one->symbol.unit, first->symbol.unit) ||
			  (serial && end - first > 1);
	}
	if (!differ || demangle_is_rust(first->spelling.stem))
		return;
	differ = false;
	for (const struct name_candidate *one = first; one < end; one++) {
		const struct source_frame frame = frame_at(lazy, one->symbol.address);
		/* Where code was folded or renamed, DWARF tells of another function. */
		const bool is_known = frame.function &&
				      strstr(one->spelling.stem, frame.function) &&
				      (frame.is_global || frame.home);

		vec_push(&homes, is_known ? lines_home(&frame) : xstrdup(unit_of(one, first, end)));
		differ |= !text_equal(homes.at[homes.len - 1], homes.at[0]);
	}
	for (size_t i = 0; differ && i < homes.len; i++) {
		const char *file = basename(homes.at[i]);
		scoped(freep) char *name = first[i].identity;

		vec_each(other, &homes) {
			if (text_equal(basename(*other), basename(homes.at[i])) &&
			    !text_equal(*other, homes.at[i]))
				file = homes.at[i];
		}
		first[i].identity = xasprintf("%s%s%s", name, *file ? "@" : "", file);
	}
}

static bool has_tag(const char *name, const char *tag)
{
	const char *at = strrchr(name, '@');

	return at && text_equal(at + 1, tag);
}

/* What follows the @ may also be a symbol's version, or a body of a destructor. */
static bool is_in_file(const struct name_pattern *pattern, const struct name_candidate *candidate,
		       struct lazy_lines *lazy)
{
	const struct code_symbol *symbol = &candidate->symbol;

	if (has_tag(symbol->name, pattern->file) || has_tag(candidate->identity, pattern->file))
		return true;

	const struct source_frame frame = frame_at(lazy, symbol->address);
	scoped(freep) char *path = lines_path(&frame);

	return name_pattern_has_file(pattern, path) ||
	       ((!*path || !strchr(pattern->file, '/')) &&
		name_pattern_has_file(pattern, symbol->unit));
}

/*
 * gcc may split f into a head, which it inlines, and f.part.0. A whole f goes on into that part, so
 * to enter both would count its calls twice. The part is entered only where no whole f is left.
 */
static void settle_parts(struct name_candidate *first, const struct name_candidate *end)
{
	bool has_whole = false, has_part = false;

	for (const struct name_candidate *one = first; one < end; one++) {
		has_whole |= !one->is_part;
		has_part |= one->is_part;
	}
	for (struct name_candidate *one = first; one < end; one++) {
		one->has_part = has_part;
		one->fit = has_whole && one->is_part ? FIT_NONE : one->fit;
	}
}

/*
 * One body of a constructor or destructor may call another, so to count them as one function would
 * count an object twice. Where they are not the same code, each is a function of its own.
 */
static void part_bodies(struct name_candidate *first, const struct name_candidate *end,
			const struct name_pattern *patterns)
{
	static const char *const words[] = {[STRUCTOR_BASE] = "base",
					    [STRUCTOR_UNIFIED] = "unified",
					    [STRUCTOR_DELETING] = "deleting"};
	uint64_t addresses[ARRAY_LEN(words)] = {0};

	for (const struct name_candidate *one = first; one < end; one++) {
		if (!is_copy(one))
			addresses[demangle_structor(one->spelling.stem)] = one->symbol.address;
	}

	const uint64_t usual = addresses[STRUCTOR_COMPLETE] ?: addresses[STRUCTOR_BASE];

	for (struct name_candidate *one = first; one < end; one++) {
		const enum structor_body body = demangle_structor(one->spelling.stem);
		const struct name_pattern *pattern = &patterns[one->pattern];

		if (!words[body] ||
		    (body != STRUCTOR_DELETING && (!usual || addresses[body] == usual)))
			continue;

		scoped(freep) char *name = one->identity;

		one->identity = xasprintf("%s@%s", name, words[body]);
		one->is_aside = !pattern->file && !text_equal(pattern->name, one->spelling.bare);
	}
}

/* The end of those from `first` on that have its identity. */
static struct name_candidate *end_of_group(const struct name_candidates *candidates,
					   struct name_candidate *first)
{
	struct name_candidate *end = first;

	while (end < candidates->at + candidates->len && text_equal(end->identity, first->identity))
		end++;
	return end;
}

static struct name_candidate *first_group(struct name_candidates *candidates)
{
	vec_sort(candidates, by_identity);
	return candidates->at;
}

/* Each run of candidates that have one identity. The body may change their identities. */
#define each_group(first, end, candidates) \
	for (struct name_candidate *first = first_group(candidates), *end = NULL; \
	     first && (end = end_of_group(candidates, first)) > first; first = end)

struct name_candidates name_candidates_find(struct function_names *names, struct module *module,
					    const struct code_symbols *symbols)
{
	const bool in_runtime = name_is_runtime(module->path);
	struct name_candidates found = {0};
	struct lazy_lines lazy = {.module = module};

	for (size_t i = 0; i < names->patterns.len; i++) {
		if (!name_pattern_has_module(&names->patterns.at[i], module->path))
			continue;
		names->searches[i].has_module = true;
		add_fits(names, i, in_runtime, symbols, &found);
	}
	each_group(first, end, &found)
		part_namesakes(first, end, &lazy);
	each_group(first, end, &found)
		part_bodies(first, end, names->patterns.at);
	each_group(first, end, &found)
		settle_parts(first, end);
	vec_each(one, &found) {
		const struct name_pattern *pattern = &names->patterns.at[one->pattern];
		scoped(freep) char *identity = NULL;

		if (pattern->file && !is_in_file(pattern, one, &lazy))
			one->fit = FIT_NONE;
		if (!names->searches[one->pattern].keeps_module)
			continue;
		identity = one->identity;
		one->identity = xasprintf("%s:%s", pattern->module, identity);
	}
	lines_freep(&lazy.lines);
	drop_unfit(&found);
	return found;
}

/* Of a function's aliases, free is shown and not __libc_free or cfree. */
static int by_address(const void *left, const void *right, void *arg)
{
	const struct name_candidate *a = left, *b = right;
	const struct name_pattern *patterns = arg;

	return COMPARE(a->symbol.address, b->symbol.address)
		       ?: COMPARE(a->symbol.is_indirect, b->symbol.is_indirect)
		       ?: COMPARE(patterns[a->pattern].is_glob, patterns[b->pattern].is_glob)
		       ?: COMPARE(a->pattern, b->pattern)
		       ?: COMPARE(a->symbol.is_local, b->symbol.is_local)
		       ?: COMPARE(strspn(a->identity, "_"), strspn(b->identity, "_"))
		       ?: COMPARE(strlen(a->identity), strlen(b->identity))
			       ?: strcmp(a->identity, b->identity);
}

void name_candidates_compare(struct function_names *names, const struct name_candidates *candidates,
			     const char **firsts)
{
	vec_each(one, candidates) {
		const char **first = &firsts[one->pattern];

		if (one->is_aside)
			continue;
		*first = *first ?: one->identity;
		names->searches[one->pattern].has_several |= !text_equal(*first, one->identity);
	}
}

void name_candidates_choose(struct function_names *names, struct name_candidates *candidates)
{
	scoped(freep) enum name_fit *best = xcalloc(names->patterns.len, sizeof(*best));

	vec_each(one, candidates)
		best[one->pattern] = MAX(best[one->pattern], one->fit);
	vec_each(one, candidates) {
		struct name_search *search = &names->searches[one->pattern];

		if (one->fit >= MAX(best[one->pattern], search->least))
			continue;
		if (one->fit >= FIT_PART && !search->rival &&
		    !names->patterns.at[one->pattern].details)
			search->rival = xstrdup(one->spelling.plain);
		one->fit = FIT_NONE;
	}
	drop_unfit(candidates);
	if (candidates->len)
		qsort_r(candidates->at, candidates->len, sizeof(*candidates->at), by_address,
			names->patterns.at);
}
