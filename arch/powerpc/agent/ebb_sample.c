/*
 * The C half of the full entry. The counters are frozen while it runs.
 *
 * The program's floating-point and vector registers are still live here. So this file is compiled
 * without them, and calls nothing that may use them unless the entry has saved them for a handler.
 */
#include "arch/powerpc/agent/ebb.h"

#include "arch/powerpc/ebb_event.h"
#include "python/capture.h"

#include <stddef.h>
#include <sys/param.h>

#define AT(type, member, offset) _Static_assert(offsetof(type, member) == (offset), "see ebb.h")
AT(struct ebb_thread, ring, THREAD_RING);
AT(struct ebb_thread, step, THREAD_STEP);
AT(struct ebb_thread, frame, THREAD_FRAME);
AT(struct ebb_thread, in_call, THREAD_IN_CALL);
AT(struct ebb_thread, signal_stack, THREAD_SIGNAL_STACK);
AT(struct ebb_thread, window, THREAD_WINDOW);
AT(struct ebb_thread, saves_all, THREAD_SAVES_ALL);
AT(struct ebb_thread, period, THREAD_PERIOD);
AT(struct ebb_thread, taken, THREAD_TAKEN);
AT(struct ebb_thread, cursor, THREAD_CURSOR);
AT(struct ebb_thread, limit, THREAD_LIMIT);
AT(struct ebb_thread, other_count, THREAD_OTHER_COUNT);
AT(struct ebb_thread, walks, THREAD_WALKS);
AT(struct ebb_thread, stack_low, THREAD_STACK_LOW);
AT(struct ebb_thread, last_frame, THREAD_LAST_FRAME);
AT(struct ebb_thread, places, THREAD_PLACES);
AT(struct ebb_thread, on_branch, THREAD_ON_BRANCH);
AT(struct ebb_thread, region, THREAD_REGION);
AT(struct ebb_thread, counting, THREAD_COUNTING);
AT(struct ebb_thread, loaded, THREAD_LOADED(0));
AT(stack_t, ss_sp, STACK_LOW);
AT(stack_t, ss_size, STACK_SIZE);
AT(struct ebb_frame, gprs, FRAME_GPRS);
AT(struct ebb_frame, lr, FRAME_LR);
AT(struct ebb_frame, vscr, FRAME_VSCR);
AT(struct agent_sample, record.size, SAMPLE_SIZE);
AT(struct agent_sample, address, SAMPLE_ADDRESS);
AT(struct agent_sample, weight, SAMPLE_WEIGHT);
AT(struct agent_sample, stamp, SAMPLE_STAMP);
AT(struct agent_sample, others, SAMPLE_OTHERS);
AT(struct agent_sample, chain, SAMPLE_CHAIN);
AT(struct agent_sample, regs, SAMPLE_REGS);
AT(struct agent_sample, flags, SAMPLE_FLAGS);
AT(struct agent_sample, region, SAMPLE_REGS + 6);
_Static_assert(sizeof(struct ebb_frame) == FRAME_SIZE &&
		       sizeof(struct agent_sample) == SAMPLE_PARTS &&
		       RECORD_SAMPLE == SAMPLE_TYPE && SAMPLE_IS_CUT == 1 &&
		       EBB_SHORTEST == AGENT_EBB_SHORTEST,
	       "see ebb.h");

enum {
	WINDOW_MEAN = 500 /* of the lead's events */
};

/* What few samples need would otherwise cost them all the registers that it uses. */
#define OUT_OF_LINE __attribute__((noinline)) static

typedef uint64_t any_word __attribute__((may_alias));

/* The watchdog's ticks measure user time without a system call. */
OUT_OF_LINE void adjust_period(struct ebb_counter *counter)
{
	const uint64_t per_second = 1000 / AGENT_WATCHDOG_MS;
	const uint64_t frequency = counter->config->frequency;
	const uint32_t ticks = ebb.group.ticks - counter->ticks_seen;
	uint64_t period = counter->period;

	counter->recent_events += counter->weight;
	if (!*ebb.watchdog) {
		period = MAX(period, AGENT_EBB_GUESS);
	} else if (ticks) {
		period = counter->recent_events * per_second / ticks / frequency;
		counter->ticks_seen += ticks;
		counter->recent_events = counter->recent_samples = 0;
	} else if (++counter->recent_samples * per_second > frequency + per_second) {
		period += period / 8;
	}
	period = MAX(period, counter == ebb.group.at ? AGENT_EBB_SHORTEST : AGENT_EBB_RAREST);
	counter->period = (uint32_t)MIN(period, AGENT_EBB_LONGEST);
}

/*
 * Each step goes up, and stays inside the thread's stack, so a bad chain cannot fault or loop.
 * Gives the frame at which the room ran out, or 0.
 */
