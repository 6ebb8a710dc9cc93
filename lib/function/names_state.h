/* What is known of the names so far. Private to names*.c. */
#pragma once

#include "base/intern.h"
#include "function/names.h"
#include "function/names_pattern.h"

/* What has been found for one pattern. */
struct name_search {
	enum name_fit least; /* a looser fit is passed over */
	bool has_several;    /* it means several functions, so no region takes the name as typed */
	bool has_region;     /* a region has taken the name as typed */
	bool keeps_module;   /* another pattern has the same name in another module */
	bool has_module;     /* a module that it allows has been seen */
	char *rival;         /* a function that was passed over, or NULL */
	struct indexes functions;
	const char *home; /* the first of `modules` to have it before the run, or NULL */
};

struct named_function {
	char *full;  /* as in struct name_spelling */
	char *local; /* its own name if it is static, and so may have no other in DWARF; or NULL */
	bool is_typed;  /* and not only found by a glob */
	bool keeps_row; /* even if it is never called */
	bool is_indirect, is_called;
	bool has_part;  /* its head was inlined, and the rest is a function of its own */
	bool only_part; /* and no whole copy is left */
	bool is_shared; /* its calls are in the row of another that has the same code */
};

/* A function in one module. */
struct function_place {
	uint32_t function, module;
	uint64_t address;
	char *refusal; /* or NULL */
};

struct function_names {
	struct name_patterns patterns;
	struct name_search *searches;
	struct {
		VEC(struct named_function);
	} functions;
	struct strings regions;
	struct intern identities, region_names; /* both by the functions' numbers */
	bool overflowed;
	const char *static_program; /* one of the homes, or NULL */

	/* Closed copies of the modules that were searched, to be opened again for a message. */
	struct {
		VEC(struct module *);
	} modules;
	struct intern module_paths;
	struct {
		VEC(struct function_place);
	} places;
	struct intern place_keys, members, notes;
};

/* A symbol that fits a pattern. */
struct name_candidate {
	struct code_symbol symbol;
	struct name_spelling spelling;
	size_t pattern;
	enum name_fit fit;
	char *identity; /* the same for the copies of a function, and unlike its namesakes' */
	bool is_part, has_part;
	/* It is counted beside the function that has the name, as ~T()@deleting is. */
	bool is_aside;
};

struct name_candidates {
	VEC(struct name_candidate);
};

/* A closed module for the same file. The caller frees it. */
struct module *names_copy_module(const struct module *module);
/* Gives the module's number among those searched. */
uint32_t names_add_module(struct function_names *names, const struct module *module);
/* The module's symbols, and its stripped functions that are named by their place. */
struct code_symbols names_read_symbols(const struct function_names *names, struct module *module);
struct name_candidates name_candidates_find(struct function_names *names, struct module *module,
					    const struct code_symbols *symbols);
/* An IFUNC has the address of its resolver, which is another function. */
static inline bool name_candidates_share_code(const struct name_candidate *a,
					      const struct name_candidate *b)
{
	return a->symbol.address == b->symbol.address &&
	       a->symbol.is_indirect == b->symbol.is_indirect;
}

/* Keeps each pattern's closest fits, and sorts them by address, the best name of each first. */
void name_candidates_choose(struct function_names *names, struct name_candidates *candidates);
/* Notes the patterns that mean several functions. `firsts` gets each one's first identity. */
void name_candidates_compare(struct function_names *names, const struct name_candidates *candidates,
			     const char **firsts);
void name_candidates_free(struct name_candidates *candidates);

/* Says that the name's calls are in that function's row. The caller frees it. */
char *names_sharing(const struct function_names *names, const char *name, uint32_t function);
struct error *names_too_many(void);
/* For a pattern that has found nothing. */
struct error *names_not_found(const struct function_names *names, size_t index);
/* "did you mean ...?" to free, or NULL. */
char *names_nearest(const struct function_names *names, size_t index, bool with_runtime);
