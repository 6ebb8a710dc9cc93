#include "arch/patch_words.h"

#include <string.h>

#define PUSH_X16_X17 (0xa98047f0 | (-SITE_ARM64_FRAME / 8 & 0x7f) << 15)
#define POP_X16_X17 (0xa8c047f0 | SITE_ARM64_FRAME / 8 << 15)
#define STORE_X30 (0xf90003fe | SITE_ARM64_LINK / 8 << 10)
#define LOAD_X30 (0xf94003fe | SITE_ARM64_LINK / 8 << 10)
#define MOVZ_W17(low) (0x52800011 | (uint32_t)(uint16_t)(low) << 5)
#define MOVK_W17(high) (0x72a00011 | (uint32_t)(uint16_t)(high) << 5)
#define LOAD_X16_FROM(distance) (0x58000010 | (uint32_t)((distance) >> 2 & 0x7ffff) << 5)
#define BLR_X16 0xd63f0200
#define ADRP 0x90000000
#define ADD(both, number) (0x91000000 | (uint32_t)(number) << 10 | (both) << 5 | (both))

enum {
	PAGE_SHIFT = 12
};

static uint32_t jump(uint64_t distance)
{
	return 0x14000000 | (distance >> 2 & 0x3ffffff);
}

/* function_trial() in agent/hook.S must take as many instructions. */
static void call_hook(struct patch_job *job, const struct code_site *site)
{
	const uint64_t hook = job->hook + job->bias;
	const uint32_t call[] = {MOVZ_W17(site->code.word),
				 MOVK_W17(site->code.word >> 16),
				 LOAD_X16_FROM(8),
				 jump(4 + sizeof(hook)),
				 (uint32_t)hook,
				 (uint32_t)(hook >> 32),
				 BLR_X16,
				 LOAD_X30,
				 POP_X16_X17};

	patch_put_word(job, PUSH_X16_X17);
	patch_put_row(job, site->address, SITE_ARM64_FRAME, -1);
	patch_put_word(job, STORE_X30);
	patch_put_row(job, site->address, SITE_ARM64_FRAME, SITE_ARM64_LINK);
	for (size_t i = 0; i < ARRAY_LEN(call); i++)
		patch_put_word(job, call[i]);
	patch_put_row(job, site->address, 0, -1);
}

/* adr reaches only 1 MiB, so both it and adrp become an adrp. */
static struct moved_word move_address(uint32_t word, uint64_t from, uint64_t to)
{
	const uint64_t number = 4 * (uint64_t)instruction_field(word, 5, 19) + (word >> 29 & 3);
	const bool is_page = word >> 31;
	const uint64_t address = from + (is_page ? number << PAGE_SHIFT : number);
	const uint32_t pages = (uint32_t)((address >> PAGE_SHIFT) - (to >> PAGE_SHIFT));
	const uint32_t result = word & 31;

	return (struct moved_word){
		MOVE_PLAIN,
		.words = {ADRP | (pages & 3) << 29 | (pages >> 2 & 0x7ffff) << 5 | result,
			  ADD(result, address % (1 << PAGE_SHIFT))},
		is_page || result == 31 ? 1 : 2};
}

/* Its distance has that many bits. */
static struct moved_word move_branch(uint32_t word, uint64_t from, unsigned int bits)
{
	return (struct moved_word){MOVE_JUMP, (word & ~(((1U << bits) - 1) << 5)) | 2 << 5,
				   .target = from + 4 * (uint64_t)instruction_field(word, 5, bits)};
}

/* A call cannot be moved, since its return address would be the stub's. */
static struct moved_word move(const uint8_t *bytes, uint64_t from, uint64_t to)
{
	uint32_t word;

	memcpy(&word, bytes, sizeof(word));
	if ((word & 0x1f000000) == 0x10000000)
		return move_address(word, from, to);
	if (word >> 26 == 0x05)
		return (struct moved_word){
			MOVE_JUMP, .target = from + 4 * (uint64_t)instruction_field(word, 0, 26)};
	if (word >> 24 == 0x54 || (word >> 25 & 0x3f) == 0x1a) /* b.cond, cbz, cbnz */
		return move_branch(word, from, 19);
	if ((word >> 25 & 0x3f) == 0x1b) /* tbz, tbnz */
		return move_branch(word, from, 14);
	if (word >> 25 == 0x6b && !(word >> 21 & 1)) /* br and ret, also with a signature */
		return (struct moved_word){MOVE_INDIRECT, .words = {word}, 1};
	/* The other branches and traps; and a load from near the instruction. */
	if (((word >> 26 & 7) == 5 && word >> 24 != 0xd5) || !(word >> 16) ||
	    (word & 0x3b000000) == 0x18000000)
		return (struct moved_word){.kind = MOVE_REFUSED};
	return (struct moved_word){MOVE_PLAIN, .words = {word}, 1};
}

void patch_arm64(struct patch_job *job)
{
	patch_words(job, &(struct word_patcher){instruction_arm64, move, jump, call_hook});
}
