/* Zydis takes an instruction apart. This file says what the parts mean to pmutool. */
#include "arch/instruction.h"

/* That header came with release 4. */
#if __has_include(<Zydis/Disassembler.h>)

#include "base/library.h"

#include <Zydis/Zydis.h>
#include <pthread.h>
#include <stdio.h>

enum {
	RBP = 6,
	RSP = 7,
	NO_BASE = UINT8_MAX,
};

static struct {
	pthread_once_t once;
	char name[32];
	struct library library;
	ZydisDecoder decoder;
	bool ready;
} zydis = {.once = PTHREAD_ONCE_INIT, .library = {.file = zydis.name, .package = "Zydis 4"}};

#define ZYDIS(name) ON_DEMAND(zydis.library, ZydisDecoder##name)

/* Each minor release lays its structures out anew, and has a file name of its own. */
static void load_zydis(void)
{
	snprintf(zydis.name, sizeof(zydis.name), "libZydis.so.%d.%d",
		 ZYDIS_VERSION_MAJOR(ZYDIS_VERSION), ZYDIS_VERSION_MINOR(ZYDIS_VERSION));
	zydis.ready = !error_discard(library_load(&zydis.library)) &&
		      ZYAN_SUCCESS(ZYDIS(Init)(&zydis.decoder, ZYDIS_MACHINE_MODE_LONG_64,
					       ZYDIS_STACK_WIDTH_64)) &&
		      ZYAN_SUCCESS(ZYDIS(EnableMode)(&zydis.decoder, ZYDIS_DECODER_MODE_MINIMAL,
						     ZYAN_TRUE));
}

struct error *instruction_x86_64_check(void)
{
	pthread_once(&zydis.once, load_zydis);
	if (zydis.ready)
		return NULL;
	return error_hint(error_new(ERROR_UNSUPPORTED,
				    "reading x86 code needs %s, which cannot be loaded",
				    zydis.name),
			  "install Zydis; Debian's package is libzydis%d.%d",
			  ZYDIS_VERSION_MAJOR(ZYDIS_VERSION), ZYDIS_VERSION_MINOR(ZYDIS_VERSION));
}

static unsigned int slot_of(unsigned int number, bool high)
{
	static const uint8_t slots[] = {0, 2, 3, 1, RSP, RBP, 4, 5};

	return high ? 9 + (number & 7) : slots[number & 7];
}

static bool is_in_memory(const ZydisDecodedInstruction *parts)
{
	return parts->attributes & ZYDIS_ATTRIB_HAS_MODRM && parts->raw.modrm.mod != 3;
}

static bool is_indexed(const ZydisDecodedInstruction *parts)
{
	return parts->attributes & ZYDIS_ATTRIB_HAS_SIB &&
	       (parts->raw.sib.index != 4 ||
		(parts->attributes & ZYDIS_ATTRIB_HAS_REX && parts->raw.rex.X));
}

/* The register of the ModRM byte's second operand, which is either that or memory beside it. */
static unsigned int base_of(const ZydisDecodedInstruction *parts)
{
	const unsigned int number = parts->attributes & ZYDIS_ATTRIB_HAS_SIB ? parts->raw.sib.base
									     : parts->raw.modrm.rm;

	return !parts->raw.modrm.mod && number == 5 ? NO_BASE : slot_of(number, parts->raw.rex.B);
}

static enum instruction_flow flow_of(const ZydisDecodedInstruction *parts)
{
	const bool direct = parts->raw.imm[0].is_relative;
	const bool far = parts->opcode == 0xff ? parts->raw.modrm.reg & 1 : parts->opcode >= 0xca;

	switch (parts->mnemonic) {
	case ZYDIS_MNEMONIC_JMP:
		return direct ? FLOW_JUMP : far ? FLOW_STOP : FLOW_JUMP_POINTER;
	case ZYDIS_MNEMONIC_CALL:
		return direct ? FLOW_CALL : far ? FLOW_STOP : FLOW_CALL_POINTER;
	case ZYDIS_MNEMONIC_RET:
		return far ? FLOW_STOP : FLOW_RETURN;
	case ZYDIS_MNEMONIC_HLT:
	case ZYDIS_MNEMONIC_INT1:
	case ZYDIS_MNEMONIC_INT3:
	case ZYDIS_MNEMONIC_IRET:
	case ZYDIS_MNEMONIC_IRETD:
	case ZYDIS_MNEMONIC_IRETQ:
	case ZYDIS_MNEMONIC_UD0:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
		return FLOW_STOP;
	default:
		return direct ? FLOW_BRANCH : FLOW_NEXT;
	}
}

static void pop(struct decoded *out, unsigned int slot)
{
	instruction_add(out, EFFECT_LOAD, slot, RSP, 0);
	if (slot != RSP)
		instruction_add(out, EFFECT_SET, RSP, RSP, 8);
}

