/* The core PMUs of POWER8 to POWER11, which differ in detail only. */
#pragma once

#include "arch/models.h"

/* A generic or cache event, and the raw code that the kernel gives it. */
struct power_generic {
	uint32_t type;
	uint64_t config;
	uint64_t code;
};

#define POWER_HARDWARE(name, code) \
	{ \
		PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name, code \
	}
#define POWER_CACHE(cache, op, result, code) \
	{ \
		PERF_TYPE_HW_CACHE, \
			PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_OP_##op << 8 | \
				PERF_COUNT_HW_CACHE_RESULT_##result << 16, \
			code \
	}

/* A model's `data`. Its lists end with a code of 0. */
struct power_chip {
	unsigned int generation;
	bool architected; /* only the ISA's events are known, and the driver checks less */
	uint64_t code_bits;
	uint32_t reserved_sample_modes; /* a bit for each value */
	const struct power_generic *generics;
	/* Pairs of codes that count the same thing. The kernel knows only the synonyms. */
	const uint64_t (*synonyms)[2], (*equivalents)[2];
};

extern const struct rules power_rules, power10_rules;
extern const char *const power_pmcs[];
extern const struct model power8_model, power9_model, power10_model, power11_model, isav3_model;

struct error *power_demand(const struct model *model, const struct event *event, bool per_task,
			   struct demand *demand);
uint64_t power_recode(const struct model *model, const struct event *event, bool per_task,
		      size_t encoding);
uint64_t power_companion(const struct event *event);

/* Whether a raw code counts cycles, for a task. */
bool power_is_cycles(uint64_t code);
