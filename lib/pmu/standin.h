/* The core PMUs that --model puts in place of sysfs, for a table that no built-in model covers. */
#pragma once

#include "pmu/pmu.h"

/* As Linux 6.12 has them, with the fields of every generation. */
extern const struct pmu_spec_entry intel_core_formats[], amd_core_formats[], arm_core_formats[];
/* Those that every Arm core must have. */
extern const struct pmu_spec_entry arm_core_events[];

/* For a table's name; NULL if there is none. It lasts until the next call. */
const struct pmu_spec *standin_for(const char *name);
