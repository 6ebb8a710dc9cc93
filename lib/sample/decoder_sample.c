/* PERF_RECORD_SAMPLE, whose fields are those that its event's sample_type has, in a fixed order. */
#include "sample/decoder_state.h"

#include "pmu/tracepoint.h"
#include "profile/collector.h"

#include <string.h>
#include <sys/param.h>

struct sample_reader {
	struct decoder *decoder;
	const struct decoder_event *event;
	const struct perf_event_attr *attr;
	struct record_cursor cursor;
	struct sink_sample sample;
	uint64_t id;

	/* PERF_SAMPLE_READ: each counter's total is `stride` words after the one before. */
	const uint64_t *totals;
	size_t total_count, stride;
	size_t id_offset; /* from a total to its counter's id, or 0 if there is none */

	const char *raw; /* a tracepoint's record */
	uint32_t raw_size;

	bool narrow; /* it is of a 32-bit program */
	struct sink_stack stack;
	uint64_t regs[UNWIND_MAX_REGS];
};

static inline bool has(const struct sample_reader *reader, uint64_t field)
{
	return reader->attr->sample_type & field;
}

static const uint64_t *next_words(struct sample_reader *reader, uint64_t count)
{
	return count <= UINT16_MAX ? record_next(&reader->cursor, count * sizeof(uint64_t)) : NULL;
}

/* These fields are a word each. */
static bool read_start(struct sample_reader *reader, uint32_t cpu)
{
	const uint64_t fields = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
				PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_ID |
				PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD;
	const uint64_t *word = next_words(
		reader, (uint64_t)__builtin_popcountll(reader->attr->sample_type & fields));
	struct sink_sample *sample = &reader->sample;

	if (!word)
		return false;
	reader->id = has(reader, PERF_SAMPLE_IDENTIFIER) ? *word++ : 0;
	sample->address = has(reader, PERF_SAMPLE_IP) ? *word++ : 0;
	sample->pid = has(reader, PERF_SAMPLE_TID) ? (uint32_t)*word : UINT32_MAX;
	sample->tid = has(reader, PERF_SAMPLE_TID) ? (uint32_t)(*word++ >> 32) : UINT32_MAX;
	sample->time_ns =
		has(reader, PERF_SAMPLE_TIME) ? decoder_time(reader->decoder, *word++) : 0;
	sample->data_address = has(reader, PERF_SAMPLE_ADDR) ? *word++ : 0;
	reader->id = has(reader, PERF_SAMPLE_ID) ? *word++ : reader->id;
	word += has(reader, PERF_SAMPLE_STREAM_ID);
	sample->cpu = has(reader, PERF_SAMPLE_CPU) ? (uint32_t)*word++ : cpu;
	sample->has_cpu = sample->cpu != DECODER_UNKNOWN;
	sample->weight = has(reader, PERF_SAMPLE_PERIOD) ? *word : reader->attr->sample_period;
	return true;
}

static bool read_totals(struct sample_reader *reader)
{
	const uint64_t format = reader->attr->read_format;
	const size_t times = (size_t)__builtin_popcountll(
		format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
	const bool group = format & PERF_FORMAT_GROUP;
	const uint64_t *count = group ? next_words(reader, 1 + times) : &(const uint64_t){1};

	if (!count || *count > UINT16_MAX)
		return false;
	/* A group's times come once, before its members. A lone counter's follow its total. */
	reader->id_offset = format & PERF_FORMAT_ID ? 1 + (group ? 0 : times) : 0;
	reader->stride = 1 + (group ? 0 : times) +
			 (size_t)__builtin_popcountll(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST));
	reader->total_count = *count;
	reader->totals = next_words(reader, *count * reader->stride);
	return reader->totals;
}

/*
 * Each part of the chain starts with a mark, and then the address at which that code was. POWER
 * repeats the mark at each interrupt or signal, which stays inside the part.
 */
