/* The spellings of libpfm4, for names that the vendor tables lack. It is loaded on demand. */
#pragma once

#include "pmu/pmu.h"

struct libpfm_event {
	char *name;
	const char *description; /* libpfm4's; valid until exit */
	uint32_t type;
	uint64_t config[CONFIG_WORDS];
};

struct libpfm_events {
	VEC(struct libpfm_event);
};

/*
 * `model` names a --model's processor, or is NULL for this machine's; the first call decides.
 * Where libpfm4 or its table is missing, there are simply no such events.
 */
bool libpfm_find(const char *model, const char *name, struct libpfm_event *found);
void libpfm_list(const char *model, struct libpfm_events *events);
void libpfm_events_free(struct libpfm_events *events);
