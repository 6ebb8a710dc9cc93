#include "sample/repeats.h"

#include <string.h>

static size_t words_of(const struct agent_sample *sample)
{
	return (offsetof(struct repeat, sum) + sample->record.size) / sizeof(uint64_t);
}

static bool same_shape(const struct agent_sample *a, const struct agent_sample *b)
{
	const size_t from = offsetof(struct agent_sample, others);

	return a->record.size == b->record.size && a->address == b->address &&
	       (a->stamp ^ b->stamp) >> AGENT_STAMP_CPU == 0 &&
	       memcmp((const char *)a + from, (const char *)b + from, sizeof(*a) - from) == 0;
}

bool repeats_add(struct repeats *repeats, uint32_t pid, uint32_t tid,
		 const struct agent_sample *sample, uint32_t *slot)
{
	const uint64_t *parts = (const uint64_t *)(sample + 1);
	const size_t count = (sample->record.size - sizeof(*sample)) / sizeof(uint64_t);
	const size_t others = sample->others;
	uint64_t hash = sample->address + ((uint64_t)tid << 32) + ((uint64_t)sample->counter << 20);

	for (size_t i = others; i < count; i++)
		hash = (hash << 7 | hash >> 57) + parts[i];
	*slot = (uint32_t)(hash * UINT64_C(0x9e3779b97f4a7c15) >> (64 - REPEATS_BITS));

	struct repeat *repeat = repeats->slots[*slot];

	if (!repeat || repeat->tid != tid || repeat->pid != pid || repeat->count == UINT32_MAX ||
	    !same_shape(&repeat->sum, sample))
		return false;

	uint64_t *sums = (uint64_t *)(repeat + 1);

	for (size_t i = others; i < count; i++) {
		if (sums[i] != parts[i])
			return false;
	}
	for (size_t i = 0; i < others; i++)
		sums[i] += parts[i];
	repeat->sum.weight += sample->weight;
	repeat->count++;
	return true;
}

bool repeats_expect(struct repeats *repeats, uint32_t pid, uint32_t tid,
		    const struct agent_sample *sample, uint32_t slot)
{
	struct repeat *repeat = (struct repeat *)&repeats->words[repeats->used];

	if (words_of(sample) > REPEATS_WORDS - repeats->used)
		return false;
	*repeat = (struct repeat){.pid = pid, .tid = tid, .slot = slot};
	memcpy((char *)repeat + offsetof(struct repeat, sum), sample, sample->record.size);
	memset(repeat + 1, 0, sample->others * sizeof(uint64_t));
	repeat->sum.weight = 0;
	repeats->slots[slot] = repeat;
	repeats->used += words_of(sample);
	return true;
}

void repeats_flush(struct repeats *repeats, void (*visit)(void *arg, const struct repeat *repeat),
		   void *arg)
{
	for (size_t at = 0; at < repeats->used;) {
		const struct repeat *repeat = (const struct repeat *)&repeats->words[at];

		if (repeat->count)
			visit(arg, repeat);
		repeats->slots[repeat->slot] = NULL;
		at += words_of(&repeat->sum);
	}
	repeats->used = 0;
}
