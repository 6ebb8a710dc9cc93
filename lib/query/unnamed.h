/* Code that is shown as offsets. Names may turn up later, so what is said of it is never saved. */
#pragma once

#include "query/query.h"

/* Adds a warning on how to get names, if a file that lacks them has a real share of the samples. */
void unnamed_warn(struct query *query);
