/* What libdw's call frame information says at one address, in a form that is quick to reuse. */
#pragma once

#include "arch/unwind.h"
#include "symbol/module.h"

/* A thread's registers in one frame, and a copy of its stack. */
struct cfi_state {
	const struct unwind_arch *arch;
	uint64_t regs[UNWIND_MAX_REGS];
	uint64_t known; /* a bit for each slot */
	uint64_t stack_start;
	const unsigned char *stack;
	size_t stack_size;
};

struct cfi_expression {
	Dwarf_Op *ops;
	size_t count;
};

struct cfi_save {
	uint8_t slot;
	struct cfi_expression place;
};

struct cfi_rule {
	bool signal;    /* the caller was interrupted, so its address is exact */
	bool outermost; /* there is no caller */
	struct cfi_expression cfa;
	/* Where the return address is. With no operations, it is still in the link register. */
	struct cfi_expression caller;
	struct {
		VEC(struct cfi_save);
	} saves;
};

/* NULL if the open module has no information for the address. */
struct cfi_rule *cfi_rule_new(struct module *module, const struct unwind_arch *arch,
			      uint64_t address);
void cfi_rule_free(struct cfi_rule *rule);

/* Turns the state into the caller's. False if that needs something which was not copied. */
bool cfi_step(const struct cfi_rule *rule, struct cfi_state *state);

/* The same for code with no rule, by the architecture's chain of frame records. */
bool cfi_step_by_chain(struct cfi_state *state);

/* The value that a location expression leads to. */
bool cfi_evaluate(struct cfi_expression expression, const struct cfi_state *state, uint64_t cfa,
		  uint64_t *result, bool *is_address);

/* Reads a word from the copy of the stack. */
bool cfi_read(const struct cfi_state *state, uint64_t address, uint64_t *value);
