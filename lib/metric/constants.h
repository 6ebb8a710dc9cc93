/* What formulas know of the machine: #smt_on, #num_packages and the rest. */
#pragma once

#include "metric/metric.h"

/* The name of each in turn, without its #, and then NULL. */
const char *metric_constant_name(size_t index);

/* The name comes without its #. `assumed` is set where a model had to stand in for a machine. */
struct error *metric_constant(struct catalog *catalog, const struct metric_target *target,
			      const char *name, double *value, bool *assumed);
