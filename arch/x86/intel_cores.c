/* Which counters and registers each event of Intel's cores may use, from Skylake on. */
#include "arch/x86/intel.h"
#include "pmu/standin.h"

enum {
	FIRST = INTEL_COUNTER_0,
	LOW = INTEL_LOW_FOUR,
	ANY = INTEL_GENERAL,
};

static const struct intel_core skylake = {
	.fixed = (const struct intel_code[]){{0xc0, INTEL_FIXED_INSTRUCTIONS | ANY},
					     {0x3c, INTEL_FIXED_CYCLES | ANY},
					     {0x300, INTEL_FIXED_REF_CYCLES},
					     {0}},
	.codes = (const struct intel_code[]){{0x1c0, FIRST << 1}, {0}},
	.ranges =
		(const struct intel_range[]){
			{0xc6, 0xc6, LOW}, {0xcd, 0xcd, LOW}, {0xd0, 0xd2, LOW}, {0}},
	.registers = (const struct intel_register[]){{0x1b7, INTEL_OFFCORE, 0x3fffff8fff},
						     {0x1bb, INTEL_OFFCORE, 0x3fffff8fff},
						     {0x1c6, INTEL_FRONTEND, 0x7fff17},
						     {0x1cd, INTEL_LOAD_LATENCY, 0xffff},
						     {0}},
	.halved_by_smt = true,
};

static const struct intel_core sunny_cove = {
	.fixed = (const struct intel_code[]){{0xc0, INTEL_FIXED_INSTRUCTIONS | ANY},
					     {0x1c0, INTEL_FIXED_INSTRUCTIONS | ANY},
					     {0x100, INTEL_FIXED_INSTRUCTIONS},
					     {0x3c, INTEL_FIXED_CYCLES | ANY},
					     {0x300, INTEL_FIXED_REF_CYCLES},
					     {0}},
	.codes = (const struct intel_code[]){{0x4a3, ANY}, {0x10a3, ANY}, {0x14a3, ANY}, {0}},
	.ranges = (const struct intel_range[]){{0x03, 0x0a, LOW},
					       {0x1f, 0x28, LOW},
					       {0x32, 0x32, LOW},
					       {0x48, 0x56, LOW},
					       {0x60, 0x8b, LOW},
					       {0xa3, 0xa3, LOW},
					       {0xa8, 0xb0, LOW},
					       {0xb7, 0xbd, LOW},
					       {0xd0, 0xe6, LOW},
					       {0xef, 0xf4, LOW},
					       {0}},
	.registers = (const struct intel_register[]){{0x1b7, INTEL_OFFCORE, 0x3fffffbfff},
						     {0x1bb, INTEL_OFFCORE, 0x3fffffbfff},
						     {0x1c6, INTEL_FRONTEND, 0x7fff17},
						     {0x1cd, INTEL_LOAD_LATENCY, 0xffff},
						     {0}},
	.fractions = 4,
};

static const struct intel_code cove_fixed[] = {
	{0x100, INTEL_FIXED_INSTRUCTIONS}, {0xc0, INTEL_FIXED_INSTRUCTIONS | ANY},
	{0x3c, INTEL_FIXED_CYCLES | ANY},  {0x13c, INTEL_FIXED_REF_CYCLES | ANY},
	{0x300, INTEL_FIXED_REF_CYCLES},   {0},
};
static const struct intel_code cove_codes[] = {
	{0x1a3, LOW},   {0x2a3, LOW},   {0x8a3, LOW}, {0x4a4, FIRST},
	{0x8a4, FIRST}, {0x2cd, FIRST}, {0},
};
static const struct intel_range cove_ranges[] = {
	{0x01, 0x2d, LOW},   {0x2f, 0x3b, LOW}, {0x3d, 0x8f, LOW},
	{0xce, 0xce, FIRST}, {0xd0, 0xdf, LOW}, {0},
};

