/* A word of options, and then the contents of two CPUs' rings, half each. Both rings wrap. */
#include "tests/support/fuzz.h"

#include "tests/support/kernel_rings.h"

enum {
	RING_BYTES = 8192
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size < 8)
		return 0;

	const size_t half = (size - 8) / 2;
	const bool wakings = (*data & 96) == 96;
	const struct kernel_rings_options options = {
		2,
		RING_BYTES / sizeof(uint64_t),
		RING_BYTES - 8U * data[1],
		.events = *data & 1 ? 2 : 1,
		.fields = (*data & 2 ? PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER : 0) |
			  (*data & 8 ? PERF_SAMPLE_ID : 0) | (wakings ? PERF_SAMPLE_RAW : 0),
		.chain_limit = *data & 4 ? 8 : 0,
		.user_only = *data & 16,
		.build_ids = true,
		.wall = *data & 32,
		.wakee_offset = wakings ? 8 : 0,
		.in_namespace = wakings && *data & 128};
	scoped(kernel_rings_freep) struct kernel_rings *rings = kernel_rings_new(options, NULL);

	for (size_t cpu = 0; cpu < 2; cpu++) {
		for (size_t i = 0; i < half; i++)
			((uint8_t *)kernel_rings_word(rings, cpu,
						      0))[(options.start + i) % RING_BYTES] =
				data[8 + cpu * half + i];
		rings->pages[cpu].data_head += half;
	}
	perf_rings_drain(rings->reader);
	if (rings->pages[0].data_tail != options.start + half ||
	    rings->pages[1].data_tail != options.start + half)
		abort();
	return 0;
}
