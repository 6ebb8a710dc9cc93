/* One typed event, looked up. It may stand for several: on each kind of core, or through a glob. */
#pragma once

#include "pmu/catalog.h"
#include "pmu/event.h"
#include "pmu/syntax.h"

/* The PMUs that all other hardware events of a list are on: one, or instances of one. */
struct resolve_company {
	struct pmu_list pmus; /* empty if there is none */
	bool merged;          /* those events are each added up over the instances */
};

/* Whether it is a generic name, whose meaning depends on the others in its list. */
bool resolve_is_generic(const struct item *item, bool *hardware);

/* Whether the PMU has an event of the item's name. */
bool resolve_is_on(const struct item *item, const struct pmu *pmu);

/*
 * Puts the item's events, without origin or group, in the empty list `found`. A generic name means
 * the company's event if it has one of that name.
 */
struct error *resolve_item(struct catalog *catalog, const struct item *item,
			   const struct resolve_company *company, struct event_list *found);
