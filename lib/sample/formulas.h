/* Gives a profile its metrics, in the form that needs neither the machine nor its tables. */
#pragma once

#include "profile/metrics.h"
#include "sample/plan.h"

/*
 * Stores the plan's metrics. With several events it also stores the machine's constants, and if
 * metrics were asked for or several events are of the hardware, all its other metrics.
 */
void formulas_store(const struct sample_plan *plan, struct profile_metrics *all);
