#include "sample/perf_rings.h"

#include <string.h>

struct ring_place {
	struct perf_ring ring;
	uint64_t tail, due, head; /* read so far; to be read in this pass; safe to read */
};

/* A ring, by the time of the record at its tail. */
struct ring_turn {
	uint64_t time;
	struct ring_place *place;
};

struct perf_rings {
	VEC(struct ring_place);
	struct decoder *decoder;
	struct {
		VEC(struct ring_turn);
	} heap; /* the oldest first */
	struct {
		VEC(uint64_t);
	} barriers; /* the times of the records that no sample may overtake, in order */
	uint64_t wrapped[(UINT16_MAX + 1) / sizeof(uint64_t)];
};

struct perf_rings *perf_rings_new(struct decoder *decoder)
{
	struct perf_rings *rings = xcalloc(1, sizeof(*rings));

	rings->decoder = decoder;
	return rings;
}

void perf_rings_add(struct perf_rings *rings, const struct perf_ring *ring)
{
	vec_push(rings, {*ring, .tail = ring->page->data_tail});
}

void perf_rings_free(struct perf_rings *rings)
{
	if (!rings)
		return;
	vec_free(&rings->heap);
	vec_free(&rings->barriers);
	vec_free(rings);
	free(rings);
}

static const void *ring_at(const struct perf_ring *ring, uint64_t position)
{
	return ring->data + (position & (ring->size - 1));
}

/* Gives the time of the record at a position before the head. False if it is malformed. */
static bool peek(const struct perf_rings *rings, const struct ring_place *place, uint64_t position,
		 uint64_t *time)
{
	const struct perf_event_header *header = ring_at(&place->ring, position);
	const size_t offset = decoder_time_offset(rings->decoder, place->ring.event, header);
	const uint64_t left = place->head - position;

	if (left > place->ring.size || header->size > left || header->size % sizeof(uint64_t) ||
	    !offset)
		return false;
	*time = *(const uint64_t *)ring_at(&place->ring, position + offset);
	return true;
}

static bool is_barrier(const struct perf_rings *rings, const struct ring_place *place,
		       uint64_t position)
{
	const struct perf_event_header *header = ring_at(&place->ring, position);

	return header->type != PERF_RECORD_SAMPLE ||
	       !decoder_may_reorder(rings->decoder, place->ring.event);
}

static void find_barriers(struct perf_rings *rings, const struct ring_place *place)
{
	uint64_t time = 0;

	for (uint64_t at = place->tail; at != place->head && peek(rings, place, at, &time);
	     at += ((const struct perf_event_header *)ring_at(&place->ring, at))->size) {
		if (is_barrier(rings, place, at))
			vec_push(&rings->barriers, time);
	}
}

/* Release: the kernel must not reuse the space before we have read it. */
static void move_tail(struct ring_place *place, uint64_t tail)
{
	place->tail = tail;
	__atomic_store_n(&place->ring.page->data_tail, tail, __ATOMIC_RELEASE);
}

/* False if the ring has no further record. What follows a malformed one cannot be found. */
static bool peek_tail(const struct perf_rings *rings, struct ring_place *place, uint64_t *time)
{
	if (place->tail == place->head)
		return false;
	if (peek(rings, place, place->tail, time))
		return true;
	decoder_counts(rings->decoder)->malformed++;
	move_tail(place, place->head);
	return false;
}

static void consume(struct perf_rings *rings, struct ring_place *place)
{
	const struct perf_ring *ring = &place->ring;
	const struct perf_event_header *header = ring_at(ring, place->tail);
	const size_t size = header->size;
	const size_t before_end = ring->size - (place->tail & (ring->size - 1));

	if (size > before_end) {
		memcpy(rings->wrapped, header, before_end);
		memcpy((char *)rings->wrapped + before_end, ring->data, size - before_end);
		header = (const void *)rings->wrapped;
	}

	const uint32_t event = ring->shared && header->type == PERF_RECORD_SAMPLE
				       ? decoder_find_event(rings->decoder, header)
				       : ring->event;

	if (event == DECODER_UNKNOWN)
		decoder_counts(rings->decoder)->malformed++;
	else
		decoder_take(rings->decoder, event, ring->cpu, header);
	move_tail(place, place->tail + size);
}

static bool is_due(const struct ring_place *place)
{
	return (int64_t)(place->due - place->tail) > 0;
}

/* At equal times the earlier ring goes first, so a sample comes before the wait after it. */
static bool is_older(struct ring_turn a, struct ring_turn b)
{
	return a.time < b.time || (a.time == b.time && a.place < b.place);
}

static void sift_down(struct perf_rings *rings, size_t at)
{
	struct ring_turn *heap = rings->heap.at;
	const struct ring_turn turn = heap[at];

	for (size_t child; (child = 2 * at + 1) < rings->heap.len; at = child) {
		child += child + 1 < rings->heap.len && is_older(heap[child + 1], heap[child]);
		if (!is_older(heap[child], turn))
			break;
		heap[at] = heap[child];
	}
	heap[at] = turn;
}

/* Reads the oldest ring's next record, and with a sample all those up to the next barrier. */
static void take_turn(struct perf_rings *rings, uint64_t barrier)
{
	struct ring_turn *turn = &rings->heap.at[0];
	struct ring_place *place = turn->place;
	const bool alone = is_barrier(rings, place, place->tail);
	bool more;

	do {
		consume(rings, place);
		more = peek_tail(rings, place, &turn->time);
	} while (more && !alone && turn->time < barrier && !is_barrier(rings, place, place->tail) &&
		 is_due(place));
	if (!more)
		*turn = rings->heap.at[--rings->heap.len];
	sift_down(rings, 0);
}

static int compare_times(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

/*
 * A sample may depend on a mapping in another CPU's ring. So the heads are read twice: whatever
 * came before a record that the first look found is there by the second.
 */
void perf_rings_drain(struct perf_rings *rings)
{
	size_t due = 0;
	uint64_t time = 0;

	rings->heap.len = rings->barriers.len = 0;
	vec_each(place, rings)
		place->due = __atomic_load_n(&place->ring.page->data_head, __ATOMIC_ACQUIRE);
	vec_each(place, rings) {
		place->head = __atomic_load_n(&place->ring.page->data_head, __ATOMIC_ACQUIRE);
		find_barriers(rings, place);
		if (peek_tail(rings, place, &time))
			vec_push(&rings->heap, {time, place});
		due += is_due(place);
	}
	vec_sort(&rings->barriers, compare_times);
	for (size_t i = rings->heap.len / 2; i--;)
		sift_down(rings, i);
	for (size_t next = 0; due && rings->heap.len;) {
		const struct ring_place *place = rings->heap.at[0].place;

		while (next < rings->barriers.len &&
		       rings->barriers.at[next] < rings->heap.at[0].time)
			next++;
		due -= is_due(place);
		take_turn(rings,
			  next < rings->barriers.len ? rings->barriers.at[next] : UINT64_MAX);
		due += is_due(place);
	}
}
