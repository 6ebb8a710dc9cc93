/* What each of the kernel's records means. perf_event_open(2) gives their layouts. */
#include "sample/records.h"

#include "arch/unwind.h"
#include "base/clock.h"

#include <string.h>

struct record_task {
	uint32_t pid, tid;
};

/* What sample_id_all puts at the end of every record but a sample. An id may follow. */
struct record_trailer {
	struct record_task task;
	uint64_t time;
};

struct record_sample {
	uint64_t address;
	struct record_task task;
	uint64_t time;
};

struct record_mmap {
	struct record_task task;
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

struct record_cursor {
	const char *at;
	size_t left;
};

/* The next `size` bytes, or NULL if the record is shorter. */
static const void *next(struct record_cursor *cursor, uint64_t size)
{
	const char *at = cursor->at;

	if (size > cursor->left || size % sizeof(uint64_t))
		return NULL;
	cursor->at += size;
	cursor->left -= size;
	return at;
}

static const char *next_text(const struct record_cursor *cursor)
{
	return memchr(cursor->at, 0, cursor->left) ? cursor->at : NULL;
}

/* What is kept of one thread on one CPU. It starts as zeros. */
static uint64_t *find_reader(struct records *records, const struct records_ring *ring, uint32_t tid,
			     const struct roster_thread *thread)
{
	const uint32_t key[] = {(uint32_t)(ring - records->rings), tid, thread->births};
	const size_t first = records->events * intern_add(&records->readers, key, sizeof(key));

	while (records->readings.len < first + records->events)
		vec_push(&records->readings, 0);
	return &records->readings.at[first];
}

/* The group's running totals follow their number and the leader's. */
static bool read_others(const struct records *records, struct record_cursor *cursor,
			uint64_t *reader, uint64_t *others)
{
	const uint64_t *group = next(cursor, (1 + records->events) * sizeof(uint64_t));

	for (size_t i = 1; group && i < records->events; i++) {
		const uint64_t now = group[1 + i];

		/* A total that falls belongs to a new thread with an old id. */
		others[i - 1] = now >= reader[i] ? now - reader[i] : now;
		reader[i] = now;
	}
	return group;
}

/* Each part of the chain starts with a mark, and then the address at which that code was. */
static bool read_chain(const struct records *records, struct record_cursor *cursor,
		       struct sink_sample *sample)
{
	const uint64_t *count = next(cursor, sizeof(*count));
	const uint64_t *words = count && *count <= UINT16_MAX ? next(cursor, 8 * *count) : NULL;
	uint64_t addresses = 0;

	for (size_t mark = 0, end = 0; words && mark < *count; mark = end) {
		for (end = mark + 1; end < *count && words[end] < PERF_CONTEXT_MAX;)
			end++;
		if (end == mark + 1)
			continue;
		addresses += end - mark - 1;

		const struct sink_returns returns = {words + mark + 2, end - mark - 2,
						     addresses >= records->chain_limit};

		if (words[mark] == PERF_CONTEXT_KERNEL) {
			sample->kernel_returns = returns;
		} else if (words[mark] == PERF_CONTEXT_USER) {
			sample->user_address = words[mark + 1];
			sample->user_returns = returns;
		}
	}
	return words;
}

static bool read_stack(struct records *records, struct record_cursor *cursor,
		       struct sink_sample *sample, struct sink_stack *stack)
{
	const uint64_t *abi = next(cursor, sizeof(*abi));

	/* The kernel's own threads have no user registers. */
	if (!abi || *abi == PERF_SAMPLE_REGS_ABI_NONE)
		return abi;
	stack->regs = next(cursor, UNWIND_REGS * sizeof(uint64_t));
	if (!stack->regs)
		return false;
	sample->user_address = stack->regs[UNWIND_NATIVE->pc];
	if (*abi != PERF_SAMPLE_REGS_ABI_64) {
		records->narrow_stacks++;
		sample->user_returns.cut = true;
		return true;
	}
	sample->stack = stack;

