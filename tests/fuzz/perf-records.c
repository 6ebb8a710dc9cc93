/* A word of options, and then the contents of two CPUs' rings, half each. Both rings wrap. */
#include "tests/support/fuzz.h"

#include "sample/records.h"
#include "tests/support/samples.h"

enum {
	RING_BYTES = 8192
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct records records;
	static uint64_t memory[2][RING_BYTES / sizeof(uint64_t)];
	struct perf_event_mmap_page pages[2] = {0};
	struct records_ring rings[2];

	if (size < 8)
		return 0;

	const size_t half = (size - 8) / 2;
	const uint64_t start = RING_BYTES - 8U * data[1];

	memset(memory, 0, sizeof(memory));
	for (size_t cpu = 0; cpu < 2; cpu++) {
		for (size_t i = 0; i < half; i++)
			((uint8_t *)memory[cpu])[(start + i) % RING_BYTES] =
				data[8 + cpu * half + i];
		pages[cpu].data_head = start + half;
		rings[cpu] = (struct records_ring){&pages[cpu], (char *)memory[cpu], RING_BYTES,
						   .tail = start};
	}
	records = (struct records){.events = *data & 1 ? 2 : 1,
				   .stacks = *data & 2,
				   .chain_limit = *data & 4 ? 8 : 0,
				   .build_ids = true,
				   .ids = *data & 8,
				   .user_only = *data & 16,
				   .roster.wall = *data & 32};
	rings[1].switches = records.roster.wall;

	scoped(collector_freep) struct collector *collector = samples_collector(records.events);

	if (records.roster.wall && records.events == 1)
		collector_keep_waits(collector, 1000);
	records.roster.sink = collector_sink(collector);
	records.rings = rings;
	records.ring_count = 2;
	records_drain(&records);
	if (rings[0].tail != start + half || rings[1].tail != start + half)
		abort();
	records_free(&records);
	return 0;
}
