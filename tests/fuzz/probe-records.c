/*
 * One thread's ring under probes. The kernel writes it, so each record is well formed, but they may
 * come in any order and some may be lost. The first byte is the number of groups, and two bytes for
 * each probe give its site. Then each three bytes are a record.
 */
#include "tests/support/fuzz.h"

#include "count/probe_thread.h"

#include <sys/param.h>

enum {
	PROBES = 8,
	GROUPS = 3,
	RING_BYTES = 1024,
	START = 1 + 2 * PROBES,
};

struct fuzzed_sample {
	struct perf_event_header header;
	uint64_t id, time, count, enabled, running;
	uint64_t values[3]; /* an event and the clock, and then the hits */
	struct probe_raw raw;
	uint64_t abi, regs[PROBE_REGS];
};

struct fuzzed_ring {
	struct perf_event_mmap_page page;
	uint64_t words[RING_BYTES / sizeof(uint64_t)];
	uint64_t time, hits[GROUPS];
};

static void append(struct fuzzed_ring *ring, const struct fuzzed_sample *sample)
{
	for (size_t i = 0; i < sample->header.size; i++)
		memcpy((char *)ring->words + ring->page.data_head++ % RING_BYTES,
		       (const char *)sample + i, 1);
}

static void add_record(struct fuzzed_ring *ring, uint32_t groups, const uint8_t bytes[static 3])
{
	const uint32_t group = bytes[0] % 4U % groups, kind = bytes[0] >> 4;
	const bool is_hit = kind > 3;

	ring->time += bytes[0] & 4 ? bytes[2] : 0;
	ring->hits[group] += is_hit;

	struct fuzzed_sample sample = {
		{PERF_RECORD_SAMPLE,
		 .size = is_hit ? sizeof(sample) : offsetof(struct fuzzed_sample, raw)},
		group + (kind == 0 ? GROUPS : 0),
		ring->time,
		ARRAY_LEN(sample.values),
		ring->time + (bytes[0] & 8),
		ring->time,
		{ring->time, ring->time, ring->hits[group]},
		{.number = bytes[1] % 16},
		.regs = {(bytes[1] >> 4) * sizeof(uint64_t)}};

	if (kind == 1)
		sample.header.type = PERF_RECORD_EXIT;
	if (kind == 2) {
		sample.header.type = PERF_RECORD_MMAP;
		memcpy(&sample.running, "[uprobes]", sizeof("[uprobes]"));
	}
	if (kind != 4)
		append(ring, &sample);
}

/* No function can have taken longer than the thread has lived. */
static void check_totals(struct probed_thread *thread, uint64_t life, uint64_t hits)
{
	static const uint64_t no_cost[REGION_WORDS];
	scoped(thread_totals_free) struct thread_totals totals = probe_calls_totals(
		&thread->calls,
		(struct probe_totals_request){&thread->now, 0, no_cost, true, true});
	uint64_t calls = 0;

	vec_each(total, &totals) {
		calls += total->region ? total->calls : 0;
		if (total->region && total->words[WORD_TIME] > life + 2 * total->calls + 2)
			abort();
	}
	if (totals.damaged || calls > hits)
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size < START)
		return 0;

	const uint32_t count = 1U + *data % GROUPS;
	const struct strings functions = {(char *[]){(char[]){"f"}, (char[]){"g"}, (char[]){"h"}},
					  .len = 3};
	scoped(region_tree_free) struct region_tree tree = {.functions = &functions};
	struct region_config config = {1 + count * (WORD_VALUES + 1), count, .has_functions = true};
	struct fuzzed_ring ring = {0};
	struct perf_group groups[GROUPS] = {0};
	struct probed_member members[GROUPS];
	struct uprobe probes[PROBES];
	struct probe_plan plan = {{&config, count - 1, .tree = &tree},
				  &(struct probe_list){probes, .len = PROBES},
				  count - 1};
	struct probed_thread thread = {&plan, .groups = {groups, .len = count},
				       .members = {members, .len = count}};

	for (uint32_t i = 0; i < count; i++) {
		config.groups[i] = (struct region_group){
			.count = 1, .word = (uint16_t)(1 + i * (WORD_VALUES + 1))};
		plan.layout.counts_faults[config.groups[i].word + WORD_VALUES] = true;
		members[i] = (struct probed_member){i, i};
	}
	groups[count - 1] = (struct perf_group){
		.page = &ring.page, .ring = (char *)ring.words, .ring_size = RING_BYTES};
	for (size_t i = 0; i < PROBES; i++) {
		const uint8_t function = data[1 + 2 * i] % 3, kind = data[2 + 2 * i];

		probes[i] = (struct uprobe){.instruction.has_popped = kind & 4, .count = 1};
		probes[i].sites->code.function = function & 3;
		probes[i].sites->code.kind = kind & 3;
		probes[i].sites->code.is_jumped_to = (kind & 8) != 0;
		probes[i].sites->has_loop = kind & 16;
	}
	if (probe_calls_open(&thread.calls, &plan.layout))
		abort();
	for (size_t at = START; at + 3 <= size; at += 3) {
		add_record(&ring, count, data + at);
		probed_thread_drain(&thread);
	}
	check_totals(&thread, ring.time, ring.hits[count - 1]);
	probe_calls_close(&thread.calls);
	return 0;
}
