#include "arch/instruction.h"

#include <string.h>

enum {
	RBP = 6,
	RSP = 7,
	NO_BASE = UINT8_MAX,
	REX_B = 1,
	REX_X = 2,
	REX_R = 4,
	REX_W = 8,
};

/*
 * What follows each opcode of the first two maps:
 *
 *	.  nothing          m  a ModRM byte, with any index and displacement
 *	b  a byte           B  ModRM and a byte
 *	w  two bytes        Z  ModRM and two or four bytes
 *	e  three bytes      t  ModRM, and a number if it is a test
 *	d  four bytes       z  two or four bytes
 *	a  an address       v  two, four or eight bytes
 *	p  it is a prefix   x  it is no instruction, or leads to another map
 */
static const char shapes[2][257] = {
	"mmmmbzxxmmmmbzxxmmmmbzxxmmmmbzxxmmmmbzpxmmmmbzpxmmmmbzpxmmmmbzpx"
	"pppppppppppppppp................xxxmppppzZbB....bbbbbbbbbbbbbbbb"
	"BZxBmmmmmmmmmmmm..........x.....aaaa....bz......bbbbbbbbvvvvvvvv"
	"BBw.xxBZe.xxxbxxmmmmxxx.mmmmmmmmbbbbbbbbddxb....pxppx.tt......mm",
	"mmmmx.....xxxm.Bmmmmmmmmmmmmmmmmmmmmxxxxmmmmmmmm......x.xxxxxxxx"
	"mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmBBBBmmm.mmmmmmmm"
	"ddddddddddddddddmmmmmmmmmmmmmmmm...mBmmm...mBmmmmmmmmmmmmxBmmmmm"
	"mmBmBBBm........mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmx",
};

struct x86_parts {
	const uint8_t *next;
	unsigned int map, opcode, rex;
	bool short_operand, short_address;

	/* Of the ModRM byte. The other operand is the register `base`, or memory at an offset. */
	unsigned int group, reg, base;
	bool in_memory;
	int32_t offset, number;
};

static unsigned int slot_of(unsigned int number, bool high)
{
	static const uint8_t slots[] = {0, 2, 3, 1, RSP, RBP, 4, 5};

	return high ? 9 + (number & 7) : slots[number & 7];
}

static int32_t read_number(struct x86_parts *parts, size_t size)
{
	int32_t number = 0;

	memcpy(&number, parts->next, size < sizeof(number) ? size : sizeof(number));
	parts->next += size;
	return size == 1 ? (int8_t)number : number;
}

/* Gives its shape. */
static char read_opcode(struct x86_parts *parts)
{
	const uint8_t *last = parts->next + INSTRUCTION_LONGEST - 1;

	for (; shapes[0][*parts->next] == 'p' && parts->next < last; parts->next++) {
		parts->rex = *parts->next >> 4 == 4 ? *parts->next : 0;
		parts->short_operand |= *parts->next == 0x66;
		parts->short_address |= *parts->next == 0x67;
	}

	const uint8_t *at = parts->next;

	if (*at == 0x0f) {
		parts->map = at[1] == 0x38 ? 2 : at[1] == 0x3a ? 3 : 1;
		parts->next += parts->map == 1 ? 1 : 2;
	} else if (*at == 0xc5 || *at == 0xc4 || *at == 0x62) { /* VEX and EVEX */
		parts->map = *at == 0xc5 ? 1 : at[1] & 7U ?: 2;
		parts->next += *at == 0xc5 ? 2 : *at == 0xc4 ? 3 : 4;
	}
	parts->opcode = *parts->next++;
	if (parts->map < 2)
		return shapes[parts->map][parts->opcode];
	return parts->map == 3 ? 'B' : 'm';
}

static void read_operands(struct x86_parts *parts)
{
	const unsigned int byte = *parts->next++, mode = byte >> 6;
	const bool has_index = mode != 3 && (byte & 7) == 4;
	const unsigned int last = has_index ? *parts->next++ : byte;
	const bool absolute = !mode && (last & 7) == 5;

	parts->group = byte >> 3 & 7;
	parts->reg = slot_of(parts->group, parts->rex & REX_R);
	parts->in_memory = mode != 3;
	parts->base = absolute || (has_index && ((last >> 3 & 7) != 4 || parts->rex & REX_X))
			      ? NO_BASE
			      : slot_of(last, parts->rex & REX_B);
	parts->offset = read_number(parts, mode == 1 ? 1 : mode == 2 || absolute ? 4 : 0);
}

static size_t number_size(const struct x86_parts *parts, char shape)
{
	const size_t usual = parts->short_operand && !(parts->rex & REX_W) ? 2 : 4;

	switch (shape) {
	case 'b':
	case 'B':
		return 1;
	case 'w':
		return 2;
	case 'e':
		return 3;
	case 'd':
		return 4;
	case 'a':
		return parts->short_address ? 4 : 8;
	case 'v':
		return parts->rex & REX_W ? 8 : usual;
	case 'z':
	case 'Z':
		return usual;
	case 't':
		return parts->group > 1 ? 0 : parts->opcode & 1 ? usual : 1;
	default:
		return 0;
	}
}