static bool read_chain(struct sample_reader *reader)
{
	const uint64_t *count = next_words(reader, 1);
	const uint64_t *words = count ? next_words(reader, *count) : NULL;
	struct sink_sample *sample = &reader->sample;
	uint64_t addresses = 0;

	_Static_assert(SINK_INTERRUPTED == PERF_CONTEXT_MAX, "the marks are passed on");
	for (size_t mark = 0, end = 0; words && mark < *count; mark = end) {
		for (end = mark + 1;
		     end < *count && (words[end] < PERF_CONTEXT_MAX || words[end] == words[mark]);
		     end++)
			addresses += words[end] < PERF_CONTEXT_MAX;
		if (end == mark + 1)
			continue;

		const struct sink_returns returns = {words + mark + 2, end - mark - 2,
						     addresses == reader->event->chain_limit};

		if (words[mark] == PERF_CONTEXT_KERNEL) {
			sample->kernel_returns = returns;
		} else if (words[mark] == PERF_CONTEXT_USER) {
			sample->user_address = words[mark + 1];
			sample->user_returns = returns;
		} else if (words[mark] == PERF_CONTEXT_USER_DEFERRED) {
			sample->user_returns.cut = true;
		}
	}
	return words;
}

/* Its size is half a word, and the two together fill whole words. */
static bool read_raw(struct sample_reader *reader)
{
	const size_t half = sizeof(reader->raw_size);

	if (reader->cursor.left < half)
		return false;
	memcpy(&reader->raw_size, reader->cursor.at, half);
	reader->raw = reader->cursor.at + half;
	return next_words(reader, (reader->raw_size + half + 7) / 8);
}

static bool read_branches(struct sample_reader *reader)
{
	const uint64_t kinds = reader->attr->branch_sample_type;
	const uint64_t *count = next_words(reader, 1 + !!(kinds & PERF_SAMPLE_BRANCH_HW_INDEX));
	const struct perf_branch_entry *entries =
		count && *count <= DECODER_MAX_BRANCHES
			? record_next(&reader->cursor, *count * sizeof(*entries))
			: NULL;
	struct decoder *decoder = reader->decoder;
	struct sink_sample *sample = &reader->sample;

	if (!entries || (kinds & PERF_SAMPLE_BRANCH_COUNTERS && !next_words(reader, *count)))
		return false;
	/* For --call-graph lbr they are the calls that have yet to return, or as many as fit. */
	if (kinds & PERF_SAMPLE_BRANCH_CALL_STACK) {
		for (size_t i = 0; i < *count; i++)
			decoder->returns[i] = entries[i].from + 1;
		sample->user_address = sample->user_address ?: *count ? entries->to : 0;
		sample->user_returns = (struct sink_returns){decoder->returns, *count,
							     *count == 16 || *count == 32};
		return true;
	}
	for (size_t i = 0; i < *count; i++) {
		if (entries[i].from || entries[i].to)
			decoder->branches[sample->branch_count++] = (struct sink_branch){
				entries[i].from, entries[i].to, entries[i].mispred};
	}
	sample->branches = decoder->branches;
	return true;
}

/* An event may have asked for more registers than unwinding needs, or for fewer. */
static void place_regs(struct sample_reader *reader, const struct unwind_arch *arch,
		       const uint64_t *words)
{
	const uint64_t asked = reader->attr->sample_regs_user;
	size_t slot = 0;

	reader->stack.regs = asked == arch->perf_mask ? words : reader->regs;
	for (uint64_t left = asked == arch->perf_mask ? 0 : arch->perf_mask; left;
	     left &= left - 1) {
		const uint64_t bit = left & -left;

		reader->stack.unknown |= (uint64_t) !(asked & bit) << slot;
		reader->regs[slot++] =
			asked & bit ? words[__builtin_popcountll(asked & (bit - 1))] : 0;
	}
}

static bool read_stack(struct sample_reader *reader)
{
	const struct unwind_arch *arch = reader->decoder->config.host->arch;
	struct sink_sample *sample = &reader->sample;
	struct sink_stack *stack = &reader->stack;
	const uint64_t *abi = next_words(reader, 1);

	/* The kernel's own threads have no user registers. */
	if (!abi || *abi == PERF_SAMPLE_REGS_ABI_NONE)
		return abi;

	const uint64_t *regs =
		next_words(reader, (uint64_t)__builtin_popcountll(reader->attr->sample_regs_user));

	if (!regs)
		return false;
	*stack = (struct sink_stack){0};
	if (arch)
		place_regs(reader, arch, regs);
	sample->user_address = arch ? stack->regs[arch->pc] : 0;
	if (*abi != PERF_SAMPLE_REGS_ABI_64 || !sample->user_address ||
	    stack->unknown >> arch->sp & 1) {
		if (reader->event->by_chain)
			return true;
		reader->narrow = *abi != PERF_SAMPLE_REGS_ABI_64;
		sample->user_returns = (struct sink_returns){.cut = true};
		return true;
	}
	sample->stack = stack;

	const uint64_t *room = next_words(reader, 1);

	if (!room || !*room)
		return room;
	stack->bytes = record_next(&reader->cursor, *room);

	const uint64_t *used = stack->bytes ? next_words(reader, 1) : NULL;

	if (!used || *used > *room)
		return false;
	stack->size = *used;
	return true;
}

