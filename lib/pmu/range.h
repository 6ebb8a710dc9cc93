/* An event with a term such as chip=0-3 or chip=?, which stands for one event for each value. */
#pragma once

#include "pmu/resolve.h"

/* As resolve_item(), for each value in rising order. An item with no range is resolved once. */
struct error *range_resolve(struct catalog *catalog, const struct item *item,
			    const struct resolve_company *company, struct event_list *found);
