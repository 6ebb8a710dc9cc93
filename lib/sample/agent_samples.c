#include "sample/agent_samples.h"

#include "arch/powerpc/ebb_decode.h"
#include "arch/unwind.h"
#include "sample/repeats.h"

#include <string.h>
#include <sys/param.h>

#define LONGEST_DRAIN_NS 6e10

/* What a thread's captures have said. */
struct python_writer {
	struct python_decoder decoder;
	struct python_stack stack; /* the latest */
	struct python_frame
		ends[2]; /* the innermost at its latest sample, and at the window's end */
	unsigned int ends_known;
	bool ended;
};

static const struct indexes *sources_of(const struct agent_samples *samples, uint64_t counter)
{
	static size_t zero;
	static const struct indexes first = {.at = &zero, .len = 1};

	return samples->sources && samples->sources[counter] ? samples->sources[counter] : &first;
}

static bool is_well_formed(const struct rings *rings, const struct agent_sample *sample)
{
	const size_t words = (size_t)sample->others + sample->marks + sample->branches +
			     sample->chain + sample->regs + sample->stack;
	const struct agent_counter *counter = agent_counter_at(&rings->config, sample->counter);
	const size_t size = sizeof(*sample) + words * sizeof(uint64_t);

	return (sample->regs ? sample->record.size >= size : sample->record.size == size) &&
	       counter && (counter->period || !sample->counter) &&
	       sample->others == counter->reads &&
	       (!sample->marks || sample->marks == AGENT_MARKS) &&
	       sample->branches <= AGENT_BRANCHES &&
	       (!sample->regs || (sample->regs == UNWIND_REGS && !sample->chain));
}

static void apply_marks(struct agent_samples *samples, const uint64_t *words,
			struct sink_sample *sample)
{
	const struct ebb_marks marks = ebb_decode_marks(words[0], words[1], words[2]);

	samples->marks_seen += marks.instruction || marks.data;
	sample->data_address = marks.data;
	/* A stack belongs to the interrupted instruction, which may be in another function. */
	if (marks.instruction && !samples->rings->config.stacks)
		sample->address = marks.instruction;
}

static size_t decode_branches(const uint64_t *entries, size_t count, struct sink_branch *out)
{
	struct ebb_branch branch;
	size_t next = 0, len = 0;

	while (ebb_decode_branch(entries, count, &next, &branch))
		out[len++] = (struct sink_branch){branch.from, branch.to, branch.mispredicted};
	return len;
}

/* A stamp has only the clock's low bits, so it counts from the drain. A bad time is left 0. */
static inline void read_stamp(const struct rings *rings, uint64_t stamp, struct sink_sample *sample)
{
	const unsigned int cpu_bits = 64 - AGENT_STAMP_CPU;
	const int64_t ticks = (int64_t)((stamp - rings->drained_clock) << cpu_bits) >> cpu_bits;
	const double ns = (double)ticks * rings->ns_per_tick;

	if (ns >= -(double)(rings->drained_ns - rings->opened_ns) && ns < LONGEST_DRAIN_NS)
		sample->time_ns = rings->drained_ns + (uint64_t)(int64_t)ns;
	sample->cpu = (uint32_t)(stamp >> AGENT_STAMP_CPU);
	sample->has_cpu = sample->cpu != UINT16_MAX;
}

/* The words that the agent left out of the outer part become zeros. */
static void add_outer_stack(struct agent_samples *samples, const uint64_t *at, const uint64_t *end,
			    struct sink_stack *stack)
{
	const size_t most = UNWIND_MOST_STACK / sizeof(*at), group = 64;
	size_t count = stack->size / sizeof(*at);

	if (!samples->whole_stack)
		samples->whole_stack = xcalloc(most + group, sizeof(*at));
	stack->bytes = memcpy(samples->whole_stack, stack->bytes, stack->size);
	for (; at < end && count < most; count += group) {
		uint64_t *words = memset(samples->whole_stack + count, 0, group * sizeof(*at));

		for (uint64_t mask = *at++; mask && at < end; mask &= mask - 1)
			words[__builtin_ctzll(mask)] = *at++;
	}
	stack->size = count * sizeof(*at);
}

