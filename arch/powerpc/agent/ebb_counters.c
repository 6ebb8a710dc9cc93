/* A group's PMCs, while they are stopped. */
#include "arch/powerpc/agent/ebb.h"

#include "arch/powerpc/ebb_event.h"

#include <sys/param.h>

struct ebb_group ebb_new_group(unsigned int index)
{
	const struct agent_group *config = &agent.config.groups[index];
	struct ebb_group group = {.len = config->len, .first = index * AGENT_COUNTERS};

	for (unsigned int i = 0; i < group.len; i++) {
		const struct agent_counter *counter = &config->at[i];

		group.at[i] = (struct ebb_counter){
			counter, ebb_pmc_of(counter) % 8,
			(uint8_t)MIN(counter->reads, group.len - 1 - i),
			.has_parts = counter->reads || agent.config.stacks ||
				     counter->code & (EBB_CODE_MARKED | EBB_CODE_BRANCHES),
			.period = counter->period};
		group.in_windows |= counter->in_windows ? 1U << i : 0;
	}
	return group;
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

/* All are written: PMC5 and PMC6 run if either is in use, and any overflow raises a branch. */
static void write_pmcs(const uint64_t *periods)
{
#define WRITE(n) spr_write(SPR_PMC0 + n, periods[n] ? PMC_OVERFLOW - periods[n] : 0);
	EACH_PMC(WRITE)
}

void ebb_zero_counters(void)
{
	write_pmcs((const uint64_t[8]){0});
}

/*
 * More than was loaded means that it has overflowed, or that the read was stepped over. A counter
 * comes before those that it reads, so to go backwards lets it answer for them too.
 */
void ebb_save_counters(void)
{
	for (unsigned int i = ebb.group.len; i--;) {
		struct ebb_counter *counter = &ebb.group.at[i];
		const uint64_t loaded = ebb.loaded[counter->pmc],
			       value = ebb_read_pmc(counter->pmc);
		const uint64_t left = !i && ebb.window ? loaded : PMC_OVERFLOW - value;

		counter->left = left <= loaded ? (uint32_t)left : 0;
		if (!counter->period)
			counter->carried = ebb.gained[i] + value;
		else if (counter->reads)
			counter->carried += loaded - counter->left;
	}
}

void ebb_load_counters(void)
{
	ebb.window = 0;
	for (size_t pmc = 0; pmc < 8; pmc++)
		ebb.loaded[pmc] = 0;
	for (unsigned int i = 0; i < ebb.group.len; i++) {
		struct ebb_counter *counter = &ebb.group.at[i];
		const uint64_t least = MIN(AGENT_EBB_SHORTEST, counter->period) / 2;

		/* A random start gives a thread that is shorter than the period its fair chance. */
		if (counter->period && !counter->left) {
			counter->left = (uint32_t)(least + thread_random(counter->period - least));
			counter->weight = counter->period;
			for (unsigned int j = 0; j <= counter->reads; j++)
				counter[j].carried = 0;
		}
		ebb.loaded[counter->pmc] = counter->left;
		counter->left = 0;
		ebb.gained[i] = counter->carried;
	}
	write_pmcs(ebb.loaded);
}
