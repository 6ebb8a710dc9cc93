/*
 * One ELF file as the unwinder reads it: its instructions, and the rules that its tables give.
 * Addresses are the file's own.
 */
#pragma once

#include "arch/instruction.h"
#include "symbol/space.h"
#include "unwind/cfi.h"

/* What all the files share. */
struct binaries {
	const struct unwind_arch *arch;
	struct intern rules;
	struct binary_block *blocks; /* the code that was read last */
	struct forward_memo *memos;  /* for forward.c */
};

struct binary {
	struct binaries *all;
	uint32_t number;       /* which no other has, from 1 up */
	struct module *module; /* it is opened whenever it is needed */
	/* Rules without the saved registers, and with them. A range's `module` is its rule. */
	struct space ranges[2];
};

void binaries_free(struct binaries *binaries);
void binary_free(struct binary *binary);

static inline const struct cfi_rule *binaries_rule(const struct binaries *binaries, uint32_t number)
{
	return number == INTERN_NONE ? NULL : binaries->rules.keys.at[number].bytes;
}

/* The number of the rule in Go's table or in the call frame information, or INTERN_NONE. */
uint32_t binary_rule(struct binary *binary, uint64_t address, bool with_saves);

/* The same for the code that a signal handler returns to, which is known by its bytes. */
uint32_t binary_signal_rule(struct binary *binary, uint64_t address);

/* The same for a function that is taken to keep a frame record, or on POWER the back chain. */
uint32_t binaries_chain_rule(struct binaries *binaries);

bool binary_is_go(const struct binary *binary, uint64_t address);
struct module_function binary_function(const struct binary *binary, uint64_t address);

/* Its length is 0 if the file does not have those bytes. */
struct decoded binary_instruction(const struct binary *binary, uint64_t address);

static inline uint64_t binary_target(const struct decoded *instruction, uint64_t address)
{
	return address + (uint64_t)(int64_t)instruction->distance;
}

enum binary_call {
	CALL_UNREAD,
	CALL_NONE,
	CALL_POINTER,
	CALL_DIRECT
};

/* What ends just before that address. `target` is set for a direct call. */
enum binary_call binary_call_before(const struct binary *binary, uint64_t address,
				    uint64_t *target);
