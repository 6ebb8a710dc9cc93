/* AMD's Zen cores: six counters that are all alike, and one event that takes two of them. */
#include "arch/x86/x86.h"
#include "pmu/standin.h"

/* The low eight bits of the event's number, and its high four. */
#define EVENT_BITS UINT64_C(0xf000000ff)

enum {
	ALL_COUNTERS = 0x3f,
	EVEN_COUNTERS = 0x15,
	/* Floating-point operations, of which one cycle can retire more than a counter can add. */
	RETIRED_FLOPS = 0x03,
};

static const char *const counters[] = {"counter 0", "counter 1", "counter 2", "counter 3",
				       "counter 4", "counter 5", NULL};
static const struct rules rules = {.counters = counters};

static struct error *demand(const struct model *model, const struct event *event, bool per_task,
			    struct demand *demand)
{
	uint64_t config[2];

	(void)per_task;
	TRY(x86_encode(model, event, config));
	demand->count = 1;
	demand->extra_counters = (config[0] & EVENT_BITS) == RETIRED_FLOPS;
	demand->encodings[0].counters = demand->extra_counters ? EVEN_COUNTERS : ALL_COUNTERS;
	return NULL;
}

/* Whichever counter the watchdog is on, five are left, with two pairs among them. */
static uint32_t unavailable(const struct model *model, const struct pmu *pmu, const char **note)
{
	(void)model;
	return x86_has_watchdog(pmu, note) ? 1 : 0;
}

static const struct x86_generic zen_generics[] = {
	{"cycles", 0x76, 0},
	{"instructions", 0xc0, 0},
	{"cache-references", 0xff60, 0},
	{"cache-misses", 0x964, 0},
	{"branches", 0xc2, 0},
	{"branch-misses", 0xc3, 0},
	{"L1-dcache-loads", 0x40, 0},
	{"L1-dcache-load-misses", 0xc860, 0},
	{"L1-dcache-prefetches", 0xff5a, 0},
	{"L1-icache-loads", 0x80, 0},
	{"L1-icache-load-misses", 0x81, 0},
	{"dTLB-loads", 0xff45, 0},
	{"dTLB-load-misses", 0xf045, 0},
	{"iTLB-loads", 0x84, 0},
	{"iTLB-load-misses", 0xff85, 0},
	{"branch-loads", 0xc2, 0},
	{"branch-load-misses", 0xc3, 0},
	{0},
};

static const struct x86_generic zen1_generics[] = {
	{"stalled-cycles-frontend", 0x287, 0}, {"stalled-cycles-backend", 0x187, 0}, {0}};
static const struct x86_generic zen2_generics[] = {{"stalled-cycles-frontend", 0xa9, 0}, {0}};
static const struct x86_generic zen4_generics[] = {
	{"stalled-cycles-frontend", 0xa9, 0}, {"ref-cycles", 0x100000120, 0}, {0}};

static const struct pmu_spec_entry events[] = {
	{"branch-instructions", "event=0xc2"},
	{"branch-misses", "event=0xc3"},
	{"cache-misses", "event=0x64,umask=0x09"},
	{"cache-references", "event=0x60,umask=0xff"},
	{"cpu-cycles", "event=0x76"},
	{"instructions", "event=0xc0"},
	{0},
};

#define ZEN(generation, own_generics, id, ...) \
	const struct model amdzen##generation##_model = { \
		.spec = {"amdzen" #generation, "the Zen " #generation " core PMU", "cpu", \
			 PERF_TYPE_RAW, PMU_CORE, amd_core_formats, events, \
			 .cpuid = "AuthenticAMD-" id}, \
		.rules = &rules, \
		.lanes = counters, \
		.data = &(const struct x86_processor){"AuthenticAMD", \
						      {__VA_ARGS__}, \
						      .generics = {own_generics, zen_generics}}, \
		.matches = x86_matches, \
		.demand = demand, \
		.unavailable = unavailable, \
	}

ZEN(1, zen1_generics, "23-1-2", {23, 0, 0x2f, 0});
ZEN(2, zen2_generics, "23-31-0", {23, 0x30, 0xff, 0});
ZEN(3, zen2_generics, "25-1-1", {25, 0, 0xf, 0}, {25, 0x20, 0x5f, 0});
ZEN(4, zen4_generics, "25-11-1", {25, 0x10, 0x1f, 0}, {25, 0x60, 0xff, 0});
ZEN(5, zen4_generics, "26-2-1", {26, 0, 0xff, 0});
