#include "sample/ring_records.h"

#include "arch/powerpc/ebb_decode.h"
#include "arch/unwind.h"

#include <string.h>

enum {
	MARK_WORDS = 3
};

static bool is_well_formed(const struct rings *rings, const struct agent_sample *sample)
{
	if (sample->record.size < sizeof(*sample))
		return false;

	const size_t words = (size_t)sample->others + sample->marks + sample->branches +
			     sample->chain + sample->regs + sample->stack;

	return sample->record.size == sizeof(*sample) + words * sizeof(uint64_t) &&
	       sample->others + 1 == rings->config.counters &&
	       (!sample->marks || sample->marks == MARK_WORDS) &&
	       sample->branches <= AGENT_BRANCHES &&
	       (!sample->regs || (sample->regs == UNWIND_REGS && !sample->chain));
}

static void apply_marks(struct rings *rings, const uint64_t *words, struct sink_sample *sample)
{
	const struct ebb_marks marks = ebb_decode_marks(words[0], words[1], words[2]);

	rings->marks_seen += marks.instruction || marks.data;
	sample->data_address = marks.data;
	/* A stack belongs to the interrupted instruction, which may be in another function. */
	if (marks.instruction && !rings->config.stacks)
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

/* 0 for a time that cannot be right. */
static uint64_t time_of(const struct rings *rings, uint64_t time)
{
	const double since = (double)(int64_t)(time - rings->opened_clock) * rings->ns_per_tick;

	return since >= 0 && since < 1e18 ? rings->opened_ns + (uint64_t)since : 0;
}

static void add_sample(struct rings *rings, uint32_t pid, uint32_t tid,
		       const struct agent_sample *raw, uint64_t count)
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
		.time_ns = count ? 0 : time_of(rings, raw->time),
		.count = count,
		.address = raw->address,
		.weight = raw->weight,
		.others = raw->others ? others : NULL,
		.branches = branches,
		.branch_count =
			raw->branches ? decode_branches(entries, raw->branches, branches) : 0,
	};

	rings->branches_seen += sample.branch_count;
	if (raw->marks)
		apply_marks(rings, marks, &sample);
	if (raw->chain) {
		chain = (struct sink_chain){frames[0], frames + 1, raw->chain - 1U, raw->cut};
		sample.chain = &chain;
	} else if (raw->regs) {
		stack = (struct sink_stack){frames, frames + raw->regs,
					    raw->stack * sizeof(uint64_t)};
		sample.stack = &stack;
	}
	rings->sink->add(rings->sink, &sample);
}

bool ring_add_sample(struct rings *rings, uint32_t pid, uint32_t tid,
		     const struct agent_record *record)
{
	const struct agent_sample *raw = (const void *)record;

	if (record->type != RECORD_SAMPLE || !is_well_formed(rings, raw))
		return false;
	add_sample(rings, pid, tid, raw, 0);
	return true;
}

void ring_add_repeat(void *rings, const struct repeat *repeat)
{
	add_sample(rings, repeat->pid, repeat->tid, &repeat->sum, repeat->count);
}

bool ring_add_mapping(struct rings *rings, uint32_t pid, const struct agent_record *record)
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

	sink_tell(rings->sink, SINK_MAP, pid, .mapping = &mapping);
	return true;
}
