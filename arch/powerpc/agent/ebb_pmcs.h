/* The quick way to begin and end a region or a function's call: the thread reads its own PMCs. */
#pragma once

#include "agent/region.h"
#include "arch/powerpc/ebb_registers.h"

enum {
	PMCS = 6,
	FIRST_PMC = 1 + WORD_VALUES, /* the word of PMC1 */
};

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* How many PMCs it reads; or 0 if there is more to read than those. */
extern unsigned int ebb_quick_pmcs __attribute__((visibility("hidden")));

/* If the guard steps over the instruction, the value is junk, and the group is off the PMU. */
#define READ_PMC(n) \
	if (n <= count) \
		__asm__ volatile("mfspr %0,%1" : "=r"(values[n - 1]) : "i"(SPR_PMC0 + n));

ALWAYS_INLINE void read_pmcs(uint64_t *values, unsigned int count){
	READ_PMC(1) READ_PMC(2) READ_PMC(3) READ_PMC(4) READ_PMC(5) READ_PMC(6)}

/* Sets the current node's start. False if it must be done again, since the epoch has passed. */
ALWAYS_INLINE bool ebb_stamp(const struct region_stack *stack, struct region_node *node,
			     uint64_t epoch, unsigned int count)
{
	node->start[WORD_TIME] = agent_clock();
	read_pmcs(&node->start[FIRST_PMC], count);
	return region_epoch(stack) == epoch;
}

/* Adds the current node's call to its record; or does nothing, and gives false, likewise. */
ALWAYS_INLINE bool ebb_add_call(const struct region_stack *stack, const struct region_node *node,
				uint64_t epoch, unsigned int count, uint64_t *now, uint64_t *time)
{
	uint64_t counts[PMCS];

	read_pmcs(counts, count);
	*now = agent_clock();
	*time = *now - node->start[WORD_TIME];
#pragma GCC unroll 6
	for (unsigned int i = 0; i < count; i++) {
		counts[i] -= node->start[FIRST_PMC + i];
		/* gcc would otherwise subtract later, and run out of registers. */
		__asm__("" : "+r"(counts[i]));
	}
	signal_fence();
	if (unlikely(!*stack->on_pmu || region_epoch(stack) != epoch))
		return false;

	struct region_record *record = node->record;

#pragma GCC unroll 6
	for (unsigned int i = 0; i < count; i++)
		record->words[FIRST_PMC + i] += counts[i];
	record->words[WORD_TIME] += *time;
	record->calls++;
	return true;
}
