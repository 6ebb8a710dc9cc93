/* The L2 and L3 cache PMUs of the Qualcomm Centriq 2400. */
#pragma once

#include "arch/models.h"

extern const struct model centriq_l2_model, centriq_l3_model;
