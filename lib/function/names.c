#include "function/names.h"

#include "agent/function_protocol.h"
#include "base/intern.h"
#include "base/text.h"
#include "symbol/demangle.h"
#include "symbol/guard.h"
#include "symbol/stub.h"

#include <fnmatch.h>

struct function_names {
	struct strings wanted, regions, refusals;
	struct intern numbers;
	bool *found;
};

struct error *function_names_new(const struct strings *lists, struct function_names **names)
{
	*names = xcalloc(1, sizeof(**names));
	vec_each(list, lists)
		strings_split(&(*names)->wanted, *list, ",");
	(*names)->found = xcalloc((*names)->wanted.len, sizeof(bool));
	return NULL;
}

void function_names_free(struct function_names *names)
{
	if (!names)
		return;
	strings_free(&names->wanted);
	strings_free(&names->regions);
	strings_free(&names->refusals);
	intern_free(&names->numbers);
	free(names->found);
	free(names);
}

static bool is_wanted(struct function_names *names, const struct module *module, const char *name)
{
	bool wanted = false;

	vec_each(typed, &names->wanted) {
		const char *colon = strchr(*typed, ':');

		if ((colon && strncmp(basename(module->path), *typed, (size_t)(colon - *typed))) ||
		    fnmatch(colon ? colon + 1 : *typed, name, 0))
			continue;
		wanted = names->found[typed - names->wanted.at] = true;
	}
	return wanted;
}

static int by_address(const void *left, const void *right)
{
	const struct function_symbol *a = left, *b = right;

	return COMPARE(a->address, b->address) ?: COMPARE(a->function, b->function);
}

struct function_symbols function_names_match(struct function_names *names, struct module *module)
{
	GUARD_LIBDW(module);
	const int count = dwfl_module_getsymtab(module->handle);
	struct function_symbols found = {0};
	size_t kept = 0;

	for (int i = 0; i < count; i++) {
		GElf_Sym symbol;
		GElf_Addr start = 0;
		const char *name = dwfl_module_getsym_info(module->handle, i, &symbol, &start, NULL,
							   NULL, NULL);

		if (!module_is_code(&symbol, name) || GELF_ST_TYPE(symbol.st_info) == STT_NOTYPE ||
		    stub_is_symbol(name) || strstr(name, ".cold") || strstr(name, ".part."))
			continue;

		scoped(freep) char *bare = xstrndup(name, strcspn(name, "@"));
		scoped(freep) char *stem = demangle_stem(bare, &(uint32_t){0});

		if (!is_wanted(names, module, stem))
			continue;

		const uint32_t number = intern_add_text(&names->numbers, stem);

		if (number >= FUNCTIONS_MAX)
			continue;
		if (number == names->regions.len)
			vec_push(&names->regions, take(stem));
		vec_push(&found,
			 {start, number, name, GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC});
	}
	vec_sort(&found, by_address);
	vec_each(each, &found) {
		if (!kept || found.at[kept - 1].address != each->address)
			found.at[kept++] = *each;
	}
	found.len = kept;
	return found;
}

const struct strings *function_names_regions(const struct function_names *names)
{
	return &names->regions;
}

void function_names_refuse(struct function_names *names, uint32_t function,
			   const struct module *module, const char *reason)
{
	strings_add(&names->refusals, "'%s' in %s is not counted: %s", names->regions.at[function],
		    basename(module->path), reason);
}

struct error *function_names_finish(const struct function_names *names, struct strings *warnings)
{
	vec_each(refusal, &names->refusals)
		strings_add(warnings, "%s", *refusal);
	vec_each(typed, &names->wanted) {
		if (!names->found[typed - names->wanted.at])
			return error_new(ERROR_NOT_FOUND, "no function is named '%s'", *typed);
	}
	return NULL;
}
