/* The names, codes and fields that Linux gives POWER8's core PMU. */
#include "arch/powerpc/power.h"

static const struct pmu_spec_entry formats[] = {
	{"event", "config:0-49"},
	{"pmcxsel", "config:0-7"},
	{"mark", "config:8"},
	{"combine", "config:11"},
	{"unit", "config:12-15"},
	{"pmc", "config:16-19"},
	{"cache_sel", "config:20-23"},
	{"sample_mode", "config:24-28"},
	{"thresh_sel", "config:29-31"},
	{"thresh_stop", "config:32-35"},
	{"thresh_start", "config:36-39"},
	{"thresh_cmp", "config:40-49"},
	{0},
};

static const struct pmu_spec_entry events[] = {
	{"branch-instructions", "event=0x10068"},
	{"branch-load-misses", "event=0x400f6"},
	{"branch-loads", "event=0x10068"},
	{"branch-misses", "event=0x400f6"},
	{"cache-misses", "event=0x3e054"},
	{"cache-references", "event=0x100ee"},
	{"cpu-cycles", "event=0x1e"},
	{"dTLB-load-misses", "event=0x300fc"},
	{"instructions", "event=0x02"},
	{"iTLB-load-misses", "event=0x400fc"},
	{"L1-dcache-load-misses", "event=0x3e054"},
	{"L1-dcache-loads", "event=0x100ee"},
	{"L1-dcache-prefetches", "event=0xd8b8"},
	{"L1-dcache-store-misses", "event=0x300f0"},
	{"L1-icache-load-misses", "event=0x200fd"},
	{"L1-icache-loads", "event=0x4080"},
	{"L1-icache-prefetches", "event=0x408e"},
	{"LLC-load-misses", "event=0x300fe"},
	{"LLC-loads", "event=0x4c042"},
	{"LLC-prefetches", "event=0x4e052"},
	{"LLC-store-misses", "event=0x17082"},
	{"LLC-stores", "event=0x17080"},
	{"mem_access", "event=0x10401e0"},
	{"stalled-cycles-backend", "event=0x4000a"},
	{"stalled-cycles-frontend", "event=0x100f8"},
	{0},
};

static const struct power_generic generics[] = {
	POWER_HARDWARE(BRANCH_INSTRUCTIONS, 0x10068),
	POWER_HARDWARE(BRANCH_MISSES, 0x400f6),
	POWER_HARDWARE(CACHE_MISSES, 0x3e054),
	POWER_HARDWARE(CACHE_REFERENCES, 0x100ee),
	POWER_HARDWARE(CPU_CYCLES, 0x1e),
	POWER_HARDWARE(INSTRUCTIONS, 0x2),
	POWER_HARDWARE(STALLED_CYCLES_BACKEND, 0x4000a),
	POWER_HARDWARE(STALLED_CYCLES_FRONTEND, 0x100f8),
	POWER_CACHE(L1D, READ, ACCESS, 0x100ee),
	POWER_CACHE(L1D, READ, MISS, 0x3e054),
	POWER_CACHE(L1D, WRITE, MISS, 0x300f0),
	POWER_CACHE(L1D, PREFETCH, ACCESS, 0xd8b8),
	POWER_CACHE(L1I, READ, ACCESS, 0x4080),
	POWER_CACHE(L1I, READ, MISS, 0x200fd),
	POWER_CACHE(L1I, WRITE, ACCESS, 0x408c),
	POWER_CACHE(L1I, PREFETCH, ACCESS, 0x408e),
	POWER_CACHE(LL, READ, ACCESS, 0x4c042),
	POWER_CACHE(LL, READ, MISS, 0x300fe),
	POWER_CACHE(LL, WRITE, ACCESS, 0x17080),
	POWER_CACHE(LL, WRITE, MISS, 0x17082),
	POWER_CACHE(LL, PREFETCH, ACCESS, 0x4e052),
	POWER_CACHE(DTLB, READ, MISS, 0x300fc),
	POWER_CACHE(ITLB, READ, MISS, 0x400fc),
	POWER_CACHE(BPU, READ, ACCESS, 0x10068),
	POWER_CACHE(BPU, READ, MISS, 0x400f6),
	{0},
};

static const uint64_t synonyms[][2] = {
	{0x10134, 0x301e2}, {0x10138, 0x40138}, {0x18082, 0x3e05e}, {0x1d14e, 0x401e8},
	{0x1e054, 0x4000a}, {0x20036, 0x40036}, {0x200f2, 0x300f2}, {0x200f4, 0x600f4},
	{0x2013c, 0x3012e}, {0x3e054, 0x400f0}, {0x400fa, 0x500fa}, {0},
};

static const struct power_chip chip = {
	.generation = 8,
	.code_bits = 0x3fffffffff9ff, /* 0-49, less 9 and 10 */
	.generics = generics,
	.synonyms = synonyms,
	.equivalents = (const uint64_t[][2]){{0}},
};

const struct model power8_model = {
	.spec = {"power8", "the POWER8 core PMU", "cpu", PERF_TYPE_RAW, PMU_CORE, formats, events,
		 .cpuid = "0x004d0200"},
	.rules = &power_rules,
	.lanes = power_pmcs,
	.data = &chip,
	.demand = power_demand,
	.recode = power_recode,
};
