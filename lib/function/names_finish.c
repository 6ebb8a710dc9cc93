/* What the user is told of the names. */
#include "function/names_state.h"

#include "agent/function_protocol.h"
#include "base/nearest.h"
#include "base/text.h"
#include "symbol/demangle.h"
#include "symbol/lines.h"

#include <dlfcn.h>

enum {
	MOST_LISTED = 8,   /* of the functions that only a glob names, in one warning */
	MOST_REASONS = 20, /* for which such functions were refused */
};

struct error *names_too_many(void)
{
	return error_hint(
		error_new(ERROR_LIMIT, "--function names more than %d functions", FUNCTIONS_MAX),
		"narrow the glob, or keep it to one module with MODULE:GLOB");
}

/* The caller frees it. NULL if it can no longer be read. */
static struct module *open_again(const struct module *closed)
{
	scoped(module_freep) struct module *module = names_copy_module(closed);

	return module_reopen(module) ? take(module) : NULL;
}

/*
 * Saves demangling most symbols. A typing error spoils few letters of a long name, so a symbol
 * that has none of the name's runs of three letters cannot be the one that was meant.
 */
static bool may_be_near(const char *symbol, const char *own)
{
	const size_t len = strlen(own), size = 3;

	for (size_t at = 0; at + size <= len; at += size) {
		if (strcasestr(symbol, (char[]){own[at], own[at + 1], own[at + 2], '\0'}))
			return true;
	}
	return len < 2 * size || !text_after(symbol, "_Z") || text_after(own, "operator");
}

static void offer_symbols(struct nearest *nearest, const struct name_pattern *pattern,
			  struct module *module)
{
	scoped(code_symbols_free) struct code_symbols symbols = code_symbols_read(module);
	const char *own = name_own(pattern->plain);
	const bool is_scoped = own != pattern->plain;
	const bool hides_obscure = name_is_runtime(module->path) && !pattern->module;

	vec_each(symbol, &symbols) {
		const bool is_obscure =
			symbol->is_local || (text_after(symbol->name, "_Z") && !is_scoped);

		if (symbol->is_label || (is_obscure && hides_obscure) ||
		    !may_be_near(symbol->name, own))
			continue;

		scoped(name_spelling_free) struct name_spelling spelling =
			name_spelling_of(symbol->name);
		const char *unit = pattern->file ? symbol->unit : "";
		scoped(freep) char *text =
			xasprintf("%s%s%s", pattern->details ? spelling.full : spelling.plain,
				  *unit ? "@" : "", unit);

		/* Nothing is nearer than the right name in another scope. */
		if (text_equal(name_own(spelling.plain), own))
			nearest_offer(nearest, nearest->wanted, text);
		else
			nearest_offer(nearest,
				      is_scoped ? spelling.plain : name_own(spelling.plain), text);
	}
}

char *names_nearest(const struct function_names *names, size_t index, bool with_runtime)
{
	const struct name_pattern *pattern = &names->patterns.at[index];
	struct nearest nearest = {.wanted = pattern->plain};

	for (size_t i = 0; i < names->modules.len && !pattern->is_glob; i++) {
		const struct module *closed = names->modules.at[i];

		if (!name_pattern_has_module(pattern, closed->path) ||
		    (!with_runtime && name_is_runtime(closed->path)))
			continue;

		scoped(module_freep) struct module *module = open_again(closed);

		if (module)
			offer_symbols(&nearest, pattern, module);
	}
	return nearest.best->text ? nearest_finish(&nearest, "") : NULL;
}

/* The runtime's own inlining is nothing that the user can change, and its DWARF is large. */
static struct intern inlined_in(const struct module *closed, const struct addresses *first)
{
	scoped(module_freep) struct module *module =
		name_is_runtime(closed->path) ? NULL : open_again(closed);
	scoped(lines_freep) struct lines *lines = module ? lines_new(module) : NULL;

	return lines ? lines_inlined(lines, first) : (struct intern){0};
}

static bool is_inlined_in(const struct name_pattern *pattern, const struct module *closed)
{
	scoped(intern_free) struct intern inlined = inlined_in(closed, &(struct addresses){0});

	vec_each(name, &inlined.keys) {
		if (!strstr(name->bytes, pattern->needle))
			continue;

		scoped(name_spelling_free) struct name_spelling spelling =
			name_spelling_of(name->bytes);

		if (name_pattern_fit(pattern, &spelling, false, false) >= FIT_PART)
			return true;
	}
	return false;
}

