#include "symbol/namesake.h"

#include "base/text.h"
#include "symbol/guard.h"

struct namesake {
	uint32_t name;
	uint64_t start;
	const char *unit;
};

struct namesake_list {
	VEC(struct namesake);
};

static int compare_namesakes(const void *left, const void *right)
{
	const struct namesake *a = left;
	const struct namesake *b = right;

	return COMPARE(a->name, b->name)
		       ?: COMPARE(!a->unit, !b->unit)
		       ?: strcmp(a->unit ?: "", b->unit ?: "") ?: COMPARE(a->start, b->start);
}

/* A file's symbol comes before the local symbols that are from it. */
static void list_named(struct module *module, const struct intern *names,
		       struct namesake_list *list)
{
	const int count = module_count_symbols(module);
	const char *unit = "";

	for (int i = 0; i < count; i++) {
		GElf_Sym symbol;
		const char *name = module_symbol(module, i, &symbol);

		if (name && GELF_ST_TYPE(symbol.st_info) == STT_FILE)
			unit = name;
		if (!name || !module_is_code(&symbol, name))
			continue;

		const uint32_t number = intern_find(names, name, strlen(name));

		if (number != INTERN_NONE)
			vec_push(list, {number, symbol.st_value,
					GELF_ST_BIND(symbol.st_info) == STB_LOCAL ? unit : NULL});
	}
	vec_sort(list, compare_namesakes);
}

static bool share_unit(const struct namesake *a, const struct namesake *b)
{
	return a->name == b->name && a->unit && b->unit && text_equal(a->unit, b->unit);
}

static void place_all(const struct namesake_list *list, const struct indexes *name_of,
		      struct namesakes *namesakes)
{
	uint32_t ordinal = 0;

	vec_each(one, list) {
		const struct namesake *before = one > list->at ? one - 1 : NULL;
		const struct namesake *after = one + 1 < list->at + list->len ? one + 1 : NULL;
		const uint32_t index =
			intern_find(&namesakes->starts, &one->start, sizeof(one->start));

		ordinal = before && share_unit(before, one) ? ordinal + 1
							    : after && share_unit(one, after);
		if (index < name_of->len && name_of->at[index] == one->name)
			namesakes->places[index] =
				(struct symbol_place){one->unit,
						      (before && before->name == one->name) ||
							      (after && after->name == one->name),
						      ordinal};
	}
}

struct namesakes namesakes_find(struct module *module)
{
	GUARD_LIBDW(module);
	scoped(intern_free) struct intern names = {0};
	scoped(indexes_free) struct indexes name_of = {0};
	struct namesake_list list = {0};
	struct namesakes namesakes = {0};

	/* Of the symbols at one address, the last is the one that is shown. */
	vec_each(range, &module->symbols) {
		const bool is_last = range + 1 == module->symbols.at + module->symbols.len ||
				     range[1].start != range->start;
		GElf_Sym symbol;
		const char *name = is_last ? module_symbol_of(module, range, &symbol) : NULL;

		if (!name || GELF_ST_BIND(symbol.st_info) != STB_LOCAL)
			continue;
		intern_add(&namesakes.starts, &range->start, sizeof(range->start));
		namesakes.any |=
			symbol.st_size && intern_find(&names, name, strlen(name)) != INTERN_NONE;
		vec_push(&name_of, intern_add_text(&names, name));
	}
	namesakes.places = xcalloc(name_of.len + 1, sizeof(*namesakes.places));
	if (name_of.len)
		list_named(module, &names, &list);
	place_all(&list, &name_of, &namesakes);
	vec_free(&list);
	return namesakes;
}

const struct namesakes *namesakes_keep(struct module *module)
{
	if (module->namesakes)
		return module->namesakes;
	module_expect(module, NULL);

	const struct namesakes found = namesakes_find(module);

	return module->namesakes = xmemdup(&found, sizeof(found));
}

void namesakes_free(struct namesakes *namesakes)
{
	intern_free(&namesakes->starts);
	free(namesakes->places);
}

struct symbol_place namesakes_place(const struct namesakes *namesakes, uint64_t start)
{
	const uint32_t index = intern_find(&namesakes->starts, &start, sizeof(start));

	return index == INTERN_NONE ? (struct symbol_place){0} : namesakes->places[index];
}
