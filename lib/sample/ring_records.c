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

static void apply_marks(struct rings *rings, const uint64_t *words, struct collector_sample *sample)
{
	const struct ebb_marks marks = ebb_decode_marks(words[0], words[1], words[2]);

	rings->marks_seen += marks.instruction || marks.data;
	sample->data_address = marks.data;
	/* A stack belongs to the interrupted instruction, which may be in another function. */
	if (marks.instruction && !rings->config.stacks)
		sample->address = marks.instruction;
}

static size_t decode_branches(const uint64_t *entries, size_t count, struct collector_branch *out)
{
	struct ebb_branch branch;
	size_t next = 0, len = 0;

	while (ebb_decode_branch(entries, count, &next, &branch))
		out[len++] = (struct collector_branch){branch.from, branch.to, branch.mispredicted};
	return len;
}

bool ring_add_sample(struct rings *rings, uint32_t pid, uint32_t tid,
		     const struct agent_record *record)
{
	const struct agent_sample *raw = (const void *)record;

	if (record->type != RECORD_SAMPLE || !is_well_formed(rings, raw))
		return false;

	const uint64_t *others = (const uint64_t *)(raw + 1);
	const uint64_t *marks = others + raw->others;
	const uint64_t *entries = marks + raw->marks;
	const uint64_t *frames = entries + raw->branches;
	struct collector_branch branches[AGENT_BRANCHES];
	struct collector_chain chain;
	struct collector_stack stack;
	struct collector_sample sample = {
		.pid = pid,
		.tid = tid,
		.address = raw->address,
		.weight = raw->weight,
		.others = raw->others ? others : NULL,
		.branches = branches,
		.branch_count = decode_branches(entries, raw->branches, branches),
	};

	rings->branches_seen += sample.branch_count;
	if (raw->marks)
		apply_marks(rings, marks, &sample);
	if (raw->chain) {
		chain = (struct collector_chain){frames[0], frames + 1, raw->chain - 1U, raw->cut};
		sample.chain = &chain;
	} else if (raw->regs) {
		stack = (struct collector_stack){frames, frames + raw->regs,
						 raw->stack * sizeof(uint64_t)};
		sample.stack = &stack;
	}
	collector_add(rings->collector, &sample);
	return true;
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

	collector_map(rings->collector, pid,
		      &(struct collector_mapping){
			      .start = raw->start,
			      .size = raw->size,
			      .offset = raw->offset,
			      .path = real ?: raw->path,
			      .build_id = raw->build_id,
			      .build_id_size = raw->build_id_size,
			      .inode = raw->inode,
			      .time_ns = raw->time_ns,
		      });
	return true;
}