/* Out of line, so that a repeat does not pay for its frame. */
__attribute__((noinline)) static void add_sample(struct agent_samples *samples, uint32_t pid,
						 uint32_t tid, const struct agent_sample *raw,
						 uint32_t count, const struct python_stack *python)
{
	const uint64_t *others = (const uint64_t *)(raw + 1);
	const uint64_t *marks = others + raw->others;
	const uint64_t *entries = marks + raw->marks;
	const uint64_t *frames = entries + raw->branches;
	struct sink_branch branches[AGENT_BRANCHES];
	struct sink_chain chain;
	struct sink_stack stack;
	struct sink_sample sample = {
		.pid = pid,
		.tid = tid,
		.address = raw->address,
		.weight = raw->weight,
		.count = count,
		.python = python,
		.others = raw->others ? others : NULL,
		.branches = branches,
		.branch_count =
			raw->branches ? decode_branches(entries, raw->branches, branches) : 0,
	};

	read_stamp(samples->rings, raw->stamp, &sample);
	sample.time_ns = count ? 0 : sample.time_ns;
	samples->branches_seen += sample.branch_count;
	if (raw->marks)
		apply_marks(samples, marks, &sample);
	if (raw->chain) {
		chain = (struct sink_chain){frames[0], frames + 1, raw->chain - 1U,
					    raw->flags & SAMPLE_IS_CUT};
		sample.chain = &chain;
	} else if (raw->regs) {
		stack = (struct sink_stack){frames, frames + raw->regs,
					    raw->stack * sizeof(uint64_t), 0};
		sample.stack = &stack;

		const uint64_t *outer = frames + raw->regs + raw->stack;
		const uint64_t *end = (const uint64_t *)raw + raw->record.size / sizeof(uint64_t);

		if (outer < end)
			add_outer_stack(samples, outer, end, &stack);
	}
	vec_each(source, sources_of(samples, raw->counter)) {
		sample.event = (uint32_t)*source;
		samples->sink->add(samples->sink, &sample);
	}
}

static void free_python_writer(void *object)
{
	vec_free(&((struct python_writer *)object)->stack);
	free(object);
}

static bool expire_python_writer(void *object)
{
	const bool ended = ((const struct python_writer *)object)->ended;

	if (ended)
		free_python_writer(object);
	return ended;
}

/* NULL if the thread has written no capture. */
static struct python_writer *find_python(const struct agent_samples *samples,
					 const struct ring_writer *thread)
{
	struct python_writer *writer = samples->python_threads.count
					       ? idmap_find(&samples->python_threads, thread->slot)
					       : NULL;

	return writer && !writer->ended ? writer : NULL;
}

static void note_end(struct python_writer *writer)
{
	vec_each(frame, &writer->stack) {
		if (frame->function != PYTHON_NO_FUNCTION) {
			writer->ends[writer->ends_known++] = *frame;
			return;
		}
	}
}

static bool take_python(struct agent_samples *samples, const struct ring_writer *thread,
			const struct agent_record *record)
{
	struct python_writer *writer = idmap_find(&samples->python_threads, thread->slot);

	if (!samples->python)
		return false;
	if (!writer) {
		writer = xcalloc(1, sizeof(*writer));
		idmap_add(&samples->python_threads, thread->slot, writer, expire_python_writer);
	} else if (writer->ended) {
		vec_free(&writer->stack);
		memset(writer, 0, sizeof(*writer));
	}
	if (!python_decode(&writer->decoder, samples->python, (const uint64_t *)(record + 1),
			   record->size / sizeof(uint64_t) - 1, &writer->stack)) {
		writer->stack.len = 0;
		return false;
	}
	if (writer->ends_known == 1)
		note_end(writer);
	return true;
}

/* A window starts at a sample of the lead, which is the first of its group. */
static const struct python_stack *python_of(struct python_writer *writer,
					    const struct agent_sample *sample)
{
	const bool has = sample->flags & SAMPLE_HAS_PYTHON;

	writer->ends_known = sample->counter % AGENT_COUNTERS ? MIN(writer->ends_known, 1) : 0;
	if (has && sample->counter % AGENT_COUNTERS == 0)
		note_end(writer);
	return has ? &writer->stack : NULL;
}

