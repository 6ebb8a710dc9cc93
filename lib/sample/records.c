#include "sample/records.h"

#include "arch/unwind.h"
#include "base/clock.h"

#include <string.h>

struct task_id {
	uint32_t pid, tid;
};

/* What sample_id_all puts at the end of every record but a sample. */
struct trailer {
	struct task_id task;
	uint64_t time;
};

struct sample_start {
	uint64_t address;
	struct task_id task;
	uint64_t time;
};

struct mmap_start {
	struct task_id task;
	uint64_t start, size, offset;
	union {
		struct {
			uint64_t device, inode;
		};
		struct {
			uint8_t build_id_size, unused[3], build_id[20];
		};
	};
	uint32_t protection, flags;
};

struct task_change {
	uint32_t pid, parent, tid, parent_tid;
};

struct cursor {
	const char *at;
	size_t left;
};

/* The next `size` bytes, or NULL if the record is shorter. */
static const void *next(struct cursor *cursor, uint64_t size)
{
	const char *at = cursor->at;

	if (size > cursor->left || size % sizeof(uint64_t))
		return NULL;
	cursor->at += size;
	cursor->left -= size;
	return at;
}

static const char *next_text(const struct cursor *cursor)
{
	return memchr(cursor->at, 0, cursor->left) ? cursor->at : NULL;
}

static size_t *thread_count(struct records *records, uint32_t pid)
{
	const uint32_t number = intern_add(&records->pids, &pid, sizeof(pid));

	if (number == records->threads.len)
		vec_push(&records->threads, 0);
	return &records->threads.at[number];
}

/* Each thread has a running total of its own on each CPU. */
static bool read_others(struct records *records, struct cursor *cursor, uint32_t ring, uint32_t tid,
			uint64_t *others)
{
	const size_t count = records->events - 1;
	const uint64_t *group = next(cursor, (2 + count) * sizeof(uint64_t));
	const uint32_t key[] = {ring, tid};

	if (!group)
		return false;

	const size_t first = count * intern_add(&records->readers, key, sizeof(key));

	while (records->counts.len < first + count)
		vec_push(&records->counts, 0);
	for (size_t i = 0; i < count; i++) {
		uint64_t *last = &records->counts.at[first + i];
		const uint64_t now = group[2 + i];

		/* A total that falls belongs to a new thread with an old id. */
		others[i] = now >= *last ? now - *last : now;
		*last = now;
	}
	return true;
}

/* Leaves `regs` NULL for a task with no 64-bit user context. */
static bool read_stack(struct cursor *cursor, struct collector_stack *stack)
{
	const uint64_t *abi = next(cursor, sizeof(*abi));

	if (!abi || *abi != PERF_SAMPLE_REGS_ABI_64)
		return abi;
	stack->regs = next(cursor, UNWIND_REGS * sizeof(uint64_t));

	const uint64_t *room = stack->regs ? next(cursor, sizeof(*room)) : NULL;

	if (!room || !*room)
		return room;
	stack->bytes = next(cursor, *room);

	const uint64_t *used = stack->bytes ? next(cursor, sizeof(*used)) : NULL;

	if (!used || *used > *room)
		return false;
	stack->size = *used;
	return true;
}