static enum instruction_flow flow_of(const struct x86_parts *parts)
{
	if (parts->map)
		return parts->map == 1 && parts->opcode >> 4 == 8 ? FLOW_BRANCH : FLOW_NEXT;
	switch (parts->opcode) {
	case 0x70 ... 0x7f:
	case 0xe0 ... 0xe3:
		return FLOW_BRANCH;
	case 0xe9:
	case 0xeb:
		return FLOW_JUMP;
	case 0xe8:
		return FLOW_CALL;
	case 0xc2:
	case 0xc3:
		return FLOW_RETURN;
	case 0xff:
		return parts->group == 2   ? FLOW_CALL_POINTER
		       : parts->group == 4 ? FLOW_JUMP_POINTER
					   : FLOW_NEXT;
	default:
		return FLOW_NEXT;
	}
}

static void pop(struct decoded *out, unsigned int slot)
{
	instruction_add(out, EFFECT_LOAD, slot, RSP, 0);
	if (slot != RSP)
		instruction_add(out, EFFECT_SET, RSP, RSP, 8);
}

/* mov, lea and arithmetic. Only those on whole registers are followed. */
static void add_result(const struct x86_parts *parts, struct decoded *out)
{
	const bool whole = parts->rex & REX_W && parts->base != NO_BASE;
	const unsigned int reg = parts->reg, base = parts->base, opcode = parts->opcode;
	const bool with_number = opcode == 0x81 || opcode == 0x83;

	if (whole && opcode == 0x89 && parts->in_memory)
		instruction_add(out, EFFECT_STORE, reg, base, parts->offset);
	else if (whole && opcode == 0x89)
		instruction_add(out, EFFECT_SET, base, reg, 0);
	else if (whole && (opcode == 0x8b || opcode == 0x8d))
		instruction_add(out, opcode == 0x8b && parts->in_memory ? EFFECT_LOAD : EFFECT_SET,
				reg, base, parts->offset);
	else if (opcode == 0x8d || (opcode & 2 && !with_number))
		instruction_add(out, EFFECT_LOSE, reg, 0, 0);
	else if (parts->in_memory || (with_number && parts->group == 7))
		return;
	else if (whole && with_number && (!parts->group || parts->group == 5))
		instruction_add(out, EFFECT_SET, base, base,
				parts->group ? (int32_t) - (int64_t)parts->number : parts->number);
	else
		instruction_add(out, EFFECT_LOSE, base, 0, 0);
}

static void add_effects(const struct x86_parts *parts, struct decoded *out)
{
	const unsigned int named = slot_of(parts->opcode, parts->rex & REX_B);

	switch (parts->opcode) {
	case 0x50 ... 0x57: /* push */
		instruction_add(out, EFFECT_STORE, named, RSP, -8);
		instruction_add(out, EFFECT_SET, RSP, RSP, -8);
		break;
	case 0x68:
	case 0x6a:
	case 0x9c:
		instruction_add(out, EFFECT_SET, RSP, RSP, -8);
		break;
	case 0xff:
		if (parts->group == 6)
			instruction_add(out, EFFECT_SET, RSP, RSP, -8);
		break;
	case 0x58 ... 0x5f:
		pop(out, named);
		break;
	case 0x8f:
	case 0x9d:
		instruction_add(out, EFFECT_SET, RSP, RSP, 8);
		break;
	case 0xc9: /* leave */
		instruction_add(out, EFFECT_SET, RSP, RBP, 0);
		pop(out, RBP);
		break;
	case 0xc8: /* enter */
	case 0x94: /* xchg with rsp */
		if (parts->opcode == 0xc8 || named == RSP)
			instruction_add(out, EFFECT_LOSE, RSP, 0, 0);
		break;
	case 0xb8 ... 0xbf:
		instruction_add(out, EFFECT_LOSE, named, 0, 0);
		break;
	default:
		if (parts->opcode < 0x38 ? (parts->opcode & 5) == 1
					 : (parts->opcode & 0xf1) == 0x81 && parts->opcode != 0x85)
			add_result(parts, out);
	}
}

void instruction_x86_64(const uint8_t *bytes, struct decoded *instruction)
{
	struct x86_parts parts = {.next = bytes};
	const char shape = read_opcode(&parts);

	if (shape == 'm' || shape == 'B' || shape == 'Z' || shape == 't')
		read_operands(&parts);
	parts.number = read_number(&parts, number_size(&parts, shape));
	instruction->length = (uint8_t)(parts.next - bytes);
	if (shape == 'x' || shape == 'p' || instruction->length > INSTRUCTION_LONGEST)
		return;
	instruction->flow = (uint8_t)flow_of(&parts);
	instruction->distance = (int32_t)((int64_t)parts.number + instruction->length);
	if (!parts.map)
		add_effects(&parts, instruction);
}