	const uint64_t *room = next(cursor, sizeof(*room));

	if (!room || !*room)
		return room;
	stack->bytes = next(cursor, *room);

	const uint64_t *used = stack->bytes ? next(cursor, sizeof(*used)) : NULL;

	if (!used || *used > *room)
		return false;
	stack->size = *used;
	return true;
}

static void deliver(const struct records *records, struct sink_sample sample, unsigned int mode)
{
	const struct sink_returns *returns = &sample.user_returns;
	struct sink_chain chain;

	sample.kernel = mode != PERF_RECORD_MISC_USER;
	if (sample.kernel ? records->drop_kernel : records->drop_user)
		return;
	/* Our kernel's names mean nothing for a guest's or a hypervisor's addresses. */
	if (sample.kernel && mode != PERF_RECORD_MISC_KERNEL)
		sample.address = UINT64_MAX;
	/* Even a user event's interrupt may come so late that the thread has entered the kernel. */
	if (sample.kernel && records->user_only && sample.user_address) {
		sample.address = sample.user_address;
		sample.kernel = false;
	}
	/* POWER's first return address is LR, which also stands in for the first frame's slot. */
	if (UNWIND_NATIVE->return_in_next && returns->count) {
		chain = (struct sink_chain){returns->at[0], returns->at, returns->count,
					    returns->cut};
		sample.chain = &chain;
	}
	records->roster.sink->add(records->roster.sink, &sample);
}

static bool add_sample(struct records *records, const struct records_ring *ring, unsigned int mode,
		       struct record_cursor *cursor)
{
	const struct record_sample *start = next(cursor, sizeof(*start));
	const uint64_t *id = records->ids ? next(cursor, sizeof(*id)) : &(const uint64_t){0};
	const uint64_t *period = records->period ? &records->period : next(cursor, sizeof(*period));

	if (!start || !id || !period)
		return false;

	const struct record_task task = start->task;
	const struct roster_thread *thread =
		roster_meet(&records->roster, task.pid, task.tid, ring->time);
	uint64_t *reader = find_reader(records, ring, task.tid, thread);
	uint64_t others[COLLECTOR_MAX_EVENTS];
	struct sink_stack stack = {0};
	struct sink_sample sample = {.pid = task.pid,
				     .tid = task.tid,
				     .time_ns = ring->time,
				     .address = start->address,
				     .weight = *period,
				     .leaving = ring->switches,
				     .others = records->events > 1 ? others : NULL};

	/* A thread that started while we attached may have inherited the events and been given
	 * them. */
	reader[0] = reader[0] ?: *id;
	if (reader[0] != *id || (records->roster.wall && thread->ended))
		return true;
	if ((sample.others && !read_others(records, cursor, reader, others)) ||
	    (records->chain_limit && !read_chain(records, cursor, &sample)) ||
	    (records->stacks && !read_stack(records, cursor, &sample, &stack)))
		return false;
	records->strangers +=
		mode == PERF_RECORD_MISC_USER && roster_is_stranger(&records->roster, task.pid);
	deliver(records, sample, mode);
	return true;
}

/* A record may be read long after its time, and the file may have been overwritten in between. */
static uint64_t wall_time_of(const struct records_ring *ring)
{
	const uint64_t now = clock_ns(CLOCK_MONOTONIC);

	return clock_ns(CLOCK_REALTIME) - (now > ring->time ? now - ring->time : 0);
}

static bool add_mapping(struct records *records, const struct records_ring *ring, uint16_t misc,
			struct record_cursor *cursor)
{
	const struct record_mmap *start = next(cursor, sizeof(*start));
	/* The flag alone may be left over from another tool's copy of the record. */
	const bool has_id = records->build_ids && misc & PERF_RECORD_MISC_MMAP_BUILD_ID;
	const char *path = next_text(cursor);

	if (!start || !path || (has_id && start->build_id_size > sizeof(start->build_id)))
		return false;

