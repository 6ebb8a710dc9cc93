/* Made-up rings of the kernel's, with a reader, a decoder and a collector behind them. */
#pragma once

#include "sample/perf_rings.h"
#include "tests/support/samples.h"

struct kernel_rings_options {
	size_t rings, words; /* each ring has that many, a power of two */
	uint64_t start;      /* where in each the first record goes */
	size_t events;       /* above one, the others are read at each sample */
	uint64_t period;     /* with 0, each sample has its own */
	uint64_t fields;     /* of sample_type, beside the address, the task and the time */
	uint64_t chain_limit;
	bool user_only, attached, build_ids;
	bool wall;           /* the last ring is for threads that leave the CPU */
	size_t wakee_offset; /* with that, the first ring is for wakings */
	bool in_namespace;
};

struct kernel_rings {
	struct kernel_rings_options options;
	struct perf_event_mmap_page *pages;
	uint64_t *data;
	struct sample_host host;
	struct collector *collector;
	struct decoder *decoder;
	struct perf_rings *reader;
};

/* With `sink`, the samples go there and not to the collector. */
static inline struct kernel_rings *kernel_rings_new(struct kernel_rings_options options,
						    struct sink *sink)
{
	struct kernel_rings *rings = xcalloc(1, sizeof(*rings));
	struct decoder_event event = {.chain_limit = options.chain_limit,
				      .user_only = options.user_only,
				      .wakee_offset = options.wakee_offset};

	event.full.attr = (struct perf_event_attr){
		.sample_period = options.period,
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			       options.fields | (options.period ? 0 : PERF_SAMPLE_PERIOD) |
			       (options.events > 1 ? PERF_SAMPLE_READ : 0) |
			       (options.chain_limit ? PERF_SAMPLE_CALLCHAIN : 0),
		.read_format = PERF_FORMAT_GROUP,
		.inherit = 1,
		.sample_id_all = 1,
		.sample_regs_user = UNWIND_NATIVE->perf_mask};
	if (options.build_ids)
		event_attr_ask_build_id(&event.full);
	*rings = (struct kernel_rings){
		options,
		xcalloc(options.rings, sizeof(*rings->pages)),
		xcalloc(options.rings * options.words, sizeof(uint64_t)),
		{UNWIND_NATIVE, .live = true},
		.collector = samples_collector(options.events ?: 1, options.wall ? 10 : 0)};
	rings->decoder =
		decoder_new(&(struct decoder_config){sink ?: collector_sink(rings->collector),
						     &rings->host,
						     {.attached = options.attached,
						      .all_sampled = options.wakee_offset,
						      .wall = options.wall},
						     .in_namespace = options.in_namespace});
	decoder_add_event(rings->decoder, &event);
	event.leaving = true;
	event.wakee_offset = 0;
	decoder_add_event(rings->decoder, &event);
	rings->reader = perf_rings_new(rings->decoder);
	for (uint32_t i = 0; i < options.rings; i++) {
		rings->pages[i].data_head = rings->pages[i].data_tail = options.start;
		perf_rings_add(rings->reader,
			       &(struct perf_ring){
				       &rings->pages[i], (char *)&rings->data[i * options.words],
				       options.words * sizeof(uint64_t),
				       options.wall && i + 1 == options.rings, .cpu = i});
	}
	return rings;
}

static inline void kernel_rings_freep(struct kernel_rings **pointer)
{
	struct kernel_rings *rings = *pointer;

	perf_rings_free(rings->reader);
	decoder_free(rings->decoder);
	collector_freep(&rings->collector);
	free(rings->pages);
	free(rings->data);
	free(rings);
}

static inline uint64_t *kernel_rings_word(const struct kernel_rings *rings, size_t ring,
					  uint64_t position)
{
	return &rings->data[ring * rings->options.words +
			    (position / sizeof(uint64_t) & (rings->options.words - 1))];
}

/* Appends a record of user code, full or not. */
static inline void kernel_rings_put(struct kernel_rings *rings, size_t ring, uint32_t type,
				    const uint64_t *words, size_t count)
{
	const uint64_t header =
		type | (uint64_t)PERF_RECORD_MISC_USER << 32 | (8 + 8 * count) << 48;
	__u64 *head = &rings->pages[ring].data_head;

	for (size_t i = 0; i <= count; i++, *head += sizeof(uint64_t))
		*kernel_rings_word(rings, ring, *head) = i ? words[i - 1] : header;
}
