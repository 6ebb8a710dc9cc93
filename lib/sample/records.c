#include "sample/records.h"

#include <string.h>

static const void *ring_at(const struct records_ring *ring, uint64_t position)
{
	return ring->data + (position & (ring->size - 1));
}

/* Finds the time of the record at the tail. False if there is none. */
static bool peek(struct records *records, struct records_ring *ring)
{
	const struct perf_event_header *header = ring_at(ring, ring->tail);
	const uint64_t left = ring->head - ring->tail;

	if (!left)
		return false;

	const size_t offset = records_time_offset(records, header);

	if (left > ring->size || header->size > left || header->size % sizeof(uint64_t) ||
	    !offset) {
		records->malformed++;
		ring->tail = ring->head;
		return false;
	}
	ring->time = *(const uint64_t *)ring_at(ring, ring->tail + offset) +
		     (uint64_t)records->clock_shift_ns;
	return true;
}

static void consume(struct records *records, struct records_ring *ring)
{
	const struct perf_event_header *header = ring_at(ring, ring->tail);
	const size_t size = header->size;
	const size_t before_end = ring->size - (ring->tail & (ring->size - 1));

	if (size > before_end) {
		memcpy(records->wrapped, header, before_end);
		memcpy((char *)records->wrapped + before_end, ring->data, size - before_end);
		header = (const void *)records->wrapped;
	}
	if (!records_decode(records, ring, header))
		records->malformed++;
	ring->tail += size;
	/* Release: the kernel must not reuse the space before we have read it. */
	__atomic_store_n(&ring->page->data_tail, ring->tail, __ATOMIC_RELEASE);
}

static bool is_due(const struct records_ring *ring)
{
	return ring->tail != ring->head && (int64_t)(ring->due - ring->tail) > 0;
}

/* The ring with the oldest record, and the time of the next oldest; NULL once none is due. */
static struct records_ring *oldest_ring(const struct records *records, uint64_t *until)
{
	struct records_ring *oldest = NULL;
	bool due = false;

	*until = UINT64_MAX;
	for (size_t i = 0; i < records->ring_count; i++) {
		struct records_ring *later = &records->rings[i];

		if (later->tail == later->head)
			continue;
		due |= is_due(later);
		if (!oldest || later->time < oldest->time) {
			struct records_ring *displaced = oldest;

			oldest = later;
			later = displaced;
		}
		if (later && later->time < *until)
			*until = later->time;
	}
	return due ? oldest : NULL;
}

/*
 * A sample may depend on a mapping in another CPU's ring. So the heads are read twice: whatever
 * came before a record that the first look found is there by the second.
 */
void records_drain(struct records *records)
{
	struct records_ring *const end = records->rings + records->ring_count;
	struct records_ring *ring;
	uint64_t until;

	for (ring = records->rings; ring < end; ring++)
		ring->due = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
	for (ring = records->rings; ring < end; ring++) {
		ring->head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
		peek(records, ring);
	}
	while ((ring = oldest_ring(records, &until))) {
		do
			consume(records, ring);
		while (peek(records, ring) && ring->time <= until && is_due(ring));
	}
}

void records_free(struct records *records)
{
	roster_free(&records->roster);
	intern_free(&records->readers);
	vec_free(&records->readings);
}
