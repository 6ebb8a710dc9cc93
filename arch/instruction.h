/*
 * As much of a machine instruction as unwinding needs: where it goes on to, and how it moves
 * addresses between the registers and the stack. All else that it does is left out.
 */
#pragma once

#include "arch/unwind.h"
#include "base/error.h"

enum {
	INSTRUCTION_LONGEST = 15,
	SLOT_ZERO = UNWIND_MAX_REGS /* a base that is always 0 */
};

enum instruction_flow {
	FLOW_STOP, /* a trap, or no instruction */
	FLOW_NEXT,
	FLOW_BRANCH, /* to `distance` from itself, or on to the next */
	FLOW_JUMP,
	FLOW_JUMP_POINTER, /* a switch, a tail call or a stub */
	FLOW_CALL,
	FLOW_CALL_POINTER,
	FLOW_RETURN,
	FLOW_MAY_RETURN,
};

enum effect_kind {
	EFFECT_SET,      /* slot = base + offset */
	EFFECT_ADD,      /* slot = base + the register in slot `offset` */
	EFFECT_SUBTRACT, /* the same, with a minus */
	EFFECT_LOAD,     /* slot = the word at base + offset */
	EFFECT_STORE,    /* the other way */
	EFFECT_LOSE,     /* slot = something else */
};

struct instruction_effect {
	uint8_t kind, slot, base;
	int32_t offset;
};

struct decoded {
	uint8_t length, flow, count;
	int32_t distance;
	struct instruction_effect effects[3]; /* one after the other */

	bool is_invalid;      /* the bytes are no instruction */
	bool is_padding;      /* such as fills the room between functions: nop, int3 */
	bool is_landing_mark; /* a jump through a pointer must find it in its place: endbr64 */
	bool is_fixed; /* it would not do the same elsewhere: a trap, a system call, a mark */

	/* These tell where the target of a jump through a pointer comes from. */
	uint8_t pointer;    /* 1 plus the slot of the register that holds it, or 0 */
	bool is_sum;        /* its result is the sum of a register and another, or of a word */
	bool is_indexed;    /* its memory operand has an index register */
	bool takes_address; /* of that operand, and does not read it: lea, adrp */
	bool is_relative;   /* not on x86: `operand` is a distance, as in adrp and pld */
	uint8_t page_bits;  /* that many low bits of the address are then cleared */

	/* The rest is x86's. */
	uint8_t relative_at; /* if the operand is relative to rip, where its displacement is */
	/* The operand's distance from the instruction; or its address if it has no base; or 0. */
	int64_t operand;
	uint64_t immediate; /* if it is wide enough for an address */
};

static inline void instruction_add(struct decoded *instruction, enum effect_kind kind,
				   unsigned int slot, unsigned int base, int32_t offset)
{
	instruction->effects[instruction->count++] =
		(struct instruction_effect){(uint8_t)kind, (uint8_t)slot, (uint8_t)base, offset};
}

/* The address that its operand names, or 0. */
static inline uint64_t instruction_operand(const struct decoded *instruction, uint64_t address)
{
	const uint64_t base = instruction->is_relative || instruction->relative_at ? address : 0;

	return (base + (uint64_t)instruction->operand) & UINT64_MAX << instruction->page_bits;
}

/* The signed field of that many bits, from bit `low` up. */
static inline int32_t instruction_field(uint32_t word, unsigned int low, unsigned int bits)
{
	return (int32_t)(word << (32 - low - bits)) >> (32 - bits);
}

/* Each may read 2 * INSTRUCTION_LONGEST bytes, and fills in an instruction that was zeroed. */
void instruction_x86_64(const uint8_t *bytes, struct decoded *instruction);
void instruction_arm64(const uint8_t *bytes, struct decoded *instruction);
void instruction_ppc64(const uint8_t *bytes, struct decoded *instruction);

/* x86 code is read by a library. If that is missing, this says so, and every length is 0. */
struct error *instruction_x86_64_check(void);
