/*
 * What libdw's call frame information says at one address, as a few bytes of plain data. A rule
 * says how to get the caller's registers from a function's own: "the frame starts at rsp + 48, and
 * the return address lies 8 bytes below that". Whole programs have only some hundreds of rules.
 */
#pragma once

#include "arch/unwind.h"
#include "base/intern.h"
#include "symbol/module.h"

/* A thread's registers in one frame, and a copy of its stack. */
struct cfi_state {
	const struct unwind_arch *arch;
	uint64_t regs[UNWIND_MAX_REGS];
	uint64_t known; /* a bit for each slot */
	uint64_t stack_start;
	const unsigned char *stack;
	size_t stack_size;
	bool ran_out; /* the latest read to fail was of a word above the copy */
};

struct cfi_expression {
	const Dwarf_Op *ops;
	size_t count;
};

enum cfi_kind {
	CFI_UNCHANGED,
	CFI_SAVED,      /* in memory, at `offset` from the CFA */
	CFI_REGISTER,   /* the register in slot `base`, plus `offset` */
	CFI_EXPRESSION, /* `base` operations, which start `offset` bytes into the rule */
};

/* Where one value is. */
struct cfi_place {
	uint8_t kind, base;
	uint8_t slot; /* of the register that is saved there */
	int32_t offset;
};

struct cfi_rule {
	struct cfi_place cfa;    /* the canonical frame address: the caller's stack pointer */
	struct cfi_place caller; /* the return address; if unchanged, it is in the link register */
	bool signal;             /* the caller was interrupted, so its address is exact */
	bool outermost;          /* there is no caller */
	uint8_t count;
	_Alignas(Dwarf_Op) struct cfi_place saves[];
};

/*
 * Adds the open module's rule for an address to `rules`, and gives its number, or INTERN_NONE if
 * there is no information. The same holds for the addresses up to just before *end. A walk along
 * a chain needs only the CFA and the caller, which take far less time than the other registers.
 */
uint32_t cfi_rule_find(struct intern *rules, struct module *module, const struct unwind_arch *arch,
		       uint64_t address, bool with_saves, uint64_t *end);

/* Turns the state into the caller's. False if that needs something which was not copied. */
bool cfi_step(const struct cfi_rule *rule, struct cfi_state *state);

/* The same for code with no rule, by the architecture's chain of frame records. */
bool cfi_step_by_chain(struct cfi_state *state);

/* The value that a location expression leads to. */
bool cfi_evaluate(struct cfi_expression expression, struct cfi_state *state, uint64_t cfa,
		  uint64_t *result, bool *is_address);

/* Reads a word from the copy of the stack. */
bool cfi_read(struct cfi_state *state, uint64_t address, uint64_t *value);
