/* The events that the options name: typed, default, and those of the metrics. */
#pragma once

#include "cmd/stat/options.h"

/* Sets each metric's first_origin. Free the list whether or not this succeeds. */
struct error *stat_events(struct stat_options *options, struct catalog *catalog,
			  struct event_list *list);

/* The first origin that is there only for a metric. */
size_t stat_typed_origins(const struct stat_options *options, const struct event_list *list);

/* The cgroup that -G gives a typed event; "" is none. */
const char *stat_cgroup_of(const struct stat_options *options, size_t origin);
