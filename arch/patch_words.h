/* Patching where instructions are words, so that one jump can take the place of any. */
#pragma once

#include "arch/patch.h"

/* How an instruction is to be run in a stub. */
struct moved_word {
	enum {
		MOVE_REFUSED,
		MOVE_PLAIN,    /* `words` do the same, and go on to the next */
		MOVE_JUMP,     /* to `target` */
		MOVE_INDIRECT, /* `words` return, or jump through a register */
	} kind;
	uint32_t test; /* if not 0, it may not jump; this skips one word when it does */
	uint64_t target;
	uint32_t words[3], count;
};

struct word_patcher {
	void (*decode)(const uint8_t *bytes, struct decoded *instruction);
	/* `to` is where its words will be. The result's count must not depend on more than its low
	 * bits. */
	struct moved_word (*move)(const uint8_t *bytes, uint64_t from, uint64_t to);
	uint32_t (*jump)(uint64_t distance);
	void (*call_hook)(struct patch_job *job, const struct code_site *site);
};

void patch_words(struct patch_job *job, const struct word_patcher *patcher);

void patch_put_word(struct patch_job *job, uint32_t word);
/* What follows stands for that address. The other two are as in struct stub_row. */
void patch_put_row(struct patch_job *job, uint64_t address, int32_t pushed, int32_t link);
