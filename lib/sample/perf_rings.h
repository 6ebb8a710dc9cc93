/*
 * Reads the kernel's ring buffers, up to three for each CPU, into a decoder.
 *
 * A sample must come after the changes that happened before it, on any CPU, since those say what
 * its addresses mean. Among themselves, samples need no order. So between two changes each ring is
 * read in one stretch, and a record costs about the same with 2,000 rings as with two.
 */
#pragma once

#include "sample/decoder.h"

struct perf_ring {
	struct perf_event_mmap_page *page;
	const char *data;
	size_t size;    /* a power of two */
	uint32_t event; /* the decoder's, whose samples it holds */
	uint32_t cpu;
	bool shared; /* it has other events' too, whose records start and end alike */
};

struct perf_rings;

/* The decoder must outlive it. Each ring is read from its data_tail on. */
struct perf_rings *perf_rings_new(struct decoder *decoder);
void perf_rings_add(struct perf_rings *rings, const struct perf_ring *ring);
void perf_rings_free(struct perf_rings *rings);

/* Reads at least all that was written before the call. */
void perf_rings_drain(struct perf_rings *rings);
