/*
 * Which functions the user means. A name is found as report --source finds it, and may be a glob,
 * or MODULE:NAME. Each function gets a number, and its region's name, when it is first found. The
 * copies that a compiler makes of one function, and its namesakes in other modules, share those.
 */
#pragma once

#include "base/error.h"
#include "symbol/module.h"
#include "target/target.h"

struct function_names;

struct function_symbol {
	uint64_t address;
	uint32_t function;
	const char *symbol; /* it lives as long as the module is open */
	size_t rank;        /* of names that share their code, the lowest has the row */
	bool is_indirect;   /* an IFUNC: the code at the address only chooses the function */
};

struct function_symbols {
	VEC(struct function_symbol); /* in the order of their addresses */
};

/* `lists` are as typed after each --function. */
struct error *function_names_new(const struct strings *lists, struct function_names **made);
void function_names_free(struct function_names *names);

/* The wanted functions of an open module. */
struct function_symbols function_names_match(struct function_names *names, struct module *module);
/* For each function's number, the name of its region. It grows with each match. */
const struct strings *function_names_regions(const struct function_names *names);

/* Says that the function's code in that module is not counted, and why. */
void function_names_refuse(struct function_names *names, uint32_t function,
			   const struct module *module, const char *reason);
/* Says that the function has the code of another, `counted`, which gets the calls of both. */
void function_names_share(struct function_names *names, uint32_t function, uint32_t counted);
void function_names_called(struct function_names *names, uint32_t function);
/* Those that have a row even with no calls, once for each module in which they are counted. */
struct indexes function_names_with_rows(const struct function_names *names);

/*
 * Before the run: an error if some name is in none of the target's modules, and it cannot load or
 * run anything else. If it can, there is only a warning, for what looks mistyped. This also
 * settles how closely each name must fit, so that the order of the modules does not matter.
 */
struct error *function_names_check(struct function_names *names,
				   const struct target_request *target, struct strings *warnings);
/* After that: a static program in which a name was first found, as behind taskset; or NULL. */
const char *function_names_static_program(const struct function_names *names);
/*
 * After the last module. Adds what the user should know: refusals, inlined copies, and names that
 * share their code. The error is for a name that matched nothing, or nothing that was not refused.
 */
struct error *function_names_finish(const struct function_names *names, struct strings *warnings);

/* For completion: the target's functions that start with `typed`, which may have a MODULE:. */
struct strings function_names_starting(const struct target_request *target, const char *typed);
