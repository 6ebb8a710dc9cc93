#include "arch/instruction.h"

#include <string.h>

enum {
	LR = 33,
	ALWAYS = 0x14, /* in a branch's conditions */
	TRAP = 0x7fe00008,
	NOP = 0x60000000,
	GROUP_ENDING_NOP = 0x60420000,
};

static enum instruction_flow flow_through_register(uint32_t word, bool always)
{
	const unsigned int extended = word >> 1 & 0x3ff;

	if (extended != 16 && extended != 528 && extended != 560) /* bclr, bcctr, bctar */
		return FLOW_NEXT;
	if (word & 1)
		return FLOW_CALL_POINTER;
	if (extended == 16)
		return always ? FLOW_RETURN : FLOW_MAY_RETURN;
	return always ? FLOW_JUMP_POINTER : FLOW_NEXT;
}

/* Opcode 31 has hundreds of forms. These are the ones that make and drop frames. */
static void decode_extended(uint32_t word, struct decoded *out)
{
	const unsigned int first = word >> 21 & 31, second = word >> 16 & 31;
	const unsigned int third = word >> 11 & 31;
	const bool names_link = second == 8 && !third;

	switch (word >> 1 & 0x3ff) {
	case 339: /* mfspr */
		instruction_add(out, names_link ? EFFECT_SET : EFFECT_LOSE, first, LR, 0);
		break;
	case 467: /* mtspr */
		if (names_link)
			instruction_add(out, EFFECT_SET, LR, first, 0);
		else if (second == 9 && !third) /* CTR has no slot of its own */
			instruction_add(out, EFFECT_SET, unwind_ppc64.pc, first, 0);
		break;
	case 444: /* or, and so mr */
		instruction_add(out, first == third ? EFFECT_SET : EFFECT_LOSE, second, first, 0);
		break;
	case 316: /* xor, by which longjmp() recovers the stack pointer */
		instruction_add(out, EFFECT_LOSE, second, 0, 0);
		break;
	case 266: /* add */
		out->is_sum = true;
		instruction_add(out, EFFECT_ADD, first, second, (int32_t)third);
		break;
	case 40: /* subf */
		instruction_add(out, EFFECT_SUBTRACT, first, third, (int32_t)second);
		break;
	case 181: /* stdux. What it stores is put aside, since that is mostly its own base. */
		instruction_add(out, EFFECT_SET, unwind_ppc64.pc, first, 0);
		instruction_add(out, EFFECT_ADD, second, second, (int32_t)third);
		instruction_add(out, EFFECT_STORE, unwind_ppc64.pc, second, 0);
		break;
	case 21: /* ldx */
		out->is_indexed = true;
		instruction_add(out, EFFECT_LOSE, first, 0, 0);
		break;
	case 104: /* neg */
		instruction_add(out, EFFECT_LOSE, first, 0, 0);
		break;
	default:
		out->flow = word == TRAP ? FLOW_STOP : FLOW_NEXT;
	}
}

/* ld and std, with their forms that update the base. */
static void decode_access(uint32_t word, bool loads, struct decoded *out)
{
	const unsigned int slot = word >> 21 & 31, base = word >> 16 & 31, form = word & 3;
	const int32_t offset = 4 * instruction_field(word, 2, 14);

	if (form < 2 && base)
		instruction_add(out, loads ? EFFECT_LOAD : EFFECT_STORE, slot, base, offset);
	else if (loads)
		instruction_add(out, EFFECT_LOSE, slot, 0, 0);
	if (form == 1)
		instruction_add(out, EFFECT_SET, base, base, offset);
}

/* Of the instructions with a prefix, only a pld from beside the code matters: it reads the GOT. */
static void decode_prefixed(uint32_t prefix, const uint8_t *rest, struct decoded *out)
{
	uint32_t word;

	memcpy(&word, rest, sizeof(word));
	out->length = 2 * sizeof(word);
	if (prefix >> 18 != 0x04100000 >> 18 || word >> 26 != 57)
		return;
	out->is_relative = true;
	out->operand = INT64_C(65536) * instruction_field(prefix, 0, 18) + (word & 0xffff);
	instruction_add(out, EFFECT_LOSE, word >> 21 & 31, 0, 0);
}

void instruction_ppc64(const uint8_t *bytes, struct decoded *instruction)
{
	uint32_t word;

	memcpy(&word, bytes, sizeof(word));

	const unsigned int first = word >> 21 & 31, second = word >> 16 & 31;
	const bool always = (first & ALWAYS) == ALWAYS;

	instruction->length = sizeof(word);
	instruction->flow = FLOW_NEXT;
	instruction->is_padding = word == NOP || word == GROUP_ENDING_NOP;
	switch (word >> 26) {
	case 0:
		instruction->flow = FLOW_STOP;
		instruction->is_invalid = true;
		break;
	case 1:
		decode_prefixed(word, bytes + sizeof(word), instruction);
		break;
	case 14: /* addi */
		instruction_add(instruction, EFFECT_SET, first, second ?: SLOT_ZERO, (int16_t)word);
		break;
	case 15: /* addis */
		instruction_add(instruction, EFFECT_SET, first, second ?: SLOT_ZERO,
				(int32_t)(word << 16));
		break;
	case 24: /* ori, taken as filling in the low half after lis */
		instruction_add(instruction, EFFECT_SET, second, first, (int32_t)(word & 0xffff));
		break;
	case 16: /* bc. Code finds its own address by a call of the next instruction. */
		instruction->distance = 4 * instruction_field(word, 2, 14);
		if (word & 1 && instruction->distance == sizeof(word))
			instruction_add(instruction, EFFECT_LOSE, LR, 0, 0);
		else
			instruction->flow = word & 1 ? FLOW_CALL : always ? FLOW_JUMP : FLOW_BRANCH;
		break;
	case 18: /* b */
		instruction->flow = word & 1 ? FLOW_CALL : FLOW_JUMP;
		instruction->distance = 4 * instruction_field(word, 2, 24);
		break;
	case 19:
		instruction->flow = (uint8_t)flow_through_register(word, always);
		if (instruction->flow == FLOW_JUMP_POINTER)
			instruction->pointer = 1 + unwind_ppc64.pc;
		break;
	case 20 ... 23: /* rotations, and logic with a number */
	case 25 ... 30:
		instruction_add(instruction, EFFECT_LOSE, second, 0, 0);
		break;
	case 31:
		decode_extended(word, instruction);
		break;
	case 7 ... 8: /* other arithmetic with a number, and loads of less than a register */
	case 12 ... 13:
	case 32 ... 35:
	case 40 ... 43:
		instruction_add(instruction, EFFECT_LOSE, first, 0, 0);
		break;
	case 58:
	case 62:
		decode_access(word, word >> 26 == 58, instruction);
		break;
	default:
		break;
	}
}
