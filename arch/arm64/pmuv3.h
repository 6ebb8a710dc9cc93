/* Arm's core PMU, with 6, 8 or 12 event counters. */
#pragma once

#include "arch/models.h"

extern const struct model pmuv3_model, pmuv3_8_model, pmuv3_12_model;
