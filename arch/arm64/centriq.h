/* The L2 cache PMU of the Qualcomm Centriq 2400. */
#pragma once

#include "arch/models.h"

extern const struct model centriq_l2_model;
