/* One typed event, looked up. It may stand for several: on each kind of core, or through a glob. */
#pragma once

#include "pmu/catalog.h"
#include "pmu/event.h"
#include "pmu/syntax.h"

/* Whether it is a generic name, whose meaning depends on the others in its list. */
bool resolve_is_generic(const struct item *item, bool *hardware);

/* Whether the PMU has an event of the item's name. */
bool resolve_is_on(const struct item *item, const struct pmu *pmu);

/*
 * Puts the item's events, without origin or group, in the empty list `found`. A generic name means
 * the event on `company` if that is not NULL and has it.
 */
struct error *resolve_item(struct catalog *catalog, const struct item *item,
			   const struct pmu *company, struct event_list *found);
