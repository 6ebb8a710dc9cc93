/* Compiles a definition for a saved profile, whose events and metrics give the names a meaning. */
#pragma once

#include "profile/profile.h"

/*
 * The definition is one of the library's. If it cannot be compiled, that is an error only where the
 * user typed it; otherwise the result has the reason. If an event is lacking, it is the result's
 * `missing`. Free the result whether or not this succeeds.
 */
struct error *query_compile(const struct profile *profile, const struct profile_metrics *stored,
			    const struct metric_library *library,
			    const struct metric_definition *definition,
			    struct profile_metric *result);
