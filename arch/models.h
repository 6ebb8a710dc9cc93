/* The PMUs that pmutool has a description of. */
#pragma once

#include "pmu/pmu.h"

/* NULL-ended. */
extern const struct pmu_spec *const model_specs[];
