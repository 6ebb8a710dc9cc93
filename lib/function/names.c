#include "function/names_state.h"

#include "agent/function_protocol.h"
#include "base/text.h"

struct error *function_names_new(const struct strings *lists, struct function_names **made)
{
	struct function_names *names = *made = xcalloc(1, sizeof(*names));

	vec_each(list, lists)
		TRY(name_patterns_parse(&names->patterns, *list));
	names->searches = xcalloc(names->patterns.len, sizeof(*names->searches));
	vec_each(pattern, &names->patterns) {
		struct name_search *search = &names->searches[pattern - names->patterns.at];

		search->least = FIT_UNUSED;
		for (size_t i = 0; pattern->module && i < names->patterns.len; i++) {
			const struct name_pattern *other = &names->patterns.at[i];

			search->keeps_module |= text_equal(other->name, pattern->name) &&
						!text_equal(other->module ?: "", pattern->module);
		}
	}
	return NULL;
}

void function_names_free(struct function_names *names)
{
	if (!names)
		return;
	for (size_t i = 0; names->searches && i < names->patterns.len; i++) {
		free(names->searches[i].rival);
		indexes_free(&names->searches[i].functions);
	}
	vec_each(function, &names->functions) {
		free(function->full);
		free(function->local);
	}
	vec_each(module, &names->modules)
		module_free(*module);
	vec_each(place, &names->places)
		free(place->refusal);
	name_patterns_free(&names->patterns);
	free(names->searches);
	vec_free(&names->functions);
	strings_free(&names->regions);
	intern_free(&names->identities);
	intern_free(&names->region_names);
	vec_free(&names->modules);
	intern_free(&names->module_paths);
	vec_free(&names->places);
	intern_free(&names->place_keys);
	intern_free(&names->members);
	intern_free(&names->notes);
	free(names);
}

struct module *names_copy_module(const struct module *module)
{
	struct module *copy = module_new(module->path, module->build_id, module->stamp);

	copy->user = module->user;
	if (module->identity)
		module_add_identity(copy, module->identity);
	return copy;
}

uint32_t names_add_module(struct function_names *names, const struct module *module)
{
	const uint32_t number = intern_add_text(&names->module_paths, module->path);

	if (number == names->modules.len)
		vec_push(&names->modules, names_copy_module(module));
	return number;
}

static char *region_name_of(struct function_names *names, const struct module *module,
			    const struct name_candidate *candidate)
{
	const struct name_pattern *pattern = &names->patterns.at[candidate->pattern];
	struct name_search *search = &names->searches[candidate->pattern];
	const size_t skipped =
		pattern->module && !search->keeps_module ? strlen(pattern->module) + 1 : 0;
	const bool is_as_typed = !pattern->is_glob && !search->has_several && !search->has_region &&
				 !candidate->is_aside;
	const char *wanted = is_as_typed ? pattern->typed + skipped : candidate->identity;
	scoped(freep) char *valid = text_utf8(wanted);
	/* JSON would show all invalid bytes alike, and so could give two functions one name. */
	char *name = text_equal(valid, wanted) ? take(valid) : text_safe(wanted);

	search->has_region |= is_as_typed;
	while (intern_find(&names->region_names, name, strlen(name)) != INTERN_NONE) {
		scoped(freep) char *taken = name;

		name = xasprintf("%s:%s", basename(module->path), taken);
	}
	return name;
}

/* Adds it if it is new. INTERN_NONE if there is no room. */
static uint32_t find_function(struct function_names *names, const struct module *module,
			      const struct name_candidate *candidate)
{
	const struct name_spelling *spelling = &candidate->spelling;
	const uint32_t known =
		intern_find(&names->identities, candidate->identity, strlen(candidate->identity));

	if (known != INTERN_NONE)
		return known;
	if (names->functions.len == FUNCTIONS_MAX) {
		names->overflowed = true;
		return INTERN_NONE;
	}

	const bool is_local = candidate->symbol.is_local || !text_after(spelling->stem, "_Z");

	vec_push(&names->functions,
		 {xstrdup(spelling->full),
		  .local = is_local ? xstrdup(name_own(spelling->plain)) : NULL});
	intern_add_text(&names->region_names,
			*vec_push(&names->regions, region_name_of(names, module, candidate)));
	return intern_add_text(&names->identities, candidate->identity);
}

/* Adds it if it is not there. */
static struct function_place *find_place(struct function_names *names, uint32_t function,
					 const struct module *module, uint64_t address)
{
	const uint32_t key[] = {function, names_add_module(names, module)};
	const uint32_t number = intern_add(&names->place_keys, key, sizeof(key));

	if (number == names->places.len)
		vec_push(&names->places, {key[0], key[1], .address = address});
	return &names->places.at[number];
}

char *names_sharing(const struct function_names *names, const char *name, uint32_t function)
{
	return xasprintf("the row of '%s' also has the calls of '%s', since they are the same code",
			 names->regions.at[function], name);
}

static void note_sharing(struct function_names *names, const char *name, uint32_t function)
{
	scoped(freep) char *note = names_sharing(names, name, function);

	intern_add_text(&names->notes, note);
}

