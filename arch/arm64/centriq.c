/* An event is 0xCCG: code CC in column G. A column counts one event at a time. */
#include "arch/arm64/centriq.h"

#include <inttypes.h>

enum {
	COLUMNS = 8,
	COLUMN_MASK = 0xf,
	CODE_SHIFT = 4,
	CONFIG_MAX = 0xfff,
	CYCLES = 0xfe,
	/* The most that the hardware may have. Only a trial run can tell how many it does. */
	COUNTERS = 8,
	CODE_TOP_BIT = 0x800,
};

static const char *const lanes[] = {"column 0", "column 1", "column 2", "column 3", "column 4",
				    "column 5", "column 6", "column 7", "cycles",   NULL};

static const struct rules rules = {
	.counters = (const char *const[]){"counter 0", "counter 1", "counter 2", "counter 3",
					  "counter 4", "counter 5", "counter 6", "counter 7",
					  "the cycle counter", NULL},
	.keys = lanes,
};

static size_t lane(const struct event *event)
{
	return event->config[0] == CYCLES ? COLUMNS : event->config[0] & COLUMN_MASK;
}

static struct error *demand(const struct model *model, const struct event *event, bool per_task,
			    struct demand *demand)
{
	const uint64_t config = event->config[0];

	(void)model, (void)per_task;
	if (config > CONFIG_MAX)
		return error_hint(error_new(ERROR_INPUT,
					    "0x%" PRIx64
					    " is too wide for an L2 event, whose maximum is 0x%x",
					    config, CONFIG_MAX),
				  "write it as 0xCCG, for code CC in column G");
	if (config != CYCLES && lane(event) >= COLUMNS)
		return error_hint(
			error_new(ERROR_INPUT, "the L2 PMU has no column %zu", lane(event)),
			"an event is 0xCCG, for code CC in column G, 0-7");
	demand->count = 1;
	if (config == CYCLES)
		demand->encodings[0] = (struct encoding){.counters = 1U << COUNTERS};
	else
		demand->encodings[0] = (struct encoding){.counters = (1U << COUNTERS) - 1,
							 .keys = 1U << lane(event)};
	return NULL;
}

/* The columns' codes fill one 64-bit register, whose top bit is the enable bit. */
static char *caution(const struct event *event)
{
	const uint64_t config = event->config[0];

	if (lane(event) != COLUMNS - 1 || !(config & CODE_TOP_BIT))
		return NULL;
	return xasprintf("%s counts the same as 0x%03" PRIx64
			 ": column 7 ignores the top bit of a code",
			 event->name, config - CODE_TOP_BIT);
}

bool model_grid_cell(const struct pmu *pmu, uint64_t config, unsigned int *column,
		     unsigned int *code)
{
	*column = config & COLUMN_MASK;
	*code = (uint8_t)(config >> CODE_SHIFT);
	return model_find(pmu) == &centriq_l2_model && config <= CONFIG_MAX && *column < COLUMNS;
}

static const struct pmu_spec_entry formats[] = {
	{"l2_code", "config:4-11"},
	{"l2_group", "config:0-3"},
	{"event", "config:0-11"},
	{0},
};

static const struct pmu_spec_entry events[] = {
	{"barriers", "event=0x403"},     {"clrex", "event=0x422"},
	{"cycles", "event=0xfe"},        {"dcache-ops", "event=0x400"},
	{"icache-ops", "event=0x401"},   {"ldrex", "event=0x420"},
	{"strex", "event=0x421"},        {"tlbi", "event=0x402"},
	{"total-reads", "event=0x405"},  {"total-requests", "event=0x407"},
	{"total-writes", "event=0x406"}, {0},
};

const struct model centriq_l2_model = {
	/* A kernel picks the type at boot; this one only stands in for it. */
	.spec = {"centriq-l2", "the Qualcomm Centriq L2 PMU", "l2cache_0", 9, PMU_UNCORE, formats,
		 events, .cpuid = NULL},
	.rules = &rules,
	.lanes = lanes,
	.counts_only = true,
	.demand = demand,
	.lane = lane,
	.caution = caution,
};