#define COVE(...) \
	{ \
		cove_fixed, cove_codes, cove_ranges, \
			(const struct intel_register[]){{0x12a, INTEL_OFFCORE, 0x3fffffffff}, \
							{0x12b, INTEL_OFFCORE, 0x3fffffffff}, \
							{0x1cd, INTEL_LOAD_LATENCY, 0xffff}, \
							{0x40ad, INTEL_FRONTEND, 0x7}, \
							{0x4c2, INTEL_FRONTEND, 0x8}, \
							__VA_ARGS__, \
							{0}}, \
			.fractions = 8 \
	}

static const struct intel_core golden_cove = COVE({0x1c6, INTEL_FRONTEND, 0x7fff1f});
static const struct intel_core redwood_cove =
	COVE({0x2c6, INTEL_FRONTEND, 0x9}, {0x3c6, INTEL_FRONTEND, 0x7fff1f});

/* The Atoms' fixed counters take what the Coves' do, less the first. */
#define ATOM(offcore_0, offcore_1, lacks) \
	{ \
		cove_fixed + 1, (const struct intel_code[]){{0}}, \
			(const struct intel_range[]){{0}}, \
			(const struct intel_register[]){{0x1b7, INTEL_OFFCORE, offcore_0}, \
							{0x2b7, INTEL_OFFCORE, offcore_1}, \
							{0x5d0, INTEL_LOAD_LATENCY, 0xffff}, \
							{0}}, \
			.lacking = (lacks) \
	}

/* Linux 6.12 reserves Gracemont's off-core bits from 38 up, but later kernels use some. */
static const struct intel_core gracemont = ATOM(0x8003f03fffffffff, 0x3f03fffffffff, 0xc0 * FIRST);
static const struct intel_core crestmont = ATOM(0x800ff3ffffffffff, 0xff3ffffffffff, 0);

static const struct x86_generic intel_generics[] = {
	{"cycles", 0x3c, 0},
	{"instructions", 0xc0, 0},
	{"cache-references", 0x4f2e, 0},
	{"cache-misses", 0x412e, 0},
	{"branches", 0xc4, 0},
	{"branch-misses", 0xc5, 0},
	{"bus-cycles", 0x13c, 0},
	{"L1-dcache-loads", 0x81d0, 0},
	{"L1-dcache-stores", 0x82d0, 0},
	{"dTLB-loads", 0x81d0, 0},
	{"dTLB-stores", 0x82d0, 0},
	{0},
};

/* Sunny Cove's are these less the first. */
static const struct x86_generic skylake_generics[] = {
	{"iTLB-loads", 0x2085, 0},
	{"iTLB-load-misses", 0xe85, 0},
	{"ref-cycles", 0x300, 0},
	{"L1-dcache-load-misses", 0x151, 0},
	{"L1-icache-load-misses", 0x283, 0},
	{"dTLB-load-misses", 0xe08, 0},
	{"dTLB-store-misses", 0xe49, 0},
	{"branch-loads", 0xc4, 0},
	{"branch-load-misses", 0xc5, 0},
	{"LLC-loads", 0x1b7, 0x3fc0010001},
	{"LLC-load-misses", 0x1b7, 0x3ffc020001},
	{"LLC-stores", 0x1b7, 0x3fc0010002},
	{"LLC-store-misses", 0x1b7, 0x3ffc020002},
	{"node-loads", 0x1b7, 0x1fc4000001},
	{"node-load-misses", 0x1b7, 0x1ff8000001},
	{"node-stores", 0x1b7, 0x1fc4000002},
	{"node-store-misses", 0x1b7, 0x1ff8000002},
	{0},
};

static const struct x86_generic cove_generics[] = {
	{"iTLB-load-misses", 0xe11, 0},
	{"ref-cycles", 0x13c, 0},
	{"L1-dcache-load-misses", 0xe124, 0},
	{"L1-icache-load-misses", 0xe424, 0},
	{"dTLB-load-misses", 0xe12, 0},
	{"dTLB-store-misses", 0xe13, 0},
	{"branch-loads", 0x4c4, 0},
	{"branch-load-misses", 0x4c5, 0},
	{"LLC-loads", 0x12a, 0x10001},
	{"LLC-load-misses", 0x12a, 0x3fbfc00001},
	{"LLC-stores", 0x12a, 0x3f3ffc0002},
	{"LLC-store-misses", 0x12a, 0x3f3fc00002},
	{"node-loads", 0x12a, 0x10c000001},
	{"node-load-misses", 0x12a, 0x3fb3000001},
	{0},
};

