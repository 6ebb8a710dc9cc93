/* Each slice of the L3 is a PMU with 8 like counters of 32 bits. The term lc chains two. */
#include "arch/arm64/centriq.h"

#include <inttypes.h>

#define LONG_COUNTER (UINT64_C(1) << 32)

enum {
	EVENT_MASK = 0xff,
	ALL_COUNTERS = 0xff,
	EVEN_COUNTERS = 0x55,
};

static const char *const counters[] = {"counter 0", "counter 1", "counter 2",
				       "counter 3", "counter 4", "counter 5",
				       "counter 6", "counter 7", NULL};

static bool matches(const struct model *model, const struct pmu *pmu)
{
	return pmu_name_is_instance("l3cache", pmu->name) && model_has_formats(model, pmu);
}

static struct error *demand(const struct model *model, const struct event *event, bool per_task,
			    struct demand *demand)
{
	const bool chained = event->config[0] & LONG_COUNTER;

	(void)model, (void)per_task;
	demand->count = 1;
	demand->encodings[0].counters = chained ? EVEN_COUNTERS : ALL_COUNTERS;
	demand->extra_counters = chained;
	return NULL;
}

static char *caution(const struct event *event)
{
	const uint64_t used = event->config[0] & (EVENT_MASK | LONG_COUNTER);

	return used == event->config[0] ? NULL
					: xasprintf("%s counts the same as 0x%" PRIx64
						    ": the L3 ignores its other bits",
						    event->name, used);
}

static const struct pmu_spec_entry formats[] = {{"event", "config:0-7"}, {"lc", "config:32"}, {0}};

static const struct pmu_spec_entry events[] = {
	{"cycles", "event=0x01"},           {"read-hit", "event=0x20"},
	{"read-hit-d-side", "event=0x22"},  {"read-miss", "event=0x21"},
	{"read-miss-d-side", "event=0x23"}, {"write-hit", "event=0x24"},
	{"write-miss", "event=0x25"},       {0},
};

const struct model centriq_l3_model = {
	.spec = {"centriq-l3", "the Qualcomm Centriq L3 PMU", "l3cache_0_0", PMU_DYNAMIC_TYPE,
		 PMU_UNCORE, formats, events, .cpuid = NULL},
	.matches = matches,
	.rules = &(const struct rules){.counters = counters},
	.lanes = counters,
	.counts_only = true,
	.demand = demand,
	.caution = caution,
};
