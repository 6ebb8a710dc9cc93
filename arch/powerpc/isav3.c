/*
 * The driver that Linux uses for a processor that it does not know, such as a POWER11 under 6.1.
 * It names only the events that version 3 of the Power ISA defines.
 */
#include "arch/powerpc/power.h"

static const struct pmu_spec_entry formats[] = {
	{"event", "config:0-19"},
	{"pmcxsel", "config:0-7"},
	{"pmc", "config:16-19"},
	{0},
};

static const struct pmu_spec_entry events[] = {
	{"branch-load-misses", "event=0x400f6"},
	{"branch-misses", "event=0x400f6"},
	{"cache-misses", "event=0x400f0"},
	{"cpu-cycles", "event=0x600f4"},
	{"dTLB-load-misses", "event=0x300fc"},
	{"instructions", "event=0x500fa"},
	{"iTLB-load-misses", "event=0x400fc"},
	{"L1-dcache-load-misses", "event=0x400f0"},
	{"L1-dcache-store-misses", "event=0x300f0"},
	{"L1-icache-load-misses", "event=0x200fc"},
	{"LLC-load-misses", "event=0x300fe"},
	{"stalled-cycles-frontend", "event=0x100f8"},
	{0},
};

static const struct power_generic generics[] = {
	POWER_HARDWARE(BRANCH_MISSES, 0x400f6),
	POWER_HARDWARE(CACHE_MISSES, 0x400f0),
	POWER_HARDWARE(CPU_CYCLES, 0x600f4),
	POWER_HARDWARE(INSTRUCTIONS, 0x500fa),
	POWER_HARDWARE(STALLED_CYCLES_FRONTEND, 0x100f8),
	POWER_CACHE(L1D, READ, MISS, 0x400f0),
	POWER_CACHE(L1D, WRITE, MISS, 0x300f0),
	POWER_CACHE(L1I, READ, MISS, 0x200fc),
	POWER_CACHE(LL, READ, MISS, 0x300fe),
	POWER_CACHE(DTLB, READ, MISS, 0x300fc),
	POWER_CACHE(ITLB, READ, MISS, 0x400fc),
	POWER_CACHE(BPU, READ, MISS, 0x400f6),
	{0},
};

static const uint64_t synonyms[][2] = {
	{0x100f0, 0x600f4},
	{0x100fe, 0x500fa},
	{0x200f2, 0x300f2},
	{0},
};

/* The driver checks any other bits as the processor's own would, and it is a POWER10 or later. */
static const struct power_chip chip = {
	.generation = 10,
	.architected = true,
	.code_bits = 0xfffffffffffffff, /* 0-59 */
	.generics = generics,
	.synonyms = synonyms,
	.equivalents = (const uint64_t[][2]){{0}},
};

const struct model isav3_model = {
	.spec = {"isav3", "POWER's generic ISAv3 PMU", "cpu", PERF_TYPE_RAW, PMU_CORE, formats,
		 events, .cpuid = NULL},
	.rules = &power10_rules,
	.lanes = power_pmcs,
	.data = &chip,
	.demand = power_demand,
	.recode = power_recode,
};
