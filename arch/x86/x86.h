/*
 * The core PMUs of Intel's and AMD's processors, as Linux 6.12's drivers schedule them.
 *
 * A core is one design of PMU, such as Golden Cove's, and several processors may have it. Each
 * processor is a model, under the name of its vendor table. pmutool-planner(7) gives the rules.
 */
#pragma once

#include "arch/models.h"

/* What the kernel makes of a generic event. A list of them ends with a NULL name. */
struct x86_generic {
	const char *name;
	uint64_t config, config1;
};

/* A range of model numbers, from a stepping on. */
struct x86_ids {
	uint8_t family, first, last, stepping;
};

/* A model's data. */
struct x86_processor {
	const char *vendor;
	struct x86_ids ids[6];
	const struct x86_generic *generics[2]; /* its own, and then its vendor's */
	const struct intel_core *core;         /* NULL for AMD */
};

extern const struct model skylakex_model, cascadelakex_model, skylake_model, icelakex_model,
	icelake_model, tigerlake_model, rocketlake_model, sapphirerapids_model, emeraldrapids_model,
	graniterapids_model, sierraforest_model, alderlake_model, meteorlake_model, amdzen1_model,
	amdzen2_model, amdzen3_model, amdzen4_model, amdzen5_model;

/* The partial model of any PMU that has top-down's `slots`. */
extern const struct model intel_slots_model;

bool x86_matches(const struct model *model, const struct pmu *pmu);

/* The config and config1 that the driver will use for the event. */
struct error *x86_encode(const struct model *model, const struct event *event, uint64_t config[2]);

/* Whether the NMI watchdog counts cycles on the PMU's machine. If so, sets a note that says it. */
bool x86_has_watchdog(const struct pmu *pmu, const char **note);