static bool take_window(struct agent_samples *samples, const struct ring_writer *thread,
			const struct agent_record *record)
{
	const struct agent_window *raw = (const void *)record;
	const struct agent_counter *counter =
		record->size == sizeof(*raw)
			? agent_counter_at(&samples->rings->config, raw->counter)
			: NULL;

	if (!counter || !counter->in_windows)
		return false;

	const struct python_writer *python = find_python(samples, thread);

	vec_each(source, sources_of(samples, raw->counter))
		samples->sink->add_window(
			samples->sink,
			&(struct sink_window){thread->pid, thread->tid, (uint32_t)*source,
					      raw->from, raw->to, raw->lead, raw->gained,
					      python && python->ends_known == 2 ? python->ends
										: NULL});
	return true;
}

static bool take_mapping(struct agent_samples *samples, uint32_t pid,
			 const struct agent_record *record)
{
	const struct agent_mapping *raw = (const void *)record;

	if (record->type != RECORD_MAPPING || record->size <= sizeof(*raw) ||
	    raw->build_id_size > AGENT_BUILD_ID ||
	    !memchr(raw->path, 0, record->size - sizeof(*raw)))
		return false;

	/* The linker knows a library by a link, and its debug file goes by the real name. */
	scoped(freep) char *real = *raw->path == '/' ? realpath(raw->path, NULL) : NULL;

	const struct sink_mapping mapping = {
		.start = raw->start,
		.size = raw->size,
		.offset = raw->offset,
		.path = real ?: raw->path,
		.build_id = raw->build_id,
		.build_id_size = raw->build_id_size,
		.inode = raw->inode,
		.time_ns = raw->time_ns,
	};

	sink_tell(samples->sink, SINK_MAP, pid, .mapping = &mapping);
	return true;
}

/* Tells the sink the region of the samples that follow, given its record in the thread's table. */
static void enter_region(struct agent_samples *samples, struct ring_writer *thread, uint32_t record)
{
	const struct region *region =
		record ? region_table_find(&thread->table, &samples->regions, record) : NULL;

	if (region == samples->region)
		return;

	scoped(freep) char *path = region ? region_path(region) : NULL;

	samples->region = region;
	sink_tell(samples->sink, SINK_REGION, .name = path);
}

static void add_repeat(void *samples, const struct repeat *repeat)
{
	add_sample(samples, repeat->pid, repeat->tid, &repeat->sum, repeat->count, NULL);
}

void agent_samples_flush(struct agent_samples *samples)
{
	if (!samples->repeats || !samples->repeats->used)
		return;
	enter_region(samples, NULL, 0);
	repeats_flush(samples->repeats, add_repeat, samples);
}

static bool take_sample(struct agent_samples *samples, struct ring_writer *thread,
			const struct agent_record *record)
{
	const struct agent_sample *sample = (const void *)record;
	uint32_t slot = 0;

	if (record->size < sizeof(*sample))
		return false;

	const bool may_repeat = samples->repeats && !sample->region &&
				sample->chain <= REPEATS_MOST_FRAMES &&
				!samples->python_threads.count;

	if (may_repeat && repeats_add(samples->repeats, thread->pid, thread->tid, sample, &slot))
		return true;
	if (!is_well_formed(samples->rings, sample))
		return false;
	if (sample->region || samples->region)
		enter_region(samples, thread, sample->region);

	struct python_writer *python = find_python(samples, thread);

	add_sample(samples, thread->pid, thread->tid, sample, 0,
		   python ? python_of(python, sample) : NULL);
	if (may_repeat && !sample->marks && !sample->branches && !sample->regs &&
	    !repeats_expect(samples->repeats, thread->pid, thread->tid, sample, slot))
		agent_samples_flush(samples);
	return true;
}

/* Repeats go first, since a change may give their addresses another meaning. */
static bool take_record(struct ring_consumer *consumer, struct ring_writer *writer,
			const struct agent_record *record)
{
	struct agent_samples *samples = (struct agent_samples *)consumer;

	if (!writer->is_process)
		return record->type == RECORD_SAMPLE ? take_sample(samples, writer, record)
		       : record->type == RECORD_WINDOW
			       ? take_window(samples, writer, record)
			       : record->type == RECORD_PYTHON &&
					 take_python(samples, writer, record);
	agent_samples_flush(samples);
	return take_mapping(samples, writer->pid, record);
}

