#include "arch/instruction.h"

/* LR is column 65. A function saves it in its caller's frame. */
const struct unwind_arch unwind_ppc64 = {
	.machine = "ppc64le",
	.perf_mask = UINT64_C(0x11ffffffff),
	.count = 34,
	.columns = {UNWIND_COLUMNS_0_TO_31, UNWIND_NO_COLUMN, 65},
	.pc = 32,
	.sp = 1,
	.link = 33,
	.code_mask = UINT64_MAX,
	.chain = 1,
	.return_offset = 16,
	.return_in_next = true,
	.frame = 31,
	.preserved = 0xffffc000,
	.alignment = 4,
	.decode = instruction_ppc64,
};
