/*
 * Any event counter takes any event, and cycles have one more counter to themselves. The driver
 * does not publish how many there are, so that goes by the core's id.
 */
#include "arch/arm64/pmuv3.h"

#include "base/number.h"
#include "base/text.h"
#include "pmu/published.h"
#include "pmu/standin.h"

enum {
	EVENT_MASK = 0xffff,
	CPU_CYCLES = 0x11,
	CHAIN = 0x1e,
	/* In config1. */
	LONG = 1 << 0,
	THRESHOLD = 0xfff << 5,
	/* As bits of a demand. A pair starts at an even counter. */
	CYCLE_COUNTER = 1,
	EVEN_COUNTERS = 0x2aaaaaaa,
};

/* A core that is sold with a choice of counters is not here, so its plans come from probing. */
static const struct arm_core {
	uint8_t implementer;
	uint16_t part;
	uint8_t counters;
	bool wide; /* they have 64 bits, as from Armv8.5 on */
} cores[] = {
	{0x41, 0xd02, 6, false},  /* Cortex-A34 */
	{0x41, 0xd03, 6, false},  /* Cortex-A53 */
	{0x41, 0xd04, 6, false},  /* Cortex-A35 */
	{0x41, 0xd05, 6, false},  /* Cortex-A55 */
	{0x41, 0xd06, 6, false},  /* Cortex-A65 */
	{0x41, 0xd07, 6, false},  /* Cortex-A57 */
	{0x41, 0xd08, 6, false},  /* Cortex-A72 */
	{0x41, 0xd09, 6, false},  /* Cortex-A73 */
	{0x41, 0xd0a, 6, false},  /* Cortex-A75 */
	{0x41, 0xd0b, 6, false},  /* Cortex-A76 */
	{0x41, 0xd0c, 6, false},  /* Neoverse N1 */
	{0x41, 0xd0d, 6, false},  /* Cortex-A77 */
	{0x41, 0xd40, 6, false},  /* Neoverse V1 */
	{0x41, 0xd41, 6, false},  /* Cortex-A78 */
	{0x41, 0xd44, 6, false},  /* Cortex-X1 */
	{0x41, 0xd49, 6, true},   /* Neoverse N2 */
	{0x41, 0xd4a, 6, false},  /* Neoverse E1 */
	{0x41, 0xd4b, 6, false},  /* Cortex-A78C */
	{0x41, 0xd4f, 6, true},   /* Neoverse V2 */
	{0x42, 0x516, 6, false},  /* ThunderX2, under Broadcom's name */
	{0x43, 0x0af, 6, false},  /* ThunderX2 */
	{0x46, 0x001, 8, false},  /* A64FX */
	{0x48, 0xd01, 12, false}, /* Kunpeng 920 */
};

static const struct arm_core *core_of(const struct pmu *pmu)
{
	uint64_t midr = 0;

	if (!pmu_cpuid(pmu) || !number_parse(pmu_cpuid(pmu), &midr))
		return NULL;
	for (size_t i = 0; i < ARRAY_LEN(cores); i++) {
		if (cores[i].implementer == midr >> 24 && cores[i].part == (midr >> 4 & 0xfff))
			return &cores[i];
	}
	return NULL;
}

static unsigned int counters_of(const struct model *model)
{
	return *(const unsigned int *)model->data;
}

static bool matches(const struct model *model, const struct pmu *pmu)
{
	const bool is_arm = text_after(pmu->name, "armv8_") || text_after(pmu->name, "armv9_");
	const struct arm_core *core = is_arm && pmu->kind == PMU_CORE ? core_of(pmu) : NULL;

	return core && core->counters == counters_of(model);
}

static struct error *demand(const struct model *model, const struct event *event, bool per_task,
			    struct demand *demand)
{
	const struct arm_core *core = core_of(event->pmu);
	const bool generic = event->type == PERF_TYPE_HARDWARE || event->type == PERF_TYPE_HW_CACHE;
	const uint64_t code = event->config[0] & EVENT_MASK;
	const bool cycles = generic ? event->type == PERF_TYPE_HARDWARE &&
					      (uint32_t)event->config[0] == PERF_COUNT_HW_CPU_CYCLES
				    : code == CPU_CYCLES;
	const bool chained = event->config[1] & LONG && !(core && core->wide);
	uint32_t counters = ((1U << counters_of(model)) - 1) << 1;

	(void)per_task;
	if (!generic && code == CHAIN)
		return error_hint(error_new(ERROR_UNSUPPORTED,
					    "CHAIN counts only as the upper half of another event"),
				  "give that event the term long");
	/* The cycle counter has 64 bits on every core, but no threshold. */
	if (cycles && !(event->config[1] & THRESHOLD)) {
		counters = chained ? CYCLE_COUNTER : counters | CYCLE_COUNTER;
	} else if (chained) {
		counters &= EVEN_COUNTERS;
		demand->extra_counters = 1;
	}
	demand->count = 1;
	demand->encodings[0].counters = counters;
	return NULL;
}

#define SIX \
	"the cycle counter", "counter 0", "counter 1", "counter 2", "counter 3", "counter 4", \
		"counter 5"
#define EIGHT SIX, "counter 6", "counter 7"
#define TWELVE EIGHT, "counter 8", "counter 9", "counter 10", "counter 11"

#define PMUV3(variable, name, count, ...) \
	static const char *const variable##_counters[] = {__VA_ARGS__, NULL}; \
	const struct model variable = { \
		.spec = {name, "Arm's PMUv3 with " #count " event counters", "armv8_pmuv3_0", \
			 PMU_DYNAMIC_TYPE, PMU_CORE, arm_core_formats, arm_core_events, \
			 .cpuid = NULL}, \
		.matches = matches, \
		.rules = &(const struct rules){.counters = variable##_counters}, \
		.lanes = variable##_counters, \
		.data = &(const unsigned int){count}, \
		.demand = demand, \
	}

PMUV3(pmuv3_model, "pmuv3", 6, SIX);
PMUV3(pmuv3_8_model, "pmuv3-8", 8, EIGHT);
PMUV3(pmuv3_12_model, "pmuv3-12", 12, TWELVE);