/* Gives what a counter has gained. A total that falls belongs to a new thread with an old id. */
static uint64_t gain(uint64_t *latest, uint64_t now)
{
	const uint64_t before = *latest;

	*latest = now;
	return now >= before ? now - before : now;
}

/* An inherited event has a counter for each thread, and any other has one for all. */
static uint64_t *find_totals(const struct sample_reader *reader, struct tracked_thread *thread,
			     uint64_t counter, size_t width)
{
	return counter_totals_find(
		reader->attr->inherit ? &thread->totals : &reader->decoder->totals, counter, width);
}

/* As perf does, this makes each counter's gain a sample of that counter's own event. */
static void add_each_counter(struct sample_reader *reader, struct tracked_thread *thread)
{
	struct decoder *decoder = reader->decoder;
	struct sink_sample *sample = &reader->sample;

	for (size_t i = 0; i < reader->total_count; i++) {
		const uint64_t *total = reader->totals + i * reader->stride;
		const uint32_t event = decoder_event_of_id(decoder, total[reader->id_offset]);

		if (event == DECODER_UNKNOWN)
			continue;
		sample->event = decoder->events.at[event].number;
		sample->weight =
			gain(find_totals(reader, thread, total[reader->id_offset], 1), *total);
		if (!sample->weight)
			continue;
		decoder->config.sink->add(decoder->config.sink, sample);
		sample->branch_count = 0;
	}
}

static void add_with_others(struct sample_reader *reader, struct tracked_thread *thread)
{
	const size_t count = MIN(reader->total_count, COLLECTOR_MAX_GROUP);
	uint64_t *latest = find_totals(reader, thread, reader->id ?: reader->sample.cpu, count);
	uint64_t others[COLLECTOR_MAX_GROUP] = {0};

	for (size_t i = 1; i < count; i++)
		others[i - 1] = gain(&latest[i], reader->totals[i * reader->stride]);
	reader->sample.others = others;
	reader->decoder->config.sink->add(reader->decoder->config.sink, &reader->sample);
	reader->sample.others = NULL;
}

/* False if the event was not meant to see that mode. */
static bool settle_mode(const struct decoder_event *event, struct sink_sample *sample,
			unsigned int mode)
{
	if (mode == PERF_RECORD_MISC_CPUMODE_UNKNOWN)
		mode = sample->address >> 63 ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
	sample->kernel = mode != PERF_RECORD_MISC_USER;
	if (sample->kernel ? event->drop_kernel : event->drop_user)
		return false;
	/* Our kernel's names mean nothing for a guest's or a hypervisor's addresses. */
	if (sample->kernel && mode != PERF_RECORD_MISC_KERNEL)
		sample->address = UINT64_MAX;
	/* Even a user event's interrupt may come so late that the thread has entered the kernel. */
	if (sample->kernel && event->user_only && sample->user_address) {
		sample->address = sample->user_address;
		sample->kernel = false;
	}
	return true;
}

static inline bool read_sample(struct sample_reader *reader, struct decoder *decoder,
			       const struct decoder_event *event, uint32_t cpu,
			       const struct perf_event_header *header)
{
	reader->decoder = decoder;
	reader->event = event;
	reader->attr = &event->full.attr;
	reader->cursor =
		(struct record_cursor){(const char *)(header + 1), header->size - sizeof(*header)};
	reader->total_count = reader->raw_size = 0;
	reader->narrow = false;
	reader->sample = (struct sink_sample){
		.event = event->number, .leaving = event->leaving, .by_returns = event->by_chain};
	return read_start(reader, cpu) && (!has(reader, PERF_SAMPLE_READ) || read_totals(reader)) &&
	       (!has(reader, PERF_SAMPLE_CALLCHAIN) || read_chain(reader)) &&
	       (!has(reader, PERF_SAMPLE_RAW) || read_raw(reader)) &&
	       (!has(reader, PERF_SAMPLE_BRANCH_STACK) || read_branches(reader)) &&
	       (!has(reader, PERF_SAMPLE_REGS_USER) || !has(reader, PERF_SAMPLE_STACK_USER) ||
		read_stack(reader));
}