static struct error *no_module(const struct function_names *names,
			       const struct name_pattern *pattern)
{
	struct nearest nearest = {.wanted = pattern->module};

	vec_each(module, &names->modules) {
		const char *file = basename((*module)->path);
		scoped(freep) char *stem = xstrndup(file, strcspn(file, "."));

		nearest_offer(&nearest, stem, file);
		nearest_offer(&nearest, file, file);
	}

	scoped(freep) char *hint =
		nearest_finish(&nearest, "MODULE is the file of the program or of a library");

	return error_hint(error_new(ERROR_NOT_FOUND, "no module named '%s' is loaded, for '%s'",
				    pattern->module, pattern->typed),
			  "%s", hint);
}

struct error *names_not_found(const struct function_names *names, size_t index)
{
	const struct name_pattern *pattern = &names->patterns.at[index];

	if (pattern->module && !names->searches[index].has_module)
		return no_module(names, pattern);
	vec_each(module, &names->modules) {
		if (!pattern->file && name_pattern_has_module(pattern, (*module)->path) &&
		    is_inlined_in(pattern, *module))
			return error_hint(
				error_new(
					ERROR_NOT_FOUND,
					"'%s' was inlined wherever %s calls it, so it has no code "
					"of its own to count",
					pattern->typed, basename((*module)->path)),
				"count a function that calls it, or build it with "
				"__attribute__((noinline))");
	}

	if (!pattern->is_glob && strstr(pattern->name, "+0x"))
		return error_hint(error_new(ERROR_NOT_FOUND,
					    "no function is known to start at '%s'",
					    pattern->typed),
				  "an offset must be where the file's unwind tables "
				  "start a function: count a caller, or "
				  "install the file's debug package");

	scoped(freep) char *nearest = names_nearest(names, index, true);

	return error_hint(
		error_new(ERROR_NOT_FOUND, "no function %s '%s'",
			  pattern->is_glob ? "matches" : "is named", pattern->typed),
		"%s",
		nearest
			?: "a function needs a symbol: check that it was not inlined, and "
			   "for a stripped file install its debug package");
}

/* "'a', 'b' and 3 more", with all that were typed. The caller frees it. */
static char *list_functions(const struct function_names *names, const struct indexes *functions)
{
	scoped(strings_free) struct strings shown = {0};

	for (int typed = 1; typed >= 0; typed--) {
		vec_each(number, functions) {
			if (names->functions.at[*number].is_typed == typed &&
			    (typed || shown.len < MOST_LISTED))
				strings_add(&shown, "'%s'", names->regions.at[*number]);
		}
	}

	scoped(freep) char *list = strings_join(&shown, ", ");

	return shown.len < functions->len
		       ? xasprintf("%s and %zu more", list, functions->len - shown.len)
		       : take(list);
}

static void warn_of(const struct function_names *names, const struct indexes *functions,
		    const char *what, struct strings *warnings)
{
	scoped(freep) char *list = list_functions(names, functions);

	if (functions->len)
		strings_add(warnings, "%s: %s", list, what);
}

/* One warning for each module and reason. */
static void warn_of_refusals(const struct function_names *names, struct strings *warnings)
{
	scoped(intern_free) struct intern reasons = {0};
	scoped(freep) struct indexes *lists = xcalloc(names->places.len, sizeof(*lists));
	size_t untold = 0;

	vec_each(place, &names->places) {
		if (!place->refusal)
			continue;

		scoped(freep) char *reason =
			xasprintf("refused in %s, and not counted there: %s",
				  basename(names->modules.at[place->module]->path), place->refusal);

		vec_push(&lists[intern_add_text(&reasons, reason)], place->function);
	}
	for (size_t i = 0; i < reasons.keys.len; i++) {
		bool is_told = i < MOST_REASONS;

		vec_each(number, &lists[i])
			is_told |= names->functions.at[*number].is_typed;
		if (is_told)
			warn_of(names, &lists[i], reasons.keys.at[i].bytes, warnings);
		else
			untold += lists[i].len;
		indexes_free(&lists[i]);
	}
	if (untold)
		strings_add(warnings,
			    "%zu more were refused; name a function to see if it is, and why",
			    untold);
}

static bool has_text(const struct intern *texts, const char *text)
{
	return text && intern_find(texts, text, strlen(text)) != INTERN_NONE;
}

static void find_inlined(const struct function_names *names, uint32_t module, bool *is_inlined)
{
	struct addresses addresses = {0};

	vec_each(place, &names->places) {
		if (place->module == module && !place->refusal)
			vec_push(&addresses, place->address);
	}
	if (!addresses.len)
		return;

	scoped(intern_free) struct intern symbols =
		inlined_in(names->modules.at[module], &addresses);
	scoped(intern_free) struct intern inlined = {0};

	vec_free(&addresses);
	/* The symbols of a constructor differ, but not its name. */
	vec_each(symbol, &symbols.keys) {
		scoped(freep) char *name = demangle(symbol->bytes);

		intern_add_text(&inlined, name);
	}
	vec_each(place, &names->places) {
		const struct named_function *function = &names->functions.at[place->function];

		is_inlined[place->function] |=
			place->module == module && !place->refusal &&
			(has_text(&inlined, function->full) || has_text(&inlined, function->local));
	}
}