static void take_stamped(struct agent_samples *samples, struct ring_writer *thread,
			 const uint64_t *at, const uint64_t *end)
{
	struct sink_sample sample = {thread->pid, thread->tid,
				     .weight = samples->rings->config.period};

	for (; end - at >= FLAT_STAMPED; at += FLAT_STAMPED) {
		const uint32_t record = (uint32_t)(at[0] >> AGENT_FLAT_REGION);

		if (record || samples->region)
			enter_region(samples, thread, record);
		sample.address = at[0] % (UINT64_C(1) << AGENT_FLAT_REGION);
		sample.time_ns = 0;
		read_stamp(samples->rings, at[1], &sample);
		samples->sink->add(samples->sink, &sample);
	}
}

/* The sink takes each run of addresses that were in one region. */
static void take_flat(struct ring_consumer *consumer, struct ring_writer *thread, uint64_t *at,
		      const uint64_t *end)
{
	struct agent_samples *samples = (struct agent_samples *)consumer;
	const bool has_regions = __atomic_load_n(
		&samples->rings->header->slots[thread->slot].has_table, __ATOMIC_ACQUIRE);

	if (samples->rings->config.flat == FLAT_STAMPED) {
		take_stamped(samples, thread, at, end);
		return;
	}
	while (at < end) {
		const uint64_t record = has_regions ? *at >> AGENT_FLAT_REGION : 0;
		const uint64_t *first = at;

		at += has_regions ? 0 : end - at;
		for (; at < end && *at >> AGENT_FLAT_REGION == record; at++)
			*at ^= record << AGENT_FLAT_REGION;
		enter_region(samples, thread, (uint32_t)record);
		samples->sink->add_flat(samples->sink, thread->pid, thread->tid, first,
					(size_t)(at - first), samples->rings->config.period);
	}
}

static void tell_name(const struct agent_samples *samples, const struct ring_writer *writer)
{
	const struct ring_name name = rings_name(samples->rings, writer);

	sink_tell(samples->sink, SINK_NAME, writer->pid,
		  writer->is_process ? writer->pid : writer->tid, .name = name.text);
}

static void begin_process(struct ring_consumer *consumer, const struct ring_writer *process)
{
	struct agent_samples *samples = (struct agent_samples *)consumer;

	agent_samples_flush(samples);
	sink_tell(samples->sink, SINK_EXEC, .pid = process->pid,
		  .parent = samples->rings->header->slots[process->slot].parent);
	tell_name(samples, process);
}

/* Threads are named when they are young, so the name is looked at less and less often. */
static void begin_records(struct ring_consumer *consumer, const struct ring_writer *thread)
{
	if (!(thread->busy_drains & (thread->busy_drains - 1)) || thread->ended)
		tell_name((struct agent_samples *)consumer, thread);
}

static void end(struct ring_consumer *consumer, struct ring_writer *writer)
{
	struct agent_samples *samples = (struct agent_samples *)consumer;
	struct python_writer *python = find_python(samples, writer);

	if (python)
		python->ended = true;
	agent_samples_flush(samples);
	sink_tell(samples->sink, writer->is_process ? SINK_EXIT : SINK_STATE, writer->pid,
		  writer->tid, .state = THREAD_ENDED);
}

void agent_samples_open(struct agent_samples *samples, struct rings *rings, struct sink *sink,
			bool add_up)
{
	*samples = (struct agent_samples){
		{begin_process, begin_records, take_record, take_flat, end},
		rings,
		sink,
		.repeats = add_up ? xcalloc(1, sizeof(*samples->repeats)) : NULL};
	rings->consumer = &samples->consumer;
}

void agent_samples_close(struct agent_samples *samples)
{
	region_tree_free(&samples->regions);
	free(take(samples->repeats));
	free(take(samples->whole_stack));
	idmap_free(&samples->python_threads, free_python_writer);
}
