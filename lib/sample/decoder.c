/* The records that are not samples: mappings, names, forks, exits, switches and losses. */
#include "sample/decoder_state.h"

#include "base/clock.h"
#include "base/saturate.h"
#include "base/text.h"

#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>

#define MISC_FILTERED (1 << 15) /* perf's mark of samples that its own filter dropped */

/* From Linux 5.1, and so not in the oldest headers. */
enum {
	RECORD_KSYMBOL = 17,
	KSYMBOL_TYPE_BPF = 1,
	KSYMBOL_UNREGISTER = 1 << 0,
};

/* What sample_id_all puts at the end of each, in this order. */
#define TRAILER_FIELDS \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

struct record_task {
	uint32_t pid, tid;
};

struct record_mmap {
	struct record_task task;
	uint64_t start, size, offset;
};

/* What follows that in PERF_RECORD_MMAP2. */
struct record_file {
	union {
		struct {
			uint64_t device, inode, generation;
		};
		struct {
			uint8_t build_id_size, unused[3], build_id[20];
		};
	};
	uint32_t protection, flags;
};

struct record_ksymbol {
	uint64_t address;
	uint32_t size;
	uint16_t type, flags;
};

struct record {
	const struct perf_event_header *header;
	const struct perf_event_attr *attr;
	struct record_cursor cursor;
	uint64_t time_ns;
};

struct decoder *decoder_new(const struct decoder_config *config)
{
	struct decoder *decoder = xcalloc(1, sizeof(*decoder));

	decoder->config = *config;
	if (config->in_namespace)
		decoder->outer_ids = xcalloc(DECODER_OUTER_IDS, sizeof(*decoder->outer_ids));
	decoder->tracker = tracker_new(config->sink, &config->tasks);
	return decoder;
}

void decoder_free(struct decoder *decoder)
{
	if (!decoder)
		return;
	tracker_free(decoder->tracker);
	vec_free(&decoder->events);
	intern_free(&decoder->ids);
	vec_free(&decoder->id_events);
	counter_totals_free(&decoder->totals);
	free(decoder->outer_ids);
	free(decoder);
}

void decoder_add_event(struct decoder *decoder, const struct decoder_event *event)
{
	vec_push(&decoder->events, *event);
	decoder->build_ids |= event_attr_has_build_id(&event->full);
}

void decoder_add_id(struct decoder *decoder, uint64_t id, uint32_t event)
{
	if (intern_add(&decoder->ids, &id, sizeof(id)) == decoder->id_events.len)
		vec_push(&decoder->id_events, event);
}

struct decoder_counts *decoder_counts(struct decoder *decoder)
{
	return &decoder->counts;
}

struct tracker *decoder_tracker(const struct decoder *decoder)
{
	return decoder->tracker;
}

bool decoder_may_reorder(const struct decoder *decoder, uint32_t event)
{
	return !decoder->events.at[event].leaving && !decoder->events.at[event].wakee_offset;
}

uint32_t decoder_event_of_id(const struct decoder *decoder, uint64_t id)
{
	const uint32_t number = intern_find(&decoder->ids, &id, sizeof(id));

	return number == INTERN_NONE ? DECODER_UNKNOWN : (uint32_t)decoder->id_events.at[number];
}

/* Each of those fields that the event has takes one word. */
static size_t bytes_of(const struct perf_event_attr *attr, uint64_t fields)
{
	return sizeof(uint64_t) * (size_t)__builtin_popcountll(attr->sample_type & fields);
}

/* The offset of the word that starts that many bytes before the end, or 0 if there is none. */
static size_t from_end(const struct perf_event_attr *attr, const struct perf_event_header *header,
		       size_t bytes)
{
	return attr->sample_id_all &&
			       header->size >= sizeof(*header) + bytes_of(attr, TRAILER_FIELDS)
		       ? header->size - bytes
		       : 0;
}

static size_t from_start(const struct perf_event_header *header, size_t bytes)
{
	return header->size >= sizeof(*header) + bytes + sizeof(uint64_t) ? sizeof(*header) + bytes
									  : 0;
}

static uint64_t word_at(const struct perf_event_header *header, size_t offset)
{
	return offset ? *(const uint64_t *)((const char *)header + offset) : 0;
}

