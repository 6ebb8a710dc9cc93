/* The names that perf's ABI gives the same meaning on every machine. */
#pragma once

#include "pmu/event.h"

struct generic {
	const char *name;
	const char *alias; /* or NULL */
	uint32_t type;
	uint64_t config;
	const char *description;
	enum event_tool tool;
};

/* Hardware, software and tool events; ends with a NULL name. */
extern const struct generic generics[];

/* Takes any of perf's spellings, cache events too. For those, only the numbers are set. */
bool generic_find(const char *name, struct generic *found);

/* The usual spelling, which the caller frees, or NULL. */
char *generic_name(uint32_t type, uint64_t config);

/* Adds the usual spelling of each cache event. */
void generic_cache_names(struct strings *names);
