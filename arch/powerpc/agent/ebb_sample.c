/* The C half of the full entry. The counters are frozen while it runs. */
#include "arch/powerpc/agent/ebb.h"

#include "arch/powerpc/ebb_event.h"

#include <stddef.h>
#include <string.h>
#include <sys/param.h>

#define AT(type, member, offset) _Static_assert(offsetof(type, member) == (offset), "see ebb.h")
AT(struct ebb_thread, ring, THREAD_RING);
AT(struct ebb_thread, step, THREAD_STEP);
AT(struct ebb_thread, frame, THREAD_FRAME);
AT(struct ebb_thread, in_call, THREAD_IN_CALL);
AT(struct ebb_thread, signal_stack, THREAD_SIGNAL_STACK);
AT(struct ebb_thread, pmc, THREAD_PMC);
AT(struct ebb_thread, loaded, THREAD_LOADED);
AT(struct ebb_thread, period, THREAD_PERIOD);
AT(struct ebb_thread, taken, THREAD_TAKEN);
AT(struct ebb_thread, cursor, THREAD_CURSOR);
AT(struct ebb_thread, limit, THREAD_LIMIT);
AT(struct ebb_thread, other_count, THREAD_OTHER_COUNT);
AT(struct ebb_thread, walks, THREAD_WALKS);
AT(struct ebb_thread, stack_low, THREAD_STACK_LOW);
AT(struct ebb_thread, last_frame, THREAD_LAST_FRAME);
AT(struct ebb_thread, places, THREAD_PLACES);
AT(struct ebb_thread, take_sample, THREAD_TAKE_SAMPLE);
AT(struct ebb_thread, region, THREAD_REGION);
AT(struct ebb_thread, counting, THREAD_COUNTING);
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
AT(struct agent_sample, cut, SAMPLE_CUT);
AT(struct agent_sample, region, SAMPLE_REGS + 6);
_Static_assert(sizeof(struct ebb_frame) == FRAME_SIZE &&
		       sizeof(struct agent_sample) == SAMPLE_PARTS && RECORD_SAMPLE == SAMPLE_TYPE,
	       "see ebb.h");

/* A register's number is part of the instruction. */
#define EACH_PMC(each) each(1) each(2) each(3) each(4) each(5) each(6)

uint64_t ebb_pmc(unsigned int counter)
{
	return (agent.config.codes[counter] & EBB_CODE_PMC) >> EBB_CODE_PMC_SHIFT;
}

uint64_t ebb_read_pmc(uint64_t pmc)
{
#define READ(n) \
	case n: \
		return (uint32_t)spr_read(SPR_PMC0 + n);
	switch (pmc) {
		EACH_PMC(READ)
	default:
		return 0;
	}
}

/* All are reset: PMC5 and PMC6 run if either is in use, and any overflow raises a branch. */
void ebb_load_counters(uint64_t events)
{
	const uint64_t first = ebb.pmc;

#define WRITE(n) spr_write(SPR_PMC0 + n, first == n ? PMC_OVERFLOW - events : 0);
	EACH_PMC(WRITE)
}

/* The watchdog's ticks measure user time without a system call. */
static void adjust_period(void)
{
	const uint64_t ticks = ebb.ticks - ebb.ticks_seen;
	const uint64_t per_second = 1000 / AGENT_WATCHDOG_MS;

	ebb.recent_events += ebb.period;
	if (ticks)
		ebb.period = ebb.recent_events * per_second / ticks / agent.config.frequency;
	else if (++ebb.recent_samples * per_second > agent.config.frequency + per_second)
		ebb.period += ebb.period / 8;
	if (ticks) {
		ebb.ticks_seen += ticks;
		ebb.recent_events = ebb.recent_samples = 0;
	}
	if (ebb.period < AGENT_EBB_SHORTEST)
		ebb.period = AGENT_EBB_SHORTEST;
	if (ebb.period > AGENT_EBB_LONGEST)
		ebb.period = AGENT_EBB_LONGEST;
}

/* Each step goes up, and stays inside the thread's stack, so a bad chain cannot fault or loop. */
static void walk_chain(const struct ebb_frame *frame, struct agent_sample *sample, uint64_t *chain)
{
	uint64_t at = frame->gprs[1];

	chain[sample->chain++] = frame->lr;
	sample->cut = true;
	while (sample->chain <= AGENT_CHAIN && at >= ebb.stack_low && at <= ebb.last_frame) {
		const uint64_t *words = (const uint64_t *)at;

		chain[sample->chain++] = words[2];
		sample->cut = words[0] != 0;
		if (words[0] <= at)
			break;
		at = words[0];
	}
}

static void record(const struct ebb_frame *frame, uint64_t counted)
{
	const struct agent_config *config = &agent.config;
	struct agent_sample sample = {
		.address = spr_read(SPR_EBBRR),
		/* Other counts are to be divided by just the events that they came with. */
		.weight = config->counters > 1 ? counted : ebb.period,
		.others = (uint16_t)(config->counters - 1)};
	uint64_t marks[3], branches[AGENT_BRANCHES], chain[AGENT_CHAIN + 1];

	if (config->marked) {
		marks[sample.marks++] = spr_read(SPR_SIER);
		marks[sample.marks++] = spr_read(SPR_SIAR);
		marks[sample.marks++] = spr_read(SPR_SDAR);
	}
	if (config->branches) {
		ebb_read_branches(branches);
		while (sample.branches < AGENT_BRANCHES && branches[sample.branches])
			sample.branches++;
	}
	if (config->stacks)
		walk_chain(frame, &sample, chain);
	channel_sample(&sample,
		       &(struct sample_parts){.others = &ebb.others[1],
					      .marks = marks,
					      .branches = branches,
					      .chain = chain},
		       frame->gprs[1]);
}

/* A record that would wrap round the ring's end, or that might not fit, is left to C. */
void ebb_plan_lean(void)
{
	const size_t longest = SAMPLE_PARTS + (AGENT_COUNTERS + AGENT_CHAIN) * sizeof(uint64_t);
	const size_t at = *ebb.head & (agent.config.ring_size - sizeof(uint64_t));
	const size_t room = MIN(channel_room(&self.channel), agent.config.ring_size - at);

	ebb.cursor = ebb.ring + at;
	ebb.limit = room > longest && !self.paused ? ebb.cursor + room - longest : NULL;
}

void ebb_take_sample(const struct ebb_frame *frame)
{
	KEEP_ERRNO;

	if (agent.config.counting) {
		ebb_region_carry(true);
		return;
	}

	const uint64_t first = ebb_read_pmc(ebb.pmc);

	for (unsigned int i = 1; i < agent.config.counters; i++)
		ebb.others[i] += ebb_read_pmc(ebb_pmc(i));
	/* Another counter overflowed first. Its count is kept, and the first goes on from here. */
	if (first < PMC_OVERFLOW) {
		ebb.limit = NULL;
		ebb_load_counters(PMC_OVERFLOW - first);
		return;
	}
	if (!self.paused)
		record(frame, ebb.loaded + first - PMC_OVERFLOW);
	memset(ebb.others, 0, sizeof(ebb.others));
	ebb.taken++;
	ebb_plan_lean();
	if (agent.config.frequency && *ebb.watchdog)
		adjust_period();
	ebb.loaded = ebb.period / 2 + thread_random(ebb.period + 1);
	ebb_load_counters(ebb.loaded);
}