/* All of a file's events keep their id in the same place. perf's own records have an id of 0. */
uint32_t decoder_find_event(const struct decoder *decoder, const struct perf_event_header *header)
{
	if (header->size % sizeof(uint64_t) || !decoder->events.len)
		return DECODER_UNKNOWN;

	const struct perf_event_attr *attr = &decoder->events.at[0].full.attr;
	const bool fixed = attr->sample_type & PERF_SAMPLE_IDENTIFIER;

	if (decoder->events.len == 1 || !(fixed || attr->sample_type & PERF_SAMPLE_ID))
		return 0;

	const uint64_t before =
		PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
	const uint64_t onwards = PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;

	if (header->type == PERF_RECORD_SAMPLE) {
		const uint64_t id =
			word_at(header, from_start(header, fixed ? 0 : bytes_of(attr, before)));

		return id ? decoder_event_of_id(decoder, id) : 0;
	}

	const size_t back = fixed ? sizeof(uint64_t) : bytes_of(attr, onwards);
	const uint32_t event = decoder_event_of_id(
		decoder,
		word_at(header,
			attr->sample_id_all && header->size > back ? header->size - back : 0));

	return event == DECODER_UNKNOWN ? 0 : event;
}

size_t decoder_time_offset(const struct decoder *decoder, uint32_t event,
			   const struct perf_event_header *header)
{
	const struct perf_event_attr *attr = &decoder->events.at[event].full.attr;

	if (!(attr->sample_type & PERF_SAMPLE_TIME) || !attr->sample_id_all)
		return 0;
	if (header->type == PERF_RECORD_SAMPLE)
		return from_start(header, bytes_of(attr, PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP |
								 PERF_SAMPLE_TID));
	return from_end(attr, header, bytes_of(attr, TRAILER_FIELDS & ~(uint64_t)PERF_SAMPLE_TID));
}

/* perf gives its samples of time off the CPU a time that sorts them last. */
uint64_t decoder_time(const struct decoder *decoder, uint64_t time)
{
	return time && time <= INT64_MAX ? time + (uint64_t)decoder->config.clock_shift_ns : 0;
}

static const char *next_text(const struct record_cursor *cursor)
{
	return memchr(cursor->at, 0, cursor->left) ? cursor->at : NULL;
}

/* A record may be read long after its time, and the file may have been overwritten in between. */
static uint64_t wall_time_of(const struct record *record)
{
	return clock_ns(CLOCK_REALTIME) - excess(clock_ns(CLOCK_MONOTONIC), record->time_ns);
}

/* Every task outside our PID namespace has the id 0, so their changes cannot be told apart. */
static bool is_outside(uint32_t pid)
{
	return !pid;
}

static bool take_mapping(struct decoder *decoder, struct record *record)
{
	const uint16_t misc = record->header->misc;
	const unsigned int mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
	const bool is_long = record->header->type == PERF_RECORD_MMAP2;
	const struct record_mmap *start = record_next(&record->cursor, sizeof(*start));
	const struct record_file *file =
		is_long ? record_next(&record->cursor, sizeof(*file)) : &(struct record_file){0};
	/* The flag alone may be left over from another tool's copy of the record. */
	const bool has_id = is_long && decoder->build_ids && misc & PERF_RECORD_MISC_MMAP_BUILD_ID;
	const char *path = next_text(&record->cursor);

	if (!start || !file || !path || (has_id && file->build_id_size > sizeof(file->build_id)))
		return false;

	const struct sink_mapping mapping = {
		.start = start->start,
		.size = start->size,
		.offset = start->offset,
		.path = path,
		.build_id = file->build_id,
		.build_id_size = has_id ? file->build_id_size : 0,
		.inode = has_id ? 0 : file->inode,
		.time_ns = decoder->config.host->live ? wall_time_of(record) : 0,
		.shared = file->flags & MAP_SHARED,
	};

	if (mode == PERF_RECORD_MISC_KERNEL) {
		sink_tell(decoder->config.sink, SINK_MAP_KERNEL, .mapping = &mapping);
	} else if (mode == PERF_RECORD_MISC_USER && !is_outside(start->task.pid)) {
		tracker_meet(decoder->tracker, start->task.pid, start->task.tid, record->time_ns);
		sink_tell(decoder->config.sink,
			  misc & PERF_RECORD_MISC_MMAP_DATA ? SINK_MAP_DATA : SINK_MAP,
			  start->task.pid, .mapping = &mapping);
	}
	return true;
}

static bool take_ksymbol(const struct decoder *decoder, struct record *record)
{
	const struct record_ksymbol *symbol = record_next(&record->cursor, sizeof(*symbol));
	const char *name = next_text(&record->cursor);

	if (!symbol || !name)
		return false;

	const struct sink_mapping mapping = {symbol->address, symbol->size,
					     .path = symbol->type == KSYMBOL_TYPE_BPF ? "[bpf]"
										      : "[kernel]"};

	sink_tell(decoder->config.sink,
		  symbol->flags & KSYMBOL_UNREGISTER ? SINK_KERNEL_FUNCTION_GONE
						     : SINK_KERNEL_FUNCTION,
		  .name = name, .mapping = &mapping);
	return true;
}