static const struct x86_generic atom_generics[] = {
	{"iTLB-load-misses", 0x481, 0},
	{"ref-cycles", 0x13c, 0},
	{"L1-icache-loads", 0x380, 0},
	{"L1-icache-load-misses", 0x280, 0},
	{"dTLB-load-misses", 0xe08, 0},
	{"dTLB-store-misses", 0xe49, 0},
	{"branch-loads", 0xc4, 0},
	{"branch-load-misses", 0xc5, 0},
	{"LLC-loads", 0x1b7, 0x10001},
	{"LLC-load-misses", 0x1b7, 0x3f04000001},
	{"LLC-stores", 0x1b7, 0x10002},
	{"LLC-store-misses", 0x1b7, 0x3f04000002},
	{0},
};

#define COMMON_EVENTS \
	{"branch-instructions", "event=0xc4"}, {"branch-misses", "event=0xc5"}, \
		{"bus-cycles", "event=0x3c,umask=0x01"}, \
		{"cache-misses", "event=0x2e,umask=0x41"}, \
		{"cache-references", "event=0x2e,umask=0x4f"}, {"cpu-cycles", "event=0x3c"}, \
	{ \
		"instructions", "event=0xc0" \
	}

#define LEVEL_1_EVENTS \
	{"slots", "event=0x00,umask=0x4"}, {"topdown-retiring", "event=0x00,umask=0x80"}, \
		{"topdown-bad-spec", "event=0x00,umask=0x81"}, \
		{"topdown-fe-bound", "event=0x00,umask=0x82"}, \
	{ \
		"topdown-be-bound", "event=0x00,umask=0x83" \
	}

static const struct pmu_spec_entry skylake_events[] = {
	COMMON_EVENTS, {"ref-cycles", "event=0x00,umask=0x03"}, {0}};
static const struct pmu_spec_entry sunny_cove_events[] = {
	COMMON_EVENTS, LEVEL_1_EVENTS, {"ref-cycles", "event=0x00,umask=0x03"}, {0}};
static const struct pmu_spec_entry cove_events[] = {
	COMMON_EVENTS,
	LEVEL_1_EVENTS,
	{"ref-cycles", "event=0x3c,umask=0x01"},
	{"topdown-heavy-ops", "event=0x00,umask=0x84"},
	{"topdown-br-mispredict", "event=0x00,umask=0x85"},
	{"topdown-fetch-lat", "event=0x00,umask=0x86"},
	{"topdown-mem-bound", "event=0x00,umask=0x87"},
	{0},
};

#define ATOM_EVENTS(retiring) \
	{ \
		COMMON_EVENTS, {"ref-cycles", "event=0x3c,umask=0x01"}, \
			{"topdown-retiring", retiring}, \
			{"topdown-bad-spec", "event=0x73,umask=0x0"}, \
			{"topdown-fe-bound", "event=0x71,umask=0x0"}, \
			{"topdown-be-bound", "event=0x74,umask=0x0"}, \
		{ \
			0 \
		} \
	}

static const struct pmu_spec_entry gracemont_events[] = ATOM_EVENTS("event=0xc2,umask=0x0");
static const struct pmu_spec_entry crestmont_events[] = ATOM_EVENTS("event=0x72,umask=0x0");

/* The rest of a model: a family's generic events, a core, and the ids that have it. */
#define RULES(its_generics, its_core, ...) \
	.matches = x86_matches, .rules = &intel_rules, .lanes = intel_counters, \
	.data = &(const struct x86_processor){"GenuineIntel", \
					      {__VA_ARGS__}, \
					      {its_generics, intel_generics}, \
					      &(its_core)}, \
	.demand = intel_demand, .unavailable = intel_unavailable, .companion = &intel_slots

