#include "arch/patch_words.h"

#include <string.h>

enum {
	ALWAYS = 0x14 << 21, /* in a branch's conditions */
	CONDITIONS = 0x3ff << 16,
	LINKS = 1,
	ABSOLUTE = 2,
	PC_RELATIVE = 1 << 20, /* in the prefix of a load, a store or an addition */
	PREFIX_BLOCK = 64,     /* a prefixed instruction may not cross from one to the next */
	NOP = 24 << 26,
};

#define WITH_NUMBER(opcode, first, second, number) \
	((uint32_t)(opcode) << 26 | (first) << 21 | (second) << 16 | (uint16_t)(number))
#define ADDI(to, from, number) WITH_NUMBER(14, to, from, number)
#define LIS(to, number) WITH_NUMBER(15, to, 0, number)
#define ORI(both, number) WITH_NUMBER(24, both, both, number)
#define ORIS(both, number) WITH_NUMBER(25, both, both, number)
#define LD(to, offset) WITH_NUMBER(58, to, 1, offset)
#define STD(from, offset) WITH_NUMBER(62, from, 1, offset)
#define STDU_SP(offset) (STD(1, offset) | 1)
#define MFLR_0 0x7c0802a6
#define MTLR_0 0x7c0803a6
#define MFCTR_0 0x7c0902a6
#define MTCTR(from) (0x7c0903a6 | (from) << 21)
#define SLDI_12_BY_32 0x798c07c6
#define BCTRL 0x4e800421

static uint32_t jump(uint64_t distance)
{
	return 18U << 26 | (distance & 0x3fffffc);
}

/* function_trial() in agent/hook.S must take as many instructions. */
static void call_hook(struct patch_job *job, const struct code_site *site)
{
	const uint64_t hook = job->hook + job->bias;
	const uint32_t saves[] = {STD(0, 32), STD(12, 40), MFLR_0, STD(0, SITE_POWER_LINK)};
	const uint32_t call[] = {MFCTR_0,
				 STD(0, 56),
				 LIS(12, hook >> 48),
				 ORI(12, hook >> 32),
				 SLDI_12_BY_32,
				 ORIS(12, hook >> 16),
				 ORI(12, hook),
				 MTCTR(12),
				 LIS(0, site->code.word >> 16),
				 ORI(0, site->code.word),
				 BCTRL,
				 LD(0, 56),
				 MTCTR(0),
				 LD(0, SITE_POWER_LINK),
				 MTLR_0,
				 LD(12, 40),
				 LD(0, 32),
				 ADDI(1, 1, SITE_POWER_FRAME)};

	patch_put_word(job, STDU_SP(-SITE_POWER_FRAME));
	patch_put_row(job, site->address, SITE_POWER_FRAME, -1);
	for (size_t i = 0; i < ARRAY_LEN(saves); i++)
		patch_put_word(job, saves[i]);
	patch_put_row(job, site->address, SITE_POWER_FRAME, SITE_POWER_LINK);
	for (size_t i = 0; i < ARRAY_LEN(call); i++)
		patch_put_word(job, call[i]);
	patch_put_row(job, site->address, 0, -1);
}

static struct moved_word move_prefixed(const uint32_t words[2], uint64_t from, uint64_t to)
{
	struct moved_word moved = {.kind = MOVE_PLAIN};
	uint32_t prefix = words[0], suffix = words[1];

	if (to % PREFIX_BLOCK == PREFIX_BLOCK - sizeof(prefix)) {
		moved.words[moved.count++] = NOP;
		to += sizeof(prefix);
	}
	/* Its 34 bits of distance are 18 in the prefix and 16 after it. */
	if (!(prefix >> 24 & 1) && prefix & PC_RELATIVE) {
		const uint64_t distance = ((uint64_t)prefix << 16 | (uint16_t)suffix) + from - to;

		prefix = (prefix & ~0x3ffffU) | (distance >> 16 & 0x3ffff);
		suffix = (suffix & ~0xffffU) | (uint16_t)distance;
	}
	moved.words[moved.count++] = prefix;
	moved.words[moved.count++] = suffix;
	return moved;
}

/* A call cannot be moved, since its return address would be the stub's. */
static struct moved_word move(const uint8_t *bytes, uint64_t from, uint64_t to)
{
	uint32_t words[2];

	memcpy(words, bytes, sizeof(words));

	const uint32_t word = words[0], opcode = word >> 26, extended = word >> 1 & 0x3ff;
	const uint32_t test = (word & ALWAYS) == ALWAYS ? 0 : 16U << 26 | (word & CONDITIONS) | 8;
	const bool is_indirect =
		opcode == 19 && (extended == 16 || extended == 528 || extended == 560);

	if (opcode == 1)
		return move_prefixed(words, from, to);
	if (opcode == 16 && !(word & (LINKS | ABSOLUTE)))
		return (struct moved_word){MOVE_JUMP, test,
					   .target = from +
						     4 * (uint64_t)instruction_field(word, 2, 14)};
	if (opcode == 18 && !(word & (LINKS | ABSOLUTE)))
		return (struct moved_word){
			MOVE_JUMP, .target = from + 4 * (uint64_t)instruction_field(word, 2, 24)};
	if (is_indirect && !(word & LINKS))
		return (struct moved_word){MOVE_INDIRECT, test,
					   .words = {(word & ~(uint32_t)CONDITIONS) | ALWAYS}, 1};
	/* 17 is a system call, and the last is addpcis. */
	if (is_indirect || !opcode || (opcode >= 16 && opcode <= 18) ||
	    (opcode == 19 && (extended & 31) == 2))
		return (struct moved_word){.kind = MOVE_REFUSED};
	return (struct moved_word){MOVE_PLAIN, .words = {word}, 1};
}

void patch_ppc64(struct patch_job *job)
{
	patch_words(job, &(struct word_patcher){instruction_ppc64, move, jump, call_hook});
}