static bool add_sample(struct records *records, uint32_t ring, uint16_t misc, struct cursor *cursor)
{
	const struct sample_start *start = next(cursor, sizeof(*start));
	const uint64_t *period = records->period ? &records->period : next(cursor, sizeof(*period));
	uint64_t others[COLLECTOR_MAX_EVENTS];
	struct collector_stack stack = {0};

	if (!start || !period ||
	    (records->events > 1 && !read_others(records, cursor, ring, start->task.tid, others)) ||
	    (records->stacks && !read_stack(cursor, &stack)))
		return false;

	struct collector_sample sample = {
		.pid = start->task.pid,
		.tid = start->task.tid,
		.address = start->address,
		.kernel = (misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER,
		.weight = *period,
		.stack = stack.regs ? &stack : NULL,
		.others = records->events > 1 ? others : NULL,
	};

	/* A PMU's interrupt comes late, and may find that the thread has entered the kernel. */
	if (sample.kernel && records->user_only && stack.regs) {
		sample.address = stack.regs[UNWIND_NATIVE->pc];
		sample.kernel = false;
	}
	collector_add(records->collector, &sample);
	return true;
}

/* A record may be read long after its time, and the file may have been overwritten in between. */
static uint64_t wall_time_of(const struct records_ring *ring)
{
	const uint64_t now = clock_ns(CLOCK_MONOTONIC);

	return clock_ns(CLOCK_REALTIME) - (now > ring->time ? now - ring->time : 0);
}

static bool add_mapping(struct records *records, uint32_t ring, uint16_t misc,
			struct cursor *cursor)
{
	const struct mmap_start *start = next(cursor, sizeof(*start));
	const bool has_id = misc & PERF_RECORD_MISC_MMAP_BUILD_ID;
	const char *path = next_text(cursor);

	if (!start || !path || (has_id && start->build_id_size > sizeof(start->build_id)))
		return false;
	collector_map(records->collector, start->task.pid,
		      &(struct collector_mapping){
			      .start = start->start,
			      .size = start->size,
			      .offset = start->offset,
			      .path = path,
			      .build_id = start->build_id,
			      .build_id_size = has_id ? start->build_id_size : 0,
			      .inode = has_id ? 0 : start->inode,
			      .time_ns = wall_time_of(&records->rings[ring]),
		      });
	return true;
}

static bool add_name(struct records *records, uint16_t misc, struct cursor *cursor)
{
	const struct task_id *task = next(cursor, sizeof(*task));
	const char *name = next_text(cursor);

	if (!task || !name)
		return false;
	if (misc & PERF_RECORD_MISC_COMM_EXEC)
		collector_exec(records->collector, task->pid);
	collector_name(records->collector, task->pid, task->tid, name);
	return true;
}

static bool change_task(struct records *records, bool born, struct cursor *cursor)
{
	const struct task_change *task = next(cursor, sizeof(*task));

	if (!task)
		return false;

	size_t *threads = thread_count(records, task->pid);

	if (born && task->pid != task->parent) {
		collector_fork(records->collector, task->parent, task->pid);
		*threads = 1;
	} else if (born) {
		++*threads;
	} else if (*threads && --*threads == 0 && !records->lost) {
		/* After a loss, a thread whose birth we missed may still need the mappings. */
		collector_exit(records->collector, task->pid);
	}
	return true;
}

/* The count is the last of `words`. */
static bool add_loss(struct records *records, struct cursor *cursor, size_t words)
{
	const uint64_t *fields = next(cursor, words * sizeof(*fields));

	if (fields)
		records->lost += fields[words - 1];
	return fields;
}

static bool add_record(struct records *records, uint32_t ring,
		       const struct perf_event_header *header)
{
	struct cursor cursor = {(const char *)(header + 1), header->size - sizeof(*header)};

	switch (header->type) {
	case PERF_RECORD_SAMPLE:
		return add_sample(records, ring, header->misc, &cursor);
	case PERF_RECORD_MMAP2:
		return add_mapping(records, ring, header->misc, &cursor);
	case PERF_RECORD_COMM:
		return add_name(records, header->misc, &cursor);
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		return change_task(records, header->type == PERF_RECORD_FORK, &cursor);
	case PERF_RECORD_LOST:
		return add_loss(records, &cursor, 2);
	case PERF_RECORD_LOST_SAMPLES:
		return add_loss(records, &cursor, 1);
	case PERF_RECORD_THROTTLE:
		records->throttled++;
		return true;
	default:
		return true;
	}
}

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
	if (left > ring->size || header->size > left || header->size % sizeof(uint64_t) ||
	    header->size < sizeof(*header) + sizeof(struct trailer)) {
		records->malformed++;
		ring->tail = ring->head;
		return false;
	}

	const size_t offset = header->type == PERF_RECORD_SAMPLE
				      ? sizeof(*header) + offsetof(struct sample_start, time)
				      : header->size - sizeof(uint64_t);

	ring->time = *(const uint64_t *)ring_at(ring, ring->tail + offset);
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
	if (!add_record(records, (uint32_t)(ring - records->rings), header))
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

void records_begin(struct records *records, uint32_t pid)
{
	*thread_count(records, pid) = 1;
}

size_t records_survivors(const struct records *records)
{
	size_t count = 0;

	vec_each(threads, &records->threads)
		count += *threads > 0;
	return count;
}

void records_free(struct records *records)
{
	intern_free(&records->pids);
	intern_free(&records->readers);
	vec_free(&records->threads);
	vec_free(&records->counts);
}
