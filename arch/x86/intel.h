/* Intel's cores as data (intel_cores.c), and the rules that read it (intel.c). */
#pragma once

#include "arch/x86/x86.h"

/*
 * The counters, as bits. The fixed ones come first, since an event prefers them. Each top-down
 * fraction is read from slots' counter, but the kernel treats it as a counter of its own.
 */
enum {
	INTEL_FIXED_INSTRUCTIONS = 1 << 0,
	INTEL_FIXED_CYCLES = 1 << 1,
	INTEL_FIXED_REF_CYCLES = 1 << 2,
	INTEL_FIXED_SLOTS = 1 << 3,
	INTEL_FIRST_FRACTION = 1 << 4,
	INTEL_COUNTER_0 = 1 << 12,
	INTEL_LOW_FOUR = 0xf * INTEL_COUNTER_0,
	INTEL_GENERAL = 0xff * INTEL_COUNTER_0,
};

/* A code is an event's unit mask and number: 0xUUEE. Each list ends with zeroes. */
struct intel_core {
	/* `fixed` holds only for an event with no filter, such as cmask. */
	const struct intel_code {
		uint16_t code;
		uint32_t counters;
	} * fixed, *codes;
	/* For other codes, by event number. What is in no list may use any general counter. */
	const struct intel_range {
		uint8_t first, last;
		uint32_t counters;
	} * ranges;
	/* The codes that load config1 into a register, and the bits that they may set there. */
	const struct intel_register {
		uint16_t code;
		enum intel_register_kind {
			INTEL_LOAD_LATENCY,
			INTEL_FRONTEND,
			INTEL_OFFCORE,
		} kind;
		uint64_t bits;
	} * registers;
	unsigned int fractions; /* top-down's */
	uint32_t lacking;       /* those of the eight general counters that it does not have */
	bool halved_by_smt; /* each thread has four general counters, unless the BIOS has SMT off */
};

extern const struct rules intel_rules;
extern const struct companion intel_slots;
extern const char *const intel_counters[];

struct error *intel_demand(const struct model *model, const struct event *event, bool per_task,
			   struct demand *demand);
uint32_t intel_unavailable(const struct model *model, const struct pmu *pmu, const char **note);