static bool take_name(struct decoder *decoder, struct record *record)
{
	const struct record_task *task = record_next(&record->cursor, sizeof(*task));
	const char *name = next_text(&record->cursor);

	if (!task || !name)
		return false;
	if (is_outside(task->pid))
		return true;
	if (record->header->misc & PERF_RECORD_MISC_COMM_EXEC)
		tracker_exec(decoder->tracker, task->pid, record->time_ns);
	tracker_meet(decoder->tracker, task->pid, task->tid, record->time_ns);
	sink_tell(decoder->config.sink, SINK_NAME, task->pid, task->tid, .name = name);
	return true;
}

static bool take_task(struct decoder *decoder, struct record *record)
{
	const struct task_record *raw = record_next(&record->cursor, sizeof(*raw));

	if (!raw)
		return false;
	if (is_outside(raw->pid))
		return true;

	struct task_record task = *raw;

	task.time_ns = record->time_ns;
	if (record->header->type == PERF_RECORD_FORK) {
		tracker_fork(decoder->tracker, &task);
		/* That is how perf tells of a process that was there before it. */
		if (record->header->misc & PERF_RECORD_MISC_FORK_EXEC && task.pid != task.parent)
			tracker_exec(decoder->tracker, task.pid, task.time_ns);
		return true;
	}
	decoder->counts.ended_threads++;
	if (tracker_exit(decoder->tracker, &task))
		sink_tell(decoder->config.sink, SINK_EXIT, task.pid,
			  .uncertain = decoder->has_lost);
	return true;
}

static bool take_switch(struct decoder *decoder, const struct record *record)
{
	const uint16_t misc = record->header->misc;
	const size_t offset =
		from_end(record->attr, record->header, bytes_of(record->attr, TRAILER_FIELDS));
	const enum sink_thread_state waiting =
		misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? THREAD_PREEMPTED : THREAD_BLOCKED;

	if (!offset || !(record->attr->sample_type & PERF_SAMPLE_TID))
		return true;

	const struct record_task *task = (const void *)((const char *)record->header + offset);

	if (!tracker_meet(decoder->tracker, task->pid, task->tid, record->time_ns)->ended)
		sink_tell(decoder->config.sink, SINK_STATE, task->pid, task->tid,
			  .state = misc & PERF_RECORD_MISC_SWITCH_OUT ? waiting : THREAD_RUNNING,
			  .time_ns = record->time_ns);
	return true;
}

/* The count is the last of `words`. perf's own summaries have no time. */
static bool take_loss(struct decoder *decoder, struct record *record, size_t words)
{
	const uint64_t *fields = record_next(&record->cursor, words * sizeof(*fields));
	const bool summary = record->header->type == PERF_RECORD_LOST_SAMPLES && !record->time_ns;

	if (fields && !(record->header->misc & MISC_FILTERED))
		add_saturating(summary ? &decoder->counts.lost_in_all : &decoder->counts.lost,
			       fields[words - 1]);
	decoder->has_lost = true;
	return fields;
}

static bool take_change(struct decoder *decoder, struct record *record)
{
	switch (record->header->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return take_mapping(decoder, record);
	case RECORD_KSYMBOL:
		return take_ksymbol(decoder, record);
	case PERF_RECORD_COMM:
		return take_name(decoder, record);
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		return take_task(decoder, record);
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		return take_switch(decoder, record);
	case PERF_RECORD_LOST:
		return take_loss(decoder, record, 2);
	case PERF_RECORD_LOST_SAMPLES:
		return take_loss(decoder, record, 1);
	case PERF_RECORD_THROTTLE:
		decoder->counts.throttled++;
		return true;
	default:
		return true;
	}
}

void decoder_take(struct decoder *decoder, uint32_t event, uint32_t cpu,
		  const struct perf_event_header *header)
{
	if (header->type == PERF_RECORD_SAMPLE) {
		decoder->counts.malformed +=
			!decoder_take_sample(decoder, &decoder->events.at[event], cpu, header);
		return;
	}

	struct record record = {
		header,
		&decoder->events.at[event].full.attr,
		{(const char *)(header + 1), header->size - sizeof(*header)},
		decoder_time(decoder,
			     word_at(header, decoder_time_offset(decoder, event, header)))};

	decoder->counts.malformed += !take_change(decoder, &record);
}

void decoder_warn(const struct decoder_counts *counts, struct profile *profile)
{
	if (counts->throttled)
		profile_warn(profile,
			     "the kernel throttled sampling %" PRIu64
			     " time%s, so samples are missing; lower the rate",
			     counts->throttled, text_plural(counts->throttled));
	if (counts->malformed)
		profile_warn(profile, "%" PRIu64 " of the kernel's records could not be read",
			     counts->malformed);
	if (counts->narrow_stacks)
		profile_warn(profile, "a 32-bit program's stacks are cut off; if it has frame "
				      "pointers, --call-graph fp follows them");
}
