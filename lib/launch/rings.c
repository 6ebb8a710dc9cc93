#include "launch/rings.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/saturate.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	FEWEST_STACKS = 16, /* that a ring must have room for */
	DEEP_RING = 1 << 20,
	FEWEST_SLOTS = 256,
	BUFFER_BYTES = 2 * AGENT_RECORD_MAX,
	FLAT_SLACK = 2, /* samples that a flat ring's writer may be ahead of its published head */
};

/* Our place in a slot's ring. */
struct ring_reader {
	struct ring_writer writer;
	enum agent_slot_state state;
	uint64_t serial, tail;
	uint64_t lost; /* the writer's count, as last seen */
	uint64_t due;  /* a thread's head, as this drain began */

	/* A process's: */
	struct indexes threads;
	uint32_t threads_ended;
	bool announced;
};

/* Under sampling, regions have no counts. */
static const struct region_config names_only;

/* Reads shared memory exactly once. */
#define LOAD(field) __atomic_load_n(&(field), __ATOMIC_ACQUIRE)

/* The memory counts as a file, though only the pages in use take any room. */
static uint32_t slots_allowed(const struct agent_config *config)
{
	const uint64_t first = agent_ring_offset(config, 0);
	struct rlimit limit;

	if (getrlimit(RLIMIT_FSIZE, &limit) ||
	    limit.rlim_cur >= agent_ring_offset(config, AGENT_SLOTS))
		return AGENT_SLOTS;
	return limit.rlim_cur > first ? (uint32_t)((limit.rlim_cur - first) /
						   (config->ring_size + config->table_size))
				      : 0;
}

static uint32_t most_mappings(void)
{
	scoped(fclosep) FILE *file = fopen("/proc/sys/vm/max_map_count", "re");
	char line[16];

	return file && fgets(line, sizeof(line), file) ? (uint32_t)strtoul(line, NULL, 10) : 0;
}

struct error *rings_open(struct rings *rings, const struct agent_config *wanted)
{
	struct agent_config *config = &rings->config;

	*rings = (struct rings){.config = *wanted};
	config->magic = AGENT_MAGIC;
	config->ring_size = 1 << AGENT_RING_SHIFT;
	while (config->ring_size < (uint64_t)FEWEST_STACKS * config->stack_bytes)
		config->ring_size *= 2;
	config->ring_size = MAX(config->ring_size, config->outer_stacks ? DEEP_RING : 0);
	config->table_size = config->table_size ?: region_table_size(&names_only);
	config->most_mappings = most_mappings();
	/* Under a limit on file size, samples matter more than their regions. */
	if (!config->counting && slots_allowed(config) < FEWEST_SLOTS)
		config->table_size = 0;
	config->slots = slots_allowed(config);
	if (config->slots < 2)
		return error_hint(error_new(ERROR_UNSUPPORTED,
					    "the limit on file size leaves no room "
					    "for the agent's shared memory"),
				  "raise it (ulimit -f)");

	scoped(closep) int fd = memfd_create("pmutool", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	void *header = MAP_FAILED;

	if (fd < 0 || fchmod(fd, 0600) ||
	    TEMP_FAILURE_RETRY(ftruncate(fd, (off_t)agent_ring_offset(config, config->slots))) ||
	    fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) ||
	    (header = mmap(NULL, sizeof(*rings->header), PROT_READ | PROT_WRITE, MAP_SHARED, fd,
			   0)) == MAP_FAILED)
		return error_errno(errno, "cannot make the agent's shared memory");
	rings->header = header;
	rings->header->config = *config;
	rings->fd = fd;
	fd = -1;
	rings->readers = xcalloc(config->slots, sizeof(*rings->readers));
	rings->opened_clock = agent_clock();
	rings->opened_ns = clock_ns(CLOCK_MONOTONIC);
	rings->buffer = xreallocarray(NULL, 1, config->ring_size);
	return NULL;
}

/* Copies from the tail, so that nothing can change between being checked and being used. */
static struct error *copy_out(struct rings *rings, size_t index, size_t size)
{
	const uint64_t ring_size = rings->config.ring_size;
	const uint64_t start = agent_ring_offset(&rings->config, (uint32_t)index);

