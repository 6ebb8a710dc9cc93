#include "arch/models.h"

const struct pmu_spec *const model_specs[] = {NULL};
