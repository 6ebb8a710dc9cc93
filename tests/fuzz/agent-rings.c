/*
 * The program may write anything into the shared memory, at any time. After a byte of options, each
 * step of the input is an action, a place, a length and that many bytes.
 */
#include "tests/support/fuzz.h"

#include "tests/support/samples.h"

enum {
	SLOTS = 4,
	MOST_DRAINS = 8, /* each may read every ring in full */
};

static void overwrite(void *object, size_t size, size_t at, const uint8_t *bytes, size_t len)
{
	at %= size;
	memcpy((char *)object + at, bytes, len < size - at ? len : size - at);
}

static void drain(struct rings *rings)
{
	if (error_discard(rings_drain(rings)))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	scoped(rings_close) struct rings rings = {0};
	scoped(agent_samples_close) struct agent_samples samples = {0};
	scoped(python_names_free) struct python_names python = {0};
	int drains = 0;

	if (!size)
		return 0;

	const struct agent_config config = {
		.flat = *data & 1 ? 1 + (*data >> 2 & 1) : 0,
		.groups[0].at = {{.reads = *data >> 1 & 1}, {.in_windows = true}}};
	scoped(collector_freep) struct collector *collector =
		samples_collector(1U + config.groups->at->reads, 0);

	if (error_discard(rings_open(&rings, &config)))
		abort();
	agent_samples_open(&samples, &rings, collector_sink(collector), true);
	samples.python = &python;
	samples_join(&rings, INT32_MAX);
	for (size_t at = 1; at + 3 <= size && at + 3 + data[at + 2] <= size;
	     at += 3U + data[at + 2]) {
		const uint32_t slot = data[at] / 4U % SLOTS;
		const uint8_t place = data[at + 1], len = data[at + 2], *bytes = &data[at + 3];

		if (data[at] % 4 == 0)
			samples_append(&rings, slot, bytes, len);
		else if (data[at] % 4 == 1)
			overwrite(&rings.header->slots[slot], sizeof(struct agent_slot), place,
				  bytes, len);
		else if (data[at] % 4 == 2)
			overwrite(&rings.header->serial, 2 * sizeof(uint64_t), place, bytes, len);
		else if (drains++ < MOST_DRAINS)
			drain(&rings);
	}
	drain(&rings);
	return 0;
}