/* Only branches are read into the decoder, and no event of ours has any. */
bool decoder_glimpse(const struct decoder *decoder, uint32_t event,
		     const struct perf_event_header *header, struct decoder_glimpse *glimpse)
{
	struct sample_reader reader;
	const struct sink_sample *sample = &reader.sample;

	if (!read_sample(&reader, (struct decoder *)decoder, &decoder->events.at[event],
			 DECODER_UNKNOWN, header) ||
	    !sample->stack)
		return false;
	*glimpse = (struct decoder_glimpse){sample->pid, sample->tid, sample->time_ns,
					    sample->stack->regs[decoder->config.host->arch->sp],
					    sample->stack->size};
	return true;
}

/* Gives 0 if the record is too short. */
static uint32_t raw_word(const struct sample_reader *reader, size_t offset)
{
	uint32_t word = 0;

	if (offset + sizeof(word) <= reader->raw_size)
		memcpy(&word, reader->raw + offset, sizeof(word));
	return word;
}

static void note_outer_id(const struct sample_reader *reader)
{
	const uint32_t outer = raw_word(reader, offsetof(struct tracepoint_common, pid));

	reader->decoder->outer_ids[outer % DECODER_OUTER_IDS] =
		(struct outer_id){outer, reader->sample.tid};
}

/* The sample's own thread is the waker, and need not be one that is sampled. */
static void add_waking(struct sample_reader *reader)
{
	struct decoder *decoder = reader->decoder;
	struct sink_sample *sample = &reader->sample;

	decoder->counts.wakings++;
	sample->wakee = raw_word(reader, reader->event->wakee_offset);
	if (decoder->outer_ids) {
		const struct outer_id *known =
			&decoder->outer_ids[sample->wakee % DECODER_OUTER_IDS];

		sample->wakee = known->outer == sample->wakee ? known->tid : 0;
	}
	if (!sample->wakee || !tracker_samples(decoder->tracker, sample->wakee))
		return;
	sample->kernel = sample->kernel_returns.count || !sample->user_address;
	sample->address = sample->kernel ? sample->address : sample->user_address;
	sample->in_interrupt =
		reader->raw[offsetof(struct tracepoint_common, flags)] & TRACEPOINT_IN_INTERRUPT;
	if (!sample->in_interrupt)
		tracker_meet_waker(decoder->tracker, sample->pid, sample->tid, sample->time_ns);
	decoder->config.sink->add(decoder->config.sink, sample);
}

bool decoder_take_sample(struct decoder *decoder, const struct decoder_event *event, uint32_t cpu,
			 const struct perf_event_header *header)
{
	struct sample_reader reader;
	struct sink_sample *sample = &reader.sample;

	if (!read_sample(&reader, decoder, event, cpu, header))
		return false;
	if (event->wakee_offset) {
		add_waking(&reader);
		return true;
	}
	if (event->leaving && decoder->outer_ids)
		note_outer_id(&reader);
	decoder->counts.narrow_stacks += reader.narrow;

	struct tracked_thread *thread =
		tracker_meet(decoder->tracker, sample->pid, sample->tid, sample->time_ns);

	if ((decoder->config.tasks.wall && thread->ended) ||
	    !settle_mode(event, sample, header->misc & PERF_RECORD_MISC_CPUMODE_MASK))
		return true;
	decoder->counts.maps_unknown += !sample->kernel && thread->maps_unknown;
	if (!reader.total_count)
		decoder->config.sink->add(decoder->config.sink, sample);
	else if (reader.id_offset)
		add_each_counter(&reader, thread);
	else
		add_with_others(&reader, thread);
	if (event->twin) {
		sample->event = event->twin;
		decoder->config.sink->add(decoder->config.sink, sample);
	}
	return true;
}
