#include "arch/instruction.h"

/* A siginfo, the start of a ucontext and the fault address come first. */
static uint16_t signal_place(unsigned int slot)
{
	return (uint16_t)(128 + 176 + 8 + 8 * slot);
}

/* Pointer authentication signs a return address in the bits above the 48 of user space. */
const struct unwind_arch unwind_arm64 = {
	.machine = "aarch64",
	.perf_mask = UINT64_C(0x1ffffffff),
	.count = 33,
	.columns = {UNWIND_COLUMNS_0_TO_31, UNWIND_NO_COLUMN},
	.pc = 32,
	.sp = 31,
	.link = 30,
	.code_mask = (UINT64_C(1) << 48) - 1,
	.chain = 29,
	.return_offset = 8,
	.frame = 29,
	.preserved = 0x3ff80000,
	.alignment = 4,
	.decode = instruction_arm64,
	.sigreturn = {{0x68, 0x11, 0x80, 0xd2, 0x01, 0x00, 0x00, 0xd4}, 8, 4, signal_place},
};
