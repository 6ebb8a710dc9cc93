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
	CFI_POINTED,    /* in memory, at that sum */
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
	bool inferred;           /* from the code or from convention: no table says so */
	bool loose;              /* the caller's stack pointer is at the CFA or anywhere above */
	bool switches;           /* the caller is on another stack, and the places say nothing */
	bool framed;             /* the frame pointer points at a record of this frame */
	uint8_t count;
	int32_t record; /* where that is from the CFA, or 0 if that varies */
	_Alignas(Dwarf_Op) struct cfi_place saves[];
};

/* A rule without expressions, while it is made. Rules are compared as bytes, so zero it first. */
union cfi_draft {
	struct cfi_rule rule;
	char room[sizeof(struct cfi_rule) + UNWIND_MAX_REGS * sizeof(struct cfi_place)];
};

static inline void cfi_set(struct cfi_place *place, enum cfi_kind kind, unsigned int base,
			   int32_t offset)
{
	place->kind = (uint8_t)kind;
	place->base = (uint8_t)base;
	place->offset = offset;
}

/* Adds a place for that slot. */
static inline struct cfi_place *cfi_save(struct cfi_rule *rule, unsigned int slot)
{
	rule->saves[rule->count].slot = (uint8_t)slot;
	return &rule->saves[rule->count++];
}

/* Gives a draft's number in `rules`. */
uint32_t cfi_rule_add(struct intern *rules, const struct unwind_arch *arch, struct cfi_rule *rule);

/*
 * Adds the open module's rule for an address to `rules`, and gives its number, or INTERN_NONE if
 * there is no information. The same holds for the addresses up to just before *end. A walk along
 * a chain needs only the CFA and the caller, which take far less time than the other registers.
 */
uint32_t cfi_rule_find(struct intern *rules, struct module *module, const struct unwind_arch *arch,
		       uint64_t address, bool with_saves, uint64_t *end);

/* The three parts of a step. Two fail if they need a register or a word that is not known. */
bool cfi_find_frame(const struct cfi_rule *rule, struct cfi_state *state, uint64_t *cfa);
bool cfi_find_caller(const struct cfi_rule *rule, struct cfi_state *state, uint64_t cfa,
		     uint64_t *caller);
/* Turns the state into the caller's. */
void cfi_leave(const struct cfi_rule *rule, struct cfi_state *state, uint64_t cfa, uint64_t caller);

static inline bool cfi_knows(const struct cfi_state *state, unsigned int slot)
{
	return state->known >> slot & 1;
}

/* The value that a location expression leads to. */
bool cfi_evaluate(struct cfi_expression expression, struct cfi_state *state, uint64_t cfa,
		  uint64_t *result, bool *is_address);

/* Reads a word from the copy of the stack. */
bool cfi_read(struct cfi_state *state, uint64_t address, uint64_t *value);
