#include "arch/unwind.h"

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
};
