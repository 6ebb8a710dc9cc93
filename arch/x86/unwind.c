#include "arch/instruction.h"

/* The registers start 40 bytes into a ucontext. */
static uint16_t signal_place(unsigned int slot)
{
	static const uint8_t order[] = {13, 11, 14, 12, 9, 8, 10, 15, 16, 0, 1, 2, 3, 4, 5, 6, 7};

	return (uint16_t)(40 + 8 * order[slot]);
}

/* DWARF numbers the registers ax, dx, cx, bx; column 16 is the return address. */
const struct unwind_arch unwind_x86_64 = {
	.machine = "x86_64",
	.perf_mask = UINT64_C(0xff01ff),
	.count = 17,
	.columns = {0, 3, 2, 1, 4, 5, 6, 7, 16, 8, 9, 10, 11, 12, 13, 14, 15},
	.pc = 8,
	.sp = 7,
	.link = 8,
	.code_mask = UINT64_MAX,
	.chain = 6,
	.return_offset = 8,
	.frame = 6,
	.preserved = 0x1e042,
	.alignment = 1,
	.decode = instruction_x86_64,
	.sigreturn = {{0x48, 0xc7, 0xc0, 0x0f, 0x00, 0x00, 0x00, 0x0f, 0x05}, 9, 7, signal_place},
};
