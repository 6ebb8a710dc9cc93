/* The names, codes and fields that Linux gives POWER9's core PMU. */
#include "arch/powerpc/power.h"

static const struct pmu_spec_entry formats[] = {
	{"event", "config:0-51"},
	{"pmcxsel", "config:0-7"},
	{"mark", "config:8"},
	{"combine", "config:10-11"},
	{"unit", "config:12-15"},
	{"pmc", "config:16-19"},
	{"cache_sel", "config:20-23"},
	{"sample_mode", "config:24-28"},
	{"thresh_sel", "config:29-31"},
	{"thresh_stop", "config:32-35"},
	{"thresh_start", "config:36-39"},
	{"thresh_cmp", "config:40-49"},
	{"sdar_mode", "config:50-51"},
	{0},
};

static const struct pmu_spec_entry events[] = {
	{"branch-instructions", "event=0x4d05e"},
	{"branch-load-misses", "event=0x400f6"},
	{"branch-loads", "event=0x4d05e"},
	{"branch-misses", "event=0x400f6"},
	{"cache-misses", "event=0x2c04e"},
	{"cache-references", "event=0x100fc"},
	{"cpu-cycles", "event=0x1e"},
	{"dTLB-load-misses", "event=0x300fc"},
	{"instructions", "event=0x02"},
	{"iTLB-load-misses", "event=0x400fc"},
	{"L1-dcache-load-misses", "event=0x2c04e"},
	{"L1-dcache-loads", "event=0x100fc"},
	{"L1-dcache-prefetches", "event=0x20054"},
	{"L1-dcache-store-misses", "event=0x300f0"},
	{"L1-icache-load-misses", "event=0x200fd"},
	{"L1-icache-loads", "event=0x4080"},
	{"L1-icache-prefetches", "event=0x488c"},
	{"LLC-load-misses", "event=0x300fe"},
	{"LLC-loads", "event=0x4c042"},
	{"LLC-prefetches", "event=0x4e052"},
	{"mem-loads", "event=0x34340401e0"},
	{"mem-stores", "event=0x343c0401e0"},
	{"stalled-cycles-backend", "event=0x1e054"},
	{"stalled-cycles-frontend", "event=0x100f8"},
	{0},
};

static const struct power_generic generics[] = {
	POWER_HARDWARE(BRANCH_INSTRUCTIONS, 0x4d05e),
	POWER_HARDWARE(BRANCH_MISSES, 0x400f6),
	POWER_HARDWARE(CACHE_MISSES, 0x2c04e),
	POWER_HARDWARE(CACHE_REFERENCES, 0x100fc),
	POWER_HARDWARE(CPU_CYCLES, 0x1e),
	POWER_HARDWARE(INSTRUCTIONS, 0x2),
	POWER_HARDWARE(STALLED_CYCLES_BACKEND, 0x1e054),
	POWER_HARDWARE(STALLED_CYCLES_FRONTEND, 0x100f8),
	POWER_CACHE(L1D, READ, ACCESS, 0x100fc),
	POWER_CACHE(L1D, READ, MISS, 0x2c04e),
	POWER_CACHE(L1D, WRITE, MISS, 0x300f0),
	POWER_CACHE(L1D, PREFETCH, ACCESS, 0x20054),
	POWER_CACHE(L1I, READ, ACCESS, 0x4080),
	POWER_CACHE(L1I, READ, MISS, 0x200fd),
	POWER_CACHE(L1I, WRITE, ACCESS, 0x408c),
	POWER_CACHE(L1I, PREFETCH, ACCESS, 0x488c),
	POWER_CACHE(LL, READ, ACCESS, 0x4c042),
	POWER_CACHE(LL, READ, MISS, 0x300fe),
	POWER_CACHE(LL, PREFETCH, ACCESS, 0x4e052),
	POWER_CACHE(DTLB, READ, MISS, 0x300fc),
	POWER_CACHE(ITLB, READ, MISS, 0x400fc),
	POWER_CACHE(BPU, READ, ACCESS, 0x4d05e),
	POWER_CACHE(BPU, READ, MISS, 0x400f6),
	{0},
};

static const uint64_t synonyms[][2] = {
	{0x20036, 0x40036}, {0x200f2, 0x300f2}, {0x200f4, 0x600f4},
	{0x3e054, 0x400f0}, {0x400fa, 0x500fa}, {0},
};

/* Not every pair that IBM names as alternates: some are described as counting different things. */
static const uint64_t equivalents[][2] = {
	{0x100f0, 0x1e},    {0x100fe, 0x2},     {0x1608c, 0x2608c},
	{0x16090, 0x26090}, {0x160b6, 0x260b6}, {0},
};

static const struct power_chip chip = {
	.generation = 9,
	.code_bits = 0xffffffffffdff, /* 0-51, less 9 */
	/* 3 and every fourth from there, and 5, 9, 12, 13, 25, 26, 29, 30. */
	.reserved_sample_modes = 0xee88baa8,
	.generics = generics,
	.synonyms = synonyms,
	.equivalents = equivalents,
};

const struct model power9_model = {
	.spec = {"power9", "the POWER9 core PMU", "cpu", PERF_TYPE_RAW, PMU_CORE, formats, events,
		 .cpuid = "0x004e1200"},
	.rules = &power_rules,
	.lanes = power_pmcs,
	.data = &chip,
	.demand = power_demand,
	.recode = power_recode,
	.companion = &(const struct companion){power_companion,
					       .reason = "an L2/L3 event needs a match on PMC4"},
};
