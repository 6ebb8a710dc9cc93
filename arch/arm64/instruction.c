#include "arch/instruction.h"

#include <string.h>

enum {
	LR = 30,
	SP = 31 /* in most fields, the zero register */
};

static bool is(uint32_t word, uint32_t mask, uint32_t bits)
{
	return (word & mask) == bits;
}

static void decode_flow(uint32_t word, struct decoded *out)
{
	if (is(word, 0x7c000000, 0x14000000)) { /* b, bl */
		out->flow = word >> 31 ? FLOW_CALL : FLOW_JUMP;
		out->distance = 4 * instruction_field(word, 0, 26);
	} else if (is(word, 0xff000000, 0x54000000) || is(word, 0x7e000000, 0x34000000)) {
		out->flow = FLOW_BRANCH; /* b.cond, cbz, cbnz */
		out->distance = 4 * instruction_field(word, 5, 19);
	} else if (is(word, 0x7e000000, 0x36000000)) { /* tbz, tbnz */
		out->flow = FLOW_BRANCH;
		out->distance = 4 * instruction_field(word, 5, 14);
	} else if (is(word, 0xfedf0000, 0xd61f0000)) { /* br, blr, with or without a key */
		out->flow = word >> 21 & 1 ? FLOW_CALL_POINTER : FLOW_JUMP_POINTER;
		out->pointer = 1 + (word >> 5 & 31);
	} else if (is(word, 0xffff0000, 0xd65f0000)) { /* ret, retaa, retab */
		out->flow = FLOW_RETURN;
		if (!(word & 0x800))
			instruction_add(out, EFFECT_SET, LR, word >> 5 & 31, 0);
	} else if (is(word, 0xff000000, 0xd4000000) && !is(word, 0xffe0001f, 0xd4000001)) {
		out->flow = FLOW_STOP; /* every exception but svc */
	}
	out->is_padding = word == 0xd503201f;
	/* bti, and paciasp and pacibsp, which stand for it */
	out->is_landing_mark = is(word, 0xffffff3f, 0xd503241f) || is(word, 0xffffffbf, 0xd503233f);
}

static void move(struct decoded *out, bool loads, unsigned int slot, unsigned int base,
		 int32_t offset)
{
	if (slot != SP)
		instruction_add(out, loads ? EFFECT_LOAD : EFFECT_STORE, slot, base, offset);
}

/* Only whole general registers are followed, but any access may move its base. */
static void decode_access(uint32_t word, struct decoded *out)
{
	const unsigned int first = word & 31, base = word >> 5 & 31;
	const bool vector = word >> 26 & 1, loads = word >> 22 & 1;
	const bool pair = is(word, 0x3a000000, 0x28000000);
	const bool whole =
		!vector && (pair ? word >> 30 == 2 : word >> 30 == 3 && !(word >> 23 & 1));
	unsigned int mode = 0; /* 1 moves the base afterwards, and 3 before */
	int32_t offset = 0;

	if (pair) {
		mode = word >> 23 & 3;
		offset = instruction_field(word, 15, 7) * (4 << (vector ? word >> 30 : word >> 31));
	} else if (is(word, 0x3b200000, 0x38000000)) {
		mode = word >> 10 & 3;
		offset = instruction_field(word, 12, 9);
	} else if (is(word, 0x3b000000, 0x39000000)) {
		offset = 8 * (int32_t)(word >> 10 & 0xfff);
	} else {
		out->is_indexed = is(word, 0x3b200c00, 0x38200800);
		if (out->is_indexed && loads && !vector && first != SP)
			instruction_add(out, EFFECT_LOSE, first, 0, 0);
		return;
	}

	const int32_t at = mode == 1 ? 0 : offset;
	const bool overwrites_base = pair && loads && first == base;

	if (whole && !overwrites_base)
		move(out, loads, first, base, at);
	if (whole && pair)
		move(out, loads, word >> 10 & 31, base, at + 8);
	if (first != SP && (whole ? overwrites_base : loads && !vector))
		instruction_add(out, EFFECT_LOSE, first, 0, 0);
	if (mode & 1)
		instruction_add(out, EFFECT_SET, base, base, offset);
}

static void decode_arithmetic(uint32_t word, struct decoded *out)
{
	const unsigned int to = word & 31, base = word >> 5 & 31, other = word >> 16 & 31;
	const bool subtracts = word >> 30 & 1;
	const int32_t number = (int32_t)(word >> 10 & 0xfff) << (word >> 22 & 1 ? 12 : 0);
	const int32_t half = (int32_t)((word >> 5 & 0xffff) << (word >> 21 & 1 ? 16 : 0));

	out->is_sum = is(word, 0xff000000, 0x8b000000);
	if (is(word, 0x9f000000, 0x90000000)) { /* adrp */
		out->is_relative = out->takes_address = true;
		out->page_bits = 12;
		out->operand =
			(INT64_C(4) * instruction_field(word, 5, 19) + (word >> 29 & 3)) * 4096;
	}
	if (is(word, 0xbf800000, 0x91000000)) /* add, sub of a number */
		instruction_add(out, EFFECT_SET, to, base, subtracts ? -number : number);
	else if (is(word, 0xbfe0fc00, 0x8b206000) && other != SP) /* of a register, as to sp */
		instruction_add(out, subtracts ? EFFECT_SUBTRACT : EFFECT_ADD, to, base,
				(int32_t)other);
	else if (to == SP && !is(word, 0x7f800000, 0x12000000) &&
		 !is(word, 0x3fe00000, 0x0b200000) &&
		 !is(word, 0xffa0f800, 0x04205000)) /* not and, an extended add, addvl or addpl */
		return;
	else if (is(word, 0xffe0ffe0, 0xaa0003e0) && other != SP) /* mov */
		instruction_add(out, EFFECT_SET, to, other, 0);
	else if (is(word, 0xdfc00000, 0xd2800000)) /* movz, and the movk that follows it */
		instruction_add(out, EFFECT_SET, to, word >> 29 & 1 ? to : SLOT_ZERO, half);
	else
		instruction_add(out, EFFECT_LOSE, to, 0, 0);
}

void instruction_arm64(const uint8_t *bytes, struct decoded *instruction)
{
	uint32_t word;

	memcpy(&word, bytes, sizeof(word));
	instruction->length = sizeof(word);
	instruction->flow = word >> 16 ? FLOW_NEXT : FLOW_STOP;
	instruction->is_invalid = !(word >> 16);
	if (is(word, 0x1c000000, 0x14000000))
		decode_flow(word, instruction);
	else if (is(word, 0x0a000000, 0x08000000))
		decode_access(word, instruction);
	else if (is(word, 0x1fe00000, 0x1a400000))
		return; /* ccmp has flags where the others have their result */
	else if (is(word, 0x1c000000, 0x10000000) || is(word, 0x0e000000, 0x0a000000) ||
		 is(word, 0xffa0f800, 0x04205000))
		decode_arithmetic(word, instruction);
}