static inline uint64_t walk_chain(uint64_t at, struct word_ring *out, bool *cut)
{
	uint64_t next = 1;

	for (; at >= ebb.stack_low && at <= ebb.last_frame; at = next) {
		const uint64_t *words = (const uint64_t *)at;

		if (!word_ring_room(out))
			return at;
		word_ring_put(out, words[2]);
		next = words[0];
		if (next <= at)
			break;
	}
	*cut = next != 0;
	return 0;
}

__attribute__((noinline)) void ebb_plan_records(void)
{
	const size_t at = *ebb.head & (agent.config.ring_size - sizeof(uint64_t));
	const size_t room = MIN(channel_room(&self.channel), agent.config.ring_size - at);

	ebb.cursor = ebb.ring + at;
	ebb.limit = room > EBB_LONGEST_RECORD && !self.paused && ebb.walks != WALKS_DEEP &&
				    !agent.has_python
			    ? ebb.cursor + room - EBB_LONGEST_RECORD
			    : NULL;
}

/* One that might wrap round the ring's end, or not fit, is put together elsewhere and copied. */
static inline void *begin_record(void)
{
	if (ebb.cursor >= ebb.limit)
		ebb_plan_records();
	return ebb.cursor < ebb.limit ? ebb.cursor : ebb.spare;
}

OUT_OF_LINE void copy_record(const any_word *words, size_t size)
{
	const uint64_t head = *ebb.head, mask = agent.config.ring_size - sizeof(*words);

	if (size > channel_room(&self.channel)) {
		self.channel.slot->lost++;
		return;
	}
	for (size_t at = 0; at < size; at += sizeof(*words))
		*(any_word *)(ebb.ring + ((head + at) & mask)) = *words++;
	__atomic_store_n(ebb.head, head + size, __ATOMIC_RELEASE);
}

static inline void end_record(void *start, uint32_t type, void *end)
{
	const size_t size = (size_t)((char *)end - (char *)start);
	struct agent_record *record = start;

	record->type = type;
	record->size = (uint32_t)size;
	if (start == ebb.spare) {
		copy_record(start, size);
	} else {
		ebb.cursor = end;
		__atomic_store_n(ebb.head, *ebb.head + size, __ATOMIC_RELEASE);
	}
}

/* Writes the rest of a long chain straight to the ring, but leaves an eighth of the room free. */
OUT_OF_LINE void end_deep_record(struct agent_sample *sample, const any_word *end, uint64_t frame)
{
	const any_word *words = (const any_word *)sample;
	const size_t count = (size_t)(end - words);
	struct word_ring out = channel_words(&self.channel);
	const uint64_t first = out.next;
	bool cut = true;

	if (word_ring_room(&out) < count) {
		self.channel.slot->lost++;
		return;
	}
	out.next += count;
	out.end -= word_ring_room(&out) / 8;
	walk_chain(frame, &out, &cut);
	sample->chain = (uint16_t)(sample->chain + (out.next - first - count));
	sample->flags |= cut ? SAMPLE_IS_CUT : 0;
	for (size_t i = 0; i < count; i++)
		*word_ring_at(&out, first + i) = words[i];
	channel_commit(&self.channel, &out, RECORD_SAMPLE);
	ebb.limit = NULL;
}

/* Ends the record too. */
OUT_OF_LINE void add_parts(const struct ebb_frame *frame, unsigned int index,
			   struct agent_sample *sample)
{
	const struct ebb_counter *counter = &ebb.group.at[index];
	uint64_t *next = (uint64_t *)(sample + 1);

	sample->others = counter->reads;
	for (unsigned int i = 1; i <= counter->reads; i++)
		*next++ = ebb.gained[index + i];
	if (counter->config->code & EBB_CODE_MARKED) {
		sample->marks = AGENT_MARKS;
		*next++ = spr_read(SPR_SIER);
		*next++ = spr_read(SPR_SIAR);
		*next++ = spr_read(SPR_SDAR);
	}
	if (counter->config->code & EBB_CODE_BRANCHES) {
		const uint64_t *first = next;

		ebb_read_branches(next);
		while (next < first + AGENT_BRANCHES && *next)
			next++;
		sample->branches = (uint16_t)(next - first);
	}
	if (!ebb.walks) {
		end_record(sample, RECORD_SAMPLE, next);
		return;
	}

	struct word_ring chain = {next, UINT64_MAX, 0, 1 + AGENT_CHAIN};
	bool cut = true;

	word_ring_put(&chain, frame->lr);

	const uint64_t rest = walk_chain(frame->gprs[1], &chain, &cut);

	sample->chain = (uint16_t)chain.next;
	sample->flags |= cut && !rest ? SAMPLE_IS_CUT : 0;
	if (rest)
		end_deep_record(sample, next + chain.next, rest);
	else
		end_record(sample, RECORD_SAMPLE, next + chain.next);
}