	for (size_t done = 0; done < size;) {
		const uint64_t at = (rings->readers[index].tail + done) & (ring_size - 1);
		const size_t most = size - done < ring_size - at ? size - done : ring_size - at;
		const long got = TEMP_FAILURE_RETRY(
			pread(rings->fd, (char *)rings->buffer + done, most, (off_t)(start + at)));

		if (got <= 0)
			return error_errno(got ? errno : EIO, "cannot read the agent's samples");
		done += (size_t)got;
	}
	return NULL;
}

static size_t next_chunk(const struct ring_reader *reader, uint64_t head)
{
	return head - reader->tail < BUFFER_BYTES ? head - reader->tail : BUFFER_BYTES;
}

static bool is_before(uint64_t a, uint64_t b)
{
	return (int64_t)(a - b) < 0;
}

/* Heads and tails are multiples of this. */
static uint64_t unit_bytes(const struct rings *rings)
{
	return MAX(rings->config.flat, 1U) * sizeof(uint64_t);
}

/* How many bytes from the tail on the writer has overwritten, up to `most`. */
static uint64_t overwritten(const struct rings *rings, size_t index, uint64_t most)
{
	const uint64_t oldest = LOAD(rings->header->slots[index].head) - rings->config.ring_size +
				FLAT_SLACK * unit_bytes(rings);
	const uint64_t tail = rings->readers[index].tail;
	const uint64_t gone = is_before(tail, oldest) ? (oldest - tail) & -unit_bytes(rings) : 0;

	return gone < most ? gone : most;
}

static struct error *drain_flat(struct rings *rings, size_t index, uint64_t head)
{
	struct ring_reader *reader = &rings->readers[index];
	const uint64_t reach = rings->config.ring_size;

	if (is_before(reader->tail, head - reach)) {
		add_saturating(&rings->losses.samples,
			       (head - reach - reader->tail) / unit_bytes(rings));
		reader->tail = head - reach;
	}
	while (head - reader->tail - 1 < reach) {
		const size_t size = next_chunk(reader, head);

		TRY(copy_out(rings, index, size));
		/* The head is read again only after the copy, to learn which of it is stale. */
		__atomic_thread_fence(__ATOMIC_ACQUIRE);

		const size_t stale = overwritten(rings, index, size);

		add_saturating(&rings->losses.samples, stale / unit_bytes(rings));
		rings->consumer->take_flat(rings->consumer, &reader->writer,
					   rings->buffer + stale / sizeof(uint64_t),
					   rings->buffer + size / sizeof(uint64_t));
		reader->tail += size;
	}
	return NULL;
}

/* The whole record at that offset of the copy, or NULL. */
static const struct agent_record *record_at(const struct rings *rings, size_t at, size_t size)
{
	const struct agent_record *record = (const void *)((const char *)rings->buffer + at);

	return size - at >= sizeof(*record) && record->size >= sizeof(*record) &&
			       record->size % sizeof(uint64_t) == 0 && record->size <= size - at
		       ? record
		       : NULL;
}

static void list_process(struct rings *rings, size_t index)
{
	struct indexes *processes = &rings->processes;
	const struct ring_reader *reader = &rings->readers[index];
	size_t at = processes->len;

	vec_push(processes, index);
	for (; at && rings->readers[processes->at[at - 1]].serial > reader->serial; at--)
		processes->at[at] = processes->at[at - 1];
	processes->at[at] = index;
	rings->processes_seen++;
}

/* Starts reading a slot in that state, unless it is known or was claimed after `newest`. */
static void adopt(struct rings *rings, size_t index, enum agent_slot_state state, uint64_t newest)
{
	struct agent_slot *slot = &rings->header->slots[index];

	if (rings->readers[index].state != SLOT_FREE || LOAD(slot->state) != state)
		return;

	const struct ring_reader found = {.writer = {(uint32_t)index, LOAD(slot->pid),
						     LOAD(slot->tid),
						     .is_process = state == SLOT_PROCESS},
					  .state = state,
					  .serial = LOAD(slot->serial)};
	const uint32_t owner = LOAD(slot->process);

	if (found.serial > newest)
		return;
	if (state == SLOT_PROCESS) {
		rings->readers[index] = found;
		list_process(rings, index);
	} else if (owner < rings->config.slots && rings->readers[owner].state == SLOT_PROCESS &&
		   rings->readers[owner].serial == LOAD(slot->process_serial)) {
		rings->readers[index] = found;
		rings->readers[index].writer.table = (struct region_table){
			rings->fd, .offset = agent_table_offset(&rings->config, (uint32_t)index),
			.config = &names_only};
		vec_push(&rings->readers[owner].threads, index);
	}
}

