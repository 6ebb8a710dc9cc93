/* From what users type to events. pmutool-events(7) gives the syntax. */
#pragma once

#include "pmu/catalog.h"
#include "pmu/event.h"

/*
 * Appends the events of each argument: a list in perf's syntax, or @FILE. The arguments are taken
 * together, since a bare name goes with its company. On failure the list is left as it was.
 */
struct error *events_parse(struct catalog *catalog, const struct strings *arguments,
			   struct event_list *list);

/* The same for one argument. */
struct error *events_parse_text(struct catalog *catalog, const char *text, struct event_list *list);