	const struct sink_mapping mapping = {
		.start = start->start,
		.size = start->size,
		.offset = start->offset,
		.path = path,
		.build_id = start->build_id,
		.build_id_size = has_id ? start->build_id_size : 0,
		.inode = has_id ? 0 : start->inode,
		.time_ns = wall_time_of(ring),
	};

	roster_meet(&records->roster, start->task.pid, start->task.tid, ring->time);
	sink_tell(records->roster.sink, SINK_MAP, start->task.pid, .mapping = &mapping);
	return true;
}

static bool add_name(struct records *records, const struct records_ring *ring, uint16_t misc,
		     struct record_cursor *cursor)
{
	const struct record_task *task = next(cursor, sizeof(*task));
	const char *name = next_text(cursor);

	if (!task || !name)
		return false;
	if (misc & PERF_RECORD_MISC_COMM_EXEC)
		roster_exec(&records->roster, task->pid, ring->time);
	roster_meet(&records->roster, task->pid, task->tid, ring->time);
	sink_tell(records->roster.sink, SINK_NAME, task->pid, task->tid, .name = name);
	return true;
}

static bool change_task(struct records *records, const struct records_ring *ring, bool born,
			struct record_cursor *cursor)
{
	const struct roster_change *raw = next(cursor, sizeof(*raw));

	if (!raw)
		return false;

	struct roster_change change = *raw;

	change.time_ns = ring->time;
	if (born)
		roster_fork(&records->roster, &change);
	/* After a loss, a thread whose birth we missed may still need the mappings. */
	else if (roster_exit(&records->roster, &change) && !records->lost)
		sink_tell(records->roster.sink, SINK_EXIT, .pid = change.pid);
	return true;
}

static void add_switch(struct records *records, const struct records_ring *ring,
		       const struct perf_event_header *header)
{
	const char *time = (const char *)header + records_time_offset(records, header);
	const struct record_trailer *trailer =
		(const void *)(time - offsetof(struct record_trailer, time));
	const struct record_task task = trailer->task;
	const enum sink_thread_state waiting = header->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT
						       ? THREAD_PREEMPTED
						       : THREAD_BLOCKED;

	if (!roster_meet(&records->roster, task.pid, task.tid, ring->time)->ended)
		sink_tell(records->roster.sink, SINK_STATE, task.pid, task.tid,
			  .state = header->misc & PERF_RECORD_MISC_SWITCH_OUT ? waiting
									      : THREAD_RUNNING,
			  .time_ns = ring->time);
}

/* The count is the last of `words`. */
static bool add_loss(struct records *records, struct record_cursor *cursor, size_t words)
{
	const uint64_t *fields = next(cursor, words * sizeof(*fields));

	if (fields)
		records->lost += fields[words - 1];
	return fields;
}

size_t records_time_offset(const struct records *records, const struct perf_event_header *header)
{
	const size_t id = records->ids ? sizeof(uint64_t) : 0;

	if (header->type == PERF_RECORD_SAMPLE)
		return header->size < sizeof(*header) + sizeof(struct record_sample)
			       ? 0
			       : sizeof(*header) + offsetof(struct record_sample, time);
	return header->size < sizeof(*header) + sizeof(struct record_trailer) + id
		       ? 0
		       : header->size - id - sizeof(uint64_t);
}

bool records_decode(struct records *records, const struct records_ring *ring,
		    const struct perf_event_header *header)
{
	struct record_cursor cursor = {(const char *)(header + 1), header->size - sizeof(*header)};

	switch (header->type) {
	case PERF_RECORD_SAMPLE:
		return add_sample(records, ring, header->misc & PERF_RECORD_MISC_CPUMODE_MASK,
				  &cursor);
	case PERF_RECORD_MMAP2:
		return add_mapping(records, ring, header->misc, &cursor);
	case PERF_RECORD_COMM:
		return add_name(records, ring, header->misc, &cursor);
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		return change_task(records, ring, header->type == PERF_RECORD_FORK, &cursor);
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		add_switch(records, ring, header);
		return true;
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
