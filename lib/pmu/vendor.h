/* The processor vendor's event names, from libpfm4, which is loaded only when one is wanted. */
#pragma once

#include "pmu/pmu.h"

struct vendor_event {
	char *name;
	const char *description; /* libpfm4's; valid until exit */
	uint32_t type;
	uint64_t config[CONFIG_WORDS];
};

struct vendor_events {
	VEC(struct vendor_event);
};

/*
 * `model` names a --model's processor, or is NULL for this machine's; the first call decides.
 * Where libpfm4 or its table is missing, there are simply no such events.
 */
bool vendor_find(const char *model, const char *name, struct vendor_event *found);
void vendor_list(const char *model, struct vendor_events *events);
void vendor_events_free(struct vendor_events *events);

/* Why a look-up could not work, or NULL if it could. */
const char *vendor_trouble(const char *model);