static struct error *drain_thread(struct rings *rings, size_t index, uint64_t head);

static struct error *obey_barrier(struct rings *rings, struct agent_barrier barrier)
{
	if (barrier.slot >= rings->config.slots) {
		rings->losses.malformed++;
		return NULL;
	}

	const struct ring_reader *thread = &rings->readers[barrier.slot];

	adopt(rings, barrier.slot, SLOT_THREAD, barrier.serial);
	return thread->state == SLOT_THREAD && thread->serial == barrier.serial
		       ? drain_thread(rings, barrier.slot, barrier.head)
		       : NULL;
}

/* Takes records from the copy, and moves the tail past them. It stops after a barrier. */
static const struct agent_barrier *take_records(struct rings *rings, struct ring_reader *reader,
						size_t size)
{
	const struct agent_record *record;

	for (size_t at = 0; (record = record_at(rings, at, size)); at += record->size) {
		reader->tail += record->size;
		if (reader->state == SLOT_PROCESS && record->type == RECORD_BARRIER &&
		    record->size == sizeof(struct agent_barrier))
			return (const void *)record;
		rings->losses.malformed +=
			!rings->consumer->take_record(rings->consumer, &reader->writer, record);
	}
	return NULL;
}

static struct error *drain_records(struct rings *rings, size_t index, uint64_t head)
{
	struct ring_reader *reader = &rings->readers[index];

	while (is_before(reader->tail, head)) {
		const uint64_t tail = reader->tail;
		size_t size = head - tail <= rings->config.ring_size ? next_chunk(reader, head) : 0;

		/* A barrier spoils the copy, so a log is copied a little at a time. */
		if (reader->state == SLOT_PROCESS && size > 3 * PATH_MAX)
			size = 3 * PATH_MAX;
		TRY(copy_out(rings, index, size));

		/* A deep stack may be longer than the usual copy. */
		const size_t first = size ? ((const struct agent_record *)rings->buffer)->size : 0;

		if (first > size && first <= head - tail) {
			size = first;
			TRY(copy_out(rings, index, size));
		}

		const struct agent_barrier *barrier = take_records(rings, reader, size);

		if (reader->tail == tail) {
			rings->losses.malformed++;
			reader->tail = head;
		}
		__atomic_store_n(&rings->header->slots[index].tail, reader->tail, __ATOMIC_RELEASE);
		if (barrier)
			TRY(obey_barrier(rings, *barrier));
	}
	return NULL;
}

struct ring_name rings_name(const struct rings *rings, const struct ring_writer *writer)
{
	scoped(freep) char *path = xasprintf("/proc/%u/task/%u/comm", writer->pid, writer->tid);
	scoped(bytes_free) struct bytes live = {0};
	struct ring_name name = {""};

	if (writer->is_process || writer->ended ||
	    error_discard(file_read(path, sizeof(name.text) + 1, &live)) || !live.len)
		memcpy(name.text, rings->header->slots[writer->slot].name, sizeof(name.text) - 1);
	else
		memcpy(name.text, live.at, MIN(live.len, sizeof(name.text)) - 1);
	return name;
}

static struct error *drain_thread(struct rings *rings, size_t index, uint64_t head)
{
	struct ring_reader *thread = &rings->readers[index];
	const uint64_t lost = LOAD(rings->header->slots[index].lost);

	if (lost > thread->lost)
		add_saturating(&rings->losses.samples, lost - thread->lost);
	thread->lost = lost;
	head &= -unit_bytes(rings);
	if (!is_before(thread->tail, head))
		return NULL;
	thread->writer.busy_drains++;
	rings->fullest = MAX(rings->fullest, MIN(head - thread->tail, rings->config.ring_size));
	if (rings->consumer->begin_records)
		rings->consumer->begin_records(rings->consumer, &thread->writer);
	return (rings->config.flat ? drain_flat : drain_records)(rings, index, head);
}

void rings_each_thread(struct rings *rings,
		       void (*visit)(struct ring_consumer *consumer, struct ring_writer *thread))
{
	vec_each(process, &rings->processes) {
		vec_each(thread, &rings->readers[*process].threads)
			visit(rings->consumer, &rings->readers[*thread].writer);
	}
}

