/* The names, codes and fields that Linux gives POWER10's core PMU, and POWER11's alike. */
#include "arch/powerpc/power.h"

#include "base/text.h"
#include "pmu/published.h"

static const struct pmu_spec_entry formats[] = {
	{"event", "config:0-59"},
	{"pmcxsel", "config:0-7"},
	{"mark", "config:8"},
	{"radix_scope", "config:9"},
	{"combine", "config:10-11"},
	{"unit", "config:12-15"},
	{"pmc", "config:16-19"},
	{"cache_sel", "config:20-21"},
	{"sdar_mode", "config:22-23"},
	{"sample_mode", "config:24-28"},
	{"thresh_sel", "config:29-31"},
	{"thresh_stop", "config:32-35"},
	{"thresh_start", "config:36-39"},
	{"l2l3_sel", "config:40-44"},
	{"src_sel", "config:45-46"},
	{"invert_bit", "config:47"},
	{"src_mask", "config:48-53"},
	{"src_match", "config:54-59"},
	{"thresh_cmp", "config1:0-17"},
	{0},
};

static const struct pmu_spec_entry events[] = {
	{"branch-instructions", "event=0x2f04a"},
	{"branch-load-misses", "event=0x400f6"},
	{"branch-loads", "event=0x4d05e"},
	{"branch-misses", "event=0x3e098"},
	{"cache-misses", "event=0x400f0"},
	{"cache-references", "event=0x100fc"},
	{"cpu-cycles", "event=0x600f4"},
	{"dTLB-load-misses", "event=0x300fc"},
	{"instructions", "event=0x500fa"},
	{"iTLB-load-misses", "event=0x400fc"},
	{"L1-dcache-load-misses", "event=0x3e054"},
	{"L1-dcache-loads", "event=0x100fc"},
	{"L1-dcache-prefetches", "event=0x1002c"},
	{"L1-dcache-store-misses", "event=0x300f0"},
	{"L1-icache-load-misses", "event=0x200fc"},
	{"L1-icache-loads", "event=0x4080"},
	{"L1-icache-prefetches", "event=0x40a0"},
	{"LLC-load-misses", "event=0x300fe"},
	{"LLC-loads", "event=0x1340000001c040"},
	{"LLC-prefetches", "event=0x100000016080"},
	{"LLC-store-misses", "event=0x26880"},
	{"LLC-stores", "event=0x10000046080"},
	{"mem-loads", "event=0x35340401e0"},
	{"mem-stores", "event=0x353c0401e0"},
	{0},
};

static const struct power_generic generics[] = {
	POWER_HARDWARE(BRANCH_INSTRUCTIONS, 0x2f04a),
	POWER_HARDWARE(BRANCH_MISSES, 0x3e098),
	POWER_HARDWARE(CACHE_MISSES, 0x400f0),
	POWER_HARDWARE(CACHE_REFERENCES, 0x100fc),
	POWER_HARDWARE(CPU_CYCLES, 0x600f4),
	POWER_HARDWARE(INSTRUCTIONS, 0x500fa),
	POWER_CACHE(L1D, READ, ACCESS, 0x100fc),
	POWER_CACHE(L1D, READ, MISS, 0x3e054),
	POWER_CACHE(L1D, WRITE, MISS, 0x300f0),
	POWER_CACHE(L1D, PREFETCH, ACCESS, 0x1002c),
	POWER_CACHE(L1I, READ, ACCESS, 0x4080),
	POWER_CACHE(L1I, READ, MISS, 0x200fc),
	POWER_CACHE(L1I, WRITE, ACCESS, 0x3f00000001c040),
	POWER_CACHE(L1I, PREFETCH, ACCESS, 0x40a0),
	POWER_CACHE(LL, READ, ACCESS, 0x1340000001c040),
	POWER_CACHE(LL, READ, MISS, 0x300fe),
	POWER_CACHE(LL, WRITE, ACCESS, 0x10000046080),
	POWER_CACHE(LL, WRITE, MISS, 0x26880),
	POWER_CACHE(LL, PREFETCH, ACCESS, 0x100000016080),
	POWER_CACHE(DTLB, READ, MISS, 0x300fc),
	POWER_CACHE(ITLB, READ, MISS, 0x400fc),
	POWER_CACHE(BPU, READ, ACCESS, 0x4d05e),
	POWER_CACHE(BPU, READ, MISS, 0x400f6),
	{0},
};

static const uint64_t synonyms[][2] = {
	{0x2, 0x500fa},
	{0x1e, 0x600f4},
	{0},
};

static const uint64_t equivalents[][2] = {
	{0x100f0, 0x1e},
	{0x100fe, 0x2},
	{0x10068, 0x2f04a},
	{0x16880, 0x10000046080},
	/* Misses of the L2 and L3, and the same by their data source, which any PMC counts. */
	{0x200fe, 0x3c0000000c040},
	{0x300fe, 0x7c0000000c040},
	{0x300fa, 0x780000000c040},
	{0x401e8, 0x3c0000000c142},
	{0x201e4, 0x7c0000000c142},
	{0x401e6, 0x780000000c142},
	{0},
};

static const struct power_chip chip = {
	.generation = 10,
	.code_bits = 0xfffffffffffffff, /* 0-59 */
	/* 3 and every fourth from there, and 5, 9, 13, 16, 25, 26, 29, 30. */
	.reserved_sample_modes = 0xee89aaa8,
	.generics = generics,
	.synonyms = synonyms,
	.equivalents = equivalents,
};

const struct model power10_model = {
	.spec = {"power10", "the POWER10 core PMU", "cpu", PERF_TYPE_RAW, PMU_CORE, formats, events,
		 .cpuid = "0x00800200"},
	.rules = &power10_rules,
	.lanes = power_pmcs,
	.data = &chip,
	.demand = power_demand,
	.recode = power_recode,
};

static bool is_power11(const struct model *model, const struct pmu *pmu)
{
	return text_equal(pmu->name, model->spec.name) && model_has_formats(model, pmu) &&
	       text_after(pmu_cpuid(pmu) ?: "", "0x0082");
}

const struct model power11_model = {
	.spec = {"power11", "the POWER11 core PMU", "cpu", PERF_TYPE_RAW, PMU_CORE, formats, events,
		 .cpuid = "0x00820200"},
	.matches = is_power11,
	.rules = &power10_rules,
	.lanes = power_pmcs,
	.data = &chip,
	.demand = power_demand,
	.recode = power_recode,
};