/* `first` is the one at its address that has named the function. */
static void add_member(struct function_names *names, const struct name_candidate *candidate,
		       const struct name_candidate *first, uint32_t number, bool in_runtime)
{
	const struct name_pattern *pattern = &names->patterns.at[candidate->pattern];
	struct named_function *function = &names->functions.at[number];
	const size_t key[] = {candidate->pattern, number}, before = names->members.keys.len;

	if (intern_add(&names->members, key, sizeof(key)) == before)
		vec_push(&names->searches[candidate->pattern].functions, number);
	function->is_typed |= !pattern->is_glob;
	/* The C++ library has many overloads that a program never uses. */
	function->keeps_row |= !pattern->is_glob && !candidate->is_aside &&
			       !(in_runtime && names->searches[candidate->pattern].has_several);
	function->is_indirect |= candidate->symbol.is_indirect;
	function->has_part |= candidate->has_part;
	function->only_part |= candidate->is_part;
	if (!pattern->is_glob && !text_equal(candidate->identity, first->identity))
		note_sharing(names, candidate->identity, number);
}

/* A linker may fold functions with the same code. An alias such as __f for f is no news. */
static void note_folded(struct function_names *names, const struct code_symbols *symbols,
			const struct function_symbols *found)
{
	vec_each(symbol, symbols) {
		const size_t after = count_up_to(found->at, found->len, address, symbol->address);
		const struct function_symbol *counted = after ? &found->at[after - 1] : NULL;

		if (!counted || counted->address != symbol->address || symbol->is_label ||
		    counted->is_indirect != symbol->is_indirect ||
		    !names->functions.at[counted->function].is_typed)
			continue;

		scoped(name_spelling_free) struct name_spelling other =
			name_spelling_of(symbol->name);
		const char *name = names->functions.at[counted->function].full;

		if (!strstr(name, other.full) && !strstr(other.full, name))
			note_sharing(names, other.full, counted->function);
	}
}

/* A profile shows a stripped function as FILE+0xOFFSET, so that is a name too. */
struct code_symbols names_read_symbols(const struct function_names *names, struct module *module)
{
	struct code_symbols symbols = code_symbols_read(module);

	vec_each(pattern, &names->patterns) {
		const char *rest = text_after(pattern->name, basename(module->path));
		char *end = NULL;
		uint64_t address = 0;

		/* The unwind tables must say that a function starts there. */
		if (rest && text_after(rest, "+0x") &&
		    module_address(module, strtoull(rest + 1, &end, 16), &address) && !*end &&
		    module_function(module, address + 1).start == address)
			vec_push(&symbols, {pattern->name, "", .address = address});
	}
	return symbols;
}

struct function_symbols function_names_match(struct function_names *names, struct module *module)
{
	scoped(code_symbols_free) struct code_symbols symbols = names_read_symbols(names, module);
	scoped(name_candidates_free) struct name_candidates candidates =
		name_candidates_find(names, module, &symbols);
	scoped(freep) const char **firsts = xcalloc(names->patterns.len, sizeof(*firsts));
	struct function_symbols found = {0};
	const struct name_candidate *first = NULL;
	const bool in_runtime = name_is_runtime(module->path);
	uint32_t number = INTERN_NONE;

	names_add_module(names, module);
	name_candidates_choose(names, &candidates);
	name_candidates_compare(names, &candidates, firsts);
	vec_each(one, &candidates) {
		if (!first || !name_candidates_share_code(first, one)) {
			first = one;
			number = find_function(names, module, one);
		}
		if (number == INTERN_NONE)
			continue;
		add_member(names, one, first, number, in_runtime);
		if (one != first)
			continue;
		find_place(names, number, module, one->symbol.address);
		vec_push(&found,
			 {one->symbol.address, number, one->symbol.name,
			  names->patterns.at[one->pattern].is_glob ? SIZE_MAX : one->pattern,
			  one->symbol.is_indirect});
	}
	if (found.len && !in_runtime)
		note_folded(names, &symbols, &found);
	return found;
}

const struct strings *function_names_regions(const struct function_names *names)
{
	return &names->regions;
}

void function_names_refuse(struct function_names *names, uint32_t function,
			   const struct module *module, const char *reason)
{
	struct function_place *place = find_place(names, function, module, 0);

	place->refusal = place->refusal ?: xstrdup(reason);
}

void function_names_share(struct function_names *names, uint32_t function, uint32_t counted)
{
	if (function == counted)
		return;
	names->functions.at[function].is_shared = true;
	note_sharing(names, names->regions.at[function], counted);
}

struct indexes function_names_with_rows(const struct function_names *names)
{
	struct indexes found = {0};

	vec_each(place, &names->places) {
		const struct named_function *function = &names->functions.at[place->function];

		if (function->keeps_row && !function->is_shared && !place->refusal)
			vec_push(&found, place->function);
	}
	return found;
}

void function_names_called(struct function_names *names, uint32_t function)
{
	if (function < names->functions.len)
		names->functions.at[function].is_called = true;
}
