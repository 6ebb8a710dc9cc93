#include "arch/unwind.h"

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
};