#define INTEL(name, title, id, events, ...) \
	const struct model name##_model = { \
		.spec = {#name, "the " title " core PMU", "cpu", PERF_TYPE_RAW, PMU_CORE, \
			 intel_core_formats, events, .cpuid = "GenuineIntel-6-" id}, \
		RULES(__VA_ARGS__), \
	}

#define SKYLAKE(name, title, id, ...) \
	INTEL(name, title, id, skylake_events, skylake_generics, skylake, __VA_ARGS__)
#define SUNNY_COVE(name, title, id, ...) \
	INTEL(name, title, id, sunny_cove_events, skylake_generics + 1, sunny_cove, __VA_ARGS__)
#define LATER_COVE(name, title, id, ...) \
	INTEL(name, title, id, cove_events, cove_generics, __VA_ARGS__)

SKYLAKE(skylake, "Skylake", "5E-3", {6, 0x4e, 0x4e, 0}, {6, 0x5e, 0x5e, 0}, {6, 0x8e, 0x8e, 0},
	{6, 0x9e, 0x9e, 0}, {6, 0xa5, 0xa6, 0});
SKYLAKE(skylakex, "Skylake-SP", "55-4", {6, 0x55, 0x55, 0});
SKYLAKE(cascadelakex, "Cascade Lake", "55-7", {6, 0x55, 0x55, 5});
SUNNY_COVE(icelake, "Ice Lake", "7E-5", {6, 0x7d, 0x7e, 0});
SUNNY_COVE(icelakex, "Ice Lake-SP", "6A-6", {6, 0x6a, 0x6a, 0}, {6, 0x6c, 0x6c, 0});
SUNNY_COVE(tigerlake, "Tiger Lake", "8C-1", {6, 0x8c, 0x8d, 0});
SUNNY_COVE(rocketlake, "Rocket Lake", "A7-1", {6, 0xa7, 0xa7, 0});
LATER_COVE(sapphirerapids, "Sapphire Rapids", "8F-8", golden_cove, {6, 0x8f, 0x8f, 0});
LATER_COVE(emeraldrapids, "Emerald Rapids", "CF-2", golden_cove, {6, 0xcf, 0xcf, 0});
LATER_COVE(graniterapids, "Granite Rapids", "AD-1", redwood_cove, {6, 0xad, 0xae, 0});
INTEL(sierraforest, "Sierra Forest", "AF-3", crestmont_events, atom_generics, crestmont,
      {6, 0xaf, 0xaf, 0});

/* A kernel picks the second PMU's type at boot; this one only stands in for it. */
#define HYBRID(name, title, id, big, small, ...) \
	static const struct model name##_atom_model = { \
		.spec = {#name, title "'s small cores", "cpu_atom", PMU_DYNAMIC_TYPE, PMU_CORE, \
			 intel_core_formats, gracemont_events, .cpuid = "GenuineIntel-6-" id}, \
		RULES(atom_generics, small, __VA_ARGS__), \
	}; \
	const struct model name##_model = { \
		.spec = {#name, title "'s big cores", "cpu_core", PERF_TYPE_RAW, PMU_CORE, \
			 intel_core_formats, cove_events, "GenuineIntel-6-" id, \
			 .next = &name##_atom_model.spec}, \
		RULES(cove_generics, big, __VA_ARGS__), \
	}

/* Raptor Lake's too. */
HYBRID(alderlake, "Alder Lake", "97-2", golden_cove, gracemont, {6, 0x97, 0x97, 0},
       {6, 0x9a, 0x9a, 0}, {6, 0xb7, 0xb7, 0}, {6, 0xba, 0xba, 0}, {6, 0xbf, 0xbf, 0});
/* Arrow Lake-U's too. Linux gives the small cores Gracemont's names. */
HYBRID(meteorlake, "Meteor Lake", "AA-4", redwood_cove, crestmont, {6, 0xaa, 0xaa, 0},
       {6, 0xac, 0xac, 0}, {6, 0xb5, 0xb5, 0});