OUT_OF_LINE bool capture_python(uint32_t most_frames)
{
	ebb.limit = NULL;
	return python_record(most_frames);
}

static void record_sample(const struct ebb_frame *frame, unsigned int index, uint64_t weight)
{
	const struct ebb_counter *counter = &ebb.group.at[index];
	const bool python = agent.has_python && capture_python(PYTHON_MOST_FRAMES);
	struct agent_sample *sample = begin_record();

	sample->address = spr_read(SPR_EBBRR);
	sample->weight = weight;
	sample->stamp = agent_stamp();
	sample->others = sample->marks = sample->branches = sample->chain = sample->stack = 0;
	sample->regs = 0;
	sample->flags = python ? SAMPLE_HAS_PYTHON : 0;
	sample->counter = (uint16_t)(ebb.group.first + index);
	sample->region = self.region;
	if (counter->has_parts)
		add_parts(frame, index, sample);
	else
		end_record(sample, RECORD_SAMPLE, sample + 1);
	if (ebb.saves_all && !index)
		channel_call_handler(spr_read(SPR_EBBRR), frame->gprs[1], weight,
				     &ebb.gained[index + 1], counter->reads);
}

/* Gives the events until its next branch. A window is the first part of the lead's period. */
static uint64_t take_sample(const struct ebb_frame *frame, unsigned int index, uint64_t beyond)
{
	struct ebb_counter *counter = &ebb.group.at[index];
	const bool opens_window = !index && ebb.group.in_windows && !self.paused;

	/* Other counts are to be divided by just the events that they came with. */
	if (!self.paused)
		record_sample(frame, index,
			      counter->reads ? counter->carried + ebb.loaded[counter->pmc] + beyond
					     : counter->weight);
	counter->carried = 0;
	for (unsigned int i = counter->reads; i; i--)
		ebb.gained[index + i] = 0;
	if (counter->config->frequency)
		adjust_period(counter);
	counter->weight = counter->period;

	const uint64_t mean = counter->period - (opens_window ? WINDOW_MEAN : 0);

	ebb.loaded[counter->pmc] = mean / 2 + thread_random(mean + 1);
	if (!opens_window)
		return ebb.loaded[counter->pmc];
	for (uint32_t left = ebb.group.in_windows; left; left &= left - 1)
		ebb.gained[__builtin_ctz(left)] = 0;
	ebb.window_from = spr_read(SPR_EBBRR);
	return ebb.window = WINDOW_MEAN / 2 + thread_random(WINDOW_MEAN + 1);
}

/* If the branch came late, the window holds whatever kept it waiting, and is dropped. */
static uint64_t close_window(uint64_t beyond)
{
	if (agent.has_python && beyond < WINDOW_MEAN)
		capture_python(2); /* the first may only mark a run */
	for (uint32_t left = beyond < WINDOW_MEAN ? ebb.group.in_windows : 0; left;
	     left &= left - 1) {
		const unsigned int index = (unsigned int)__builtin_ctz(left);
		struct agent_window *window = begin_record();

		window->from = ebb.window_from;
		window->to = spr_read(SPR_EBBRR);
		window->lead = (uint32_t)(ebb.window + beyond);
		window->gained = (uint32_t)ebb.gained[index];
		window->counter = ebb.group.first + index;
		end_record(window, RECORD_WINDOW, window + 1);
	}
	ebb.window = 0;
	return ebb.loaded[ebb.group.at[0].pmc];
}

/* A PMC that is not in use is zeroed too: PMC5 and PMC6 run together, and either may overflow. */
void ebb_take_samples(const struct ebb_frame *frame)
{
	uint32_t found[8], next[8];

#define READ(n) found[n] = (uint32_t)spr_read(SPR_PMC0 + n), next[n] = 0;
	EACH_PMC(READ)
	/* Backwards, since a counter is read at the samples of an earlier one. */
	for (unsigned int i = ebb.group.len; i--;) {
		const struct ebb_counter *counter = &ebb.group.at[i];
		const uint32_t value = found[counter->pmc];

		if (!counter->period) {
			ebb.gained[i] += value;
		} else if (value < PMC_OVERFLOW) {
			next[counter->pmc] = value;
		} else {
			const uint64_t events =
				!i && ebb.window ? close_window(value - PMC_OVERFLOW)
						 : take_sample(frame, i, value - PMC_OVERFLOW);

			next[counter->pmc] = (uint32_t)(PMC_OVERFLOW - events);
		}
	}
	/* The lean entry takes every sample to start from zero. */
	if (agent.config.lean && found[ebb.group.at[0].pmc] < PMC_OVERFLOW)
		ebb.limit = NULL;
		/* The entry has an isync before it lets them count. */
#define WRITE(n) __asm__ volatile("mtspr %1,%0" : : "r"((uint64_t)next[n]), "i"(SPR_PMC0 + n));
	EACH_PMC(WRITE)
}