static void release(struct rings *rings, size_t index)
{
	if (rings->consumer->end)
		rings->consumer->end(rings->consumer, &rings->readers[index].writer);
	/* A burst of threads would otherwise keep its pages. Failing costs only those. */
	if (rings->readers[index].tail || LOAD(rings->header->slots[index].has_table))
		(void)!fallocate(rings->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
				 (off_t)agent_ring_offset(&rings->config, (uint32_t)index),
				 (off_t)(rings->config.ring_size + rings->config.table_size));
	region_table_free(&rings->readers[index].writer.table);
	indexes_free(&rings->readers[index].threads);
	rings->readers[index] = (struct ring_reader){0};
	/* A process that finds another serial in its slot stops writing to it. */
	rings->header->slots[index].serial = 0;
	__atomic_store_n(&rings->header->slots[index].state, SLOT_FREE, __ATOMIC_RELEASE);
}

static bool has_ended(struct agent_slot *slot)
{
	return (uint32_t)LOAD(slot->life.__data.__lock) & FUTEX_OWNER_DIED;
}

/* The log is read after the threads' heads, so it holds every mapping that their samples need. */
static struct error *drain_process(struct rings *rings, size_t index)
{
	struct ring_reader *process = &rings->readers[index];
	struct agent_slot *slots = rings->header->slots;

	if (!process->announced && rings->consumer->begin_process)
		rings->consumer->begin_process(rings->consumer, &process->writer);
	process->announced = true;
	vec_each(thread, &process->threads) {
		rings->readers[*thread].writer.ended = has_ended(&slots[*thread]);
		rings->readers[*thread].due = LOAD(slots[*thread].head);
	}
	TRY(drain_records(rings, index, LOAD(slots[index].head)));
	for (size_t i = process->threads.len; i--;) {
		const size_t thread = process->threads.at[i];

		TRY(drain_thread(rings, thread, rings->readers[thread].due));
		if (rings->readers[thread].writer.ended) {
			release(rings, thread);
			process->threads.at[i] = process->threads.at[--process->threads.len];
			process->threads_ended++;
		}
	}
	return NULL;
}

/*
 * Only slots claimed before the scan began are taken. So a program is never seen ahead of the one
 * that it replaced by exec, which has the same process id.
 */
static void scan_slots(struct rings *rings)
{
	const uint64_t newest = LOAD(rings->header->serial);
	const uint64_t used = LOAD(rings->header->slots_used);

	for (enum agent_slot_state state = SLOT_PROCESS; state <= SLOT_THREAD; state++) {
		for (size_t i = 0; i < used && i < rings->config.slots; i++)
			adopt(rings, i, state, newest);
	}
}

struct error *rings_drain(struct rings *rings)
{
	struct indexes *processes = &rings->processes;
	size_t kept = 0;

	rings->fullest = 0;
	rings->drained_clock = agent_clock();
	rings->drained_ns = clock_ns(CLOCK_MONOTONIC);
	rings->ns_per_tick = (double)(rings->drained_ns - rings->opened_ns) /
			     (double)(rings->drained_clock - rings->opened_clock ?: 1);
	scan_slots(rings);
	vec_each(index, processes) {
		const struct ring_reader *process = &rings->readers[*index];

		TRY(drain_process(rings, *index));
		if (!process->threads.len &&
		    process->threads_ended == LOAD(rings->header->slots[*index].threads))
			release(rings, *index);
	}
	vec_each(index, processes) {
		if (rings->readers[*index].state == SLOT_PROCESS)
			processes->at[kept++] = *index;
	}
	processes->len = kept;
	return NULL;
}

void rings_stop(struct rings *rings)
{
	/* Slots that were wiped with the rest of the header would look merely unused. */
	rings->losses.malformed += rings->header->config.ring_size != rings->config.ring_size;
	rings->stopped = true;
	__atomic_store_n(&rings->header->closed, 1, __ATOMIC_RELAXED);
}

size_t rings_survivors(const struct rings *rings)
{
	size_t count = 0;

	vec_each(index, &rings->processes)
		count += rings->readers[*index].threads.len > 0;
	return count;
}

void rings_close(struct rings *rings)
{
	if (!rings->header)
		return;
	rings_stop(rings);
	vec_each(index, &rings->processes) {
		vec_each(thread, &rings->readers[*index].threads)
			region_table_free(&rings->readers[*thread].writer.table);
		indexes_free(&rings->readers[*index].threads);
	}
	indexes_free(&rings->processes);
	munmap(rings->header, sizeof(*rings->header));
	close(rings->fd);
	free(rings->readers);
	free(rings->buffer);
	*rings = (struct rings){0};
}