static void warn_of_counted(const struct function_names *names, const bool *is_countable,
			    struct strings *warnings)
{
	scoped(freep) bool *is_inlined = xcalloc(names->functions.len, sizeof(*is_inlined));
	scoped(indexes_free) struct indexes inlined = {0}, parts = {0}, idle = {0};

	for (uint32_t i = 0; i < names->modules.len; i++)
		find_inlined(names, i, is_inlined);
	for (size_t i = 0; i < names->functions.len; i++) {
		const struct named_function *function = &names->functions.at[i];

		if (!is_countable[i])
			continue;
		if (function->only_part)
			vec_push(&parts, i);
		else if (function->has_part || is_inlined[i])
			vec_push(&inlined, i);
		if (!function->is_called && !function->is_shared)
			vec_push(&idle, i);
	}
	warn_of(names, &inlined, "the compiler also inlined it, and those copies are not counted",
		warnings);
	warn_of(names, &parts,
		"the compiler inlined its start, so only the calls that get past that are counted",
		warnings);
	warn_of(names, &idle, "found, but not called while counting: 0 calls", warnings);
}

/*
 * Two IFUNCs may choose one function, as memcpy and memmove do. Only running them tells, and if the
 * library is also our own then that has been done.
 */
static void warn_of_twins(const struct function_names *names, const struct function_place *place,
			  struct strings *warnings)
{
	const struct module *closed = names->modules.at[place->module];
	const char *name = names->functions.at[place->function].full;
	void *library = dlopen(closed->path, RTLD_LAZY | RTLD_NOLOAD);
	const void *code = library ? dlsym(library, name) : NULL;
	scoped(module_freep) struct module *module = code ? open_again(closed) : NULL;
	scoped(code_symbols_free) struct code_symbols symbols =
		module ? code_symbols_read(module) : (struct code_symbols){0};

	vec_each(symbol, &symbols) {
		scoped(freep) char *other = xstrndup(symbol->name, strcspn(symbol->name, "@"));

		if (symbol->is_indirect && *other != '_' && symbol->address != place->address &&
		    !text_equal(other, name) && dlsym(library, other) == code)
			vec_push(warnings, names_sharing(names, other, place->function));
	}
	if (library)
		dlclose(library);
}

static struct error *check_search(const struct function_names *names, size_t index,
				  const bool *is_countable)
{
	const struct indexes *functions = &names->searches[index].functions;
	const char *home = names->searches[index].home;

	if (!functions->len && home)
		return error_hint(error_new(ERROR_NOT_FOUND,
					    "'%s' is in %s, which was not seen to run",
					    names->patterns.at[index].typed, home),
				  "check that the command runs it; a static program needs "
				  "--function-by probe");
	if (!functions->len)
		return names_not_found(names, index);
	vec_each(number, functions) {
		if (is_countable[*number] || names->functions.at[*number].is_called)
			return NULL;
	}

	const struct function_place *place = names->places.at;

	while (place->function != functions->at[0])
		place++;
	return error_hint(error_new(ERROR_UNSUPPORTED, "'%s' is refused: %s",
				    names->patterns.at[index].typed, place->refusal),
			  "count a function that calls it; pmutool-functions(7) says more");
}

struct error *function_names_finish(const struct function_names *names, struct strings *warnings)
{
	scoped(freep) bool *is_countable = xcalloc(names->functions.len, sizeof(*is_countable));

	vec_each(note, &names->notes.keys)
		strings_add(warnings, "%s", (const char *)note->bytes);
	vec_each(place, &names->places) {
		const struct named_function *function = &names->functions.at[place->function];

		is_countable[place->function] |= !place->refusal;
		if (function->is_indirect && function->is_typed && function->is_called)
			warn_of_twins(names, place, warnings);
	}
	for (size_t i = 0; i < names->patterns.len; i++) {
		if (names->searches[i].rival)
			strings_add(warnings,
				    "'%s' also fits %s, which is not counted; give that name to "
				    "count it",
				    names->patterns.at[i].typed, names->searches[i].rival);
	}
	warn_of_refusals(names, warnings);
	warn_of_counted(names, is_countable, warnings);
	if (names->overflowed)
		return names_too_many();
	for (size_t i = 0; i < names->patterns.len; i++)
		TRY(check_search(names, i, is_countable));
	return NULL;
}