/* mov, lea and arithmetic. Only those on whole registers are followed. */
static void add_result(const ZydisDecodedInstruction *parts, struct decoded *out)
{
	const unsigned int opcode = parts->opcode, base = base_of(parts);
	const unsigned int reg = slot_of(parts->raw.modrm.reg, parts->raw.rex.R);
	const bool whole = parts->raw.rex.W && base != NO_BASE && !out->is_indexed;
	const bool in_memory = is_in_memory(parts), with_number = parts->raw.imm[0].size;
	const int32_t offset = (int32_t)parts->raw.disp.value;
	const int64_t number = parts->raw.imm[0].value.s;

	if (whole && opcode == 0x89 && in_memory)
		instruction_add(out, EFFECT_STORE, reg, base, offset);
	else if (whole && opcode == 0x89)
		instruction_add(out, EFFECT_SET, base, reg, 0);
	else if (whole && (opcode == 0x8b || opcode == 0x8d))
		instruction_add(out, opcode == 0x8b && in_memory ? EFFECT_LOAD : EFFECT_SET, reg,
				base, offset);
	else if (opcode == 0x8d || (opcode & 2 && !with_number))
		instruction_add(out, EFFECT_LOSE, reg, 0, 0);
	else if (in_memory || parts->mnemonic == ZYDIS_MNEMONIC_CMP)
		return;
	else if (whole && with_number && parts->mnemonic == ZYDIS_MNEMONIC_ADD)
		instruction_add(out, EFFECT_SET, base, base, (int32_t)number);
	else if (whole && with_number && parts->mnemonic == ZYDIS_MNEMONIC_SUB)
		instruction_add(out, EFFECT_SET, base, base, (int32_t)-number);
	else
		instruction_add(out, EFFECT_LOSE, base, 0, 0);
}

static void add_effects(const ZydisDecodedInstruction *parts, struct decoded *out)
{
	const unsigned int named = slot_of(parts->opcode, parts->raw.rex.B);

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
		if (parts->mnemonic == ZYDIS_MNEMONIC_PUSH)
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

static void add_addresses(const ZydisDecodedInstruction *parts, struct decoded *out)
{
	const bool has_modrm = parts->attributes & ZYDIS_ATTRIB_HAS_MODRM;

	if (parts->raw.imm[0].is_relative)
		out->distance = (int32_t)(parts->raw.imm[0].value.s + parts->length);
	else if (parts->raw.imm[0].size >= 32)
		out->immediate = parts->raw.imm[0].value.u;
	if (parts->raw.disp.size < 32 || (has_modrm && base_of(parts) != NO_BASE))
		return;
	out->operand = parts->raw.disp.value;
	if (has_modrm && !(parts->attributes & ZYDIS_ATTRIB_HAS_SIB)) {
		out->relative_at = parts->raw.disp.offset;
		out->operand += parts->length;
	}
}

void instruction_x86_64(const uint8_t *bytes, struct decoded *instruction)
{
	ZydisDecodedInstruction parts;
	ZydisDecoderContext context;

	pthread_once(&zydis.once, load_zydis);
	if (!zydis.ready)
		return;
	if (!ZYAN_SUCCESS(ZYDIS(DecodeInstruction)(&zydis.decoder, &context, bytes,
						   INSTRUCTION_LONGEST, &parts))) {
		*instruction = (struct decoded){.length = 1, .is_invalid = true, .is_fixed = true};
		return;
	}

	const ZydisMnemonic name = parts.mnemonic;

	instruction->length = parts.length;
	instruction->flow = (uint8_t)flow_of(&parts);
	instruction->is_padding = name == ZYDIS_MNEMONIC_NOP || name == ZYDIS_MNEMONIC_INT3;
	instruction->is_landing_mark = name == ZYDIS_MNEMONIC_ENDBR64;
	instruction->is_indexed = is_indexed(&parts);
	instruction->takes_address = name == ZYDIS_MNEMONIC_LEA;
	instruction->is_sum = name == ZYDIS_MNEMONIC_ADD ||
			      (instruction->takes_address && instruction->is_indexed);
	if (instruction->flow == FLOW_JUMP_POINTER && !is_in_memory(&parts))
		instruction->pointer = (uint8_t)(1 + base_of(&parts));
	add_addresses(&parts, instruction);
	instruction->is_fixed = instruction->flow == FLOW_STOP || instruction->is_landing_mark ||
				name == ZYDIS_MNEMONIC_SYSCALL || name == ZYDIS_MNEMONIC_SYSENTER ||
				name == ZYDIS_MNEMONIC_INT || name == ZYDIS_MNEMONIC_XBEGIN ||
				(instruction->relative_at && parts.address_width != 64);
	if (parts.encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY &&
	    parts.opcode_map == ZYDIS_OPCODE_MAP_DEFAULT)
		add_effects(&parts, instruction);
}

#else

struct error *instruction_x86_64_check(void)
{
	return error_hint(
		error_new(ERROR_UNSUPPORTED,
			  "reading x86 code needs Zydis 4, and pmutool was built without it"),
		"install libzydis-dev or zydis-devel, and build pmutool afresh");
}

void instruction_x86_64(const uint8_t *bytes, struct decoded *instruction)
{
	(void)bytes;
	(void)instruction;
}

#endif
