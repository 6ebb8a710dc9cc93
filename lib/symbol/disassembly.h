/* A function's instructions as binutils' objdump shows them, and the loops among them. */
#pragma once

#include "symbol/module.h"

#define INSTRUCTION_NONE SIZE_MAX

struct instruction {
	uint64_t address;
	char *text;
	size_t target; /* the instruction of this function that it jumps to, or INSTRUCTION_NONE */
	bool falls_through; /* the next instruction may follow it */
	bool is_call, is_system_call;
	bool is_indirect; /* it jumps to a computed address, as a switch does */
};

/* Instructions from `first` to `last`, which jumps back. Two loops nest, or do not meet. */
struct disassembly_loop {
	size_t first, last;
};

struct disassembly {
	VEC(struct instruction);
	struct {
		VEC(struct disassembly_loop);
	} loops; /* by `first` */
};

void disassembly_free(struct disassembly *code);

/* Runs `objdump`, or if that is NULL the one for the open module's processor. */
struct error *disassembly_read(const struct module *module, uint64_t start, uint64_t end,
			       const char *objdump, struct disassembly *code);

/* Takes in objdump's output. Lines that hold no instruction are ignored. */
void disassembly_parse(const char *listing, struct disassembly *code);

/* The last instruction that starts at or before the address, or INSTRUCTION_NONE. */
size_t disassembly_find(const struct disassembly *code, uint64_t address);
