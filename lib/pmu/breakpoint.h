/* mem:ADDR[/LEN][:rwx] and percpu:SYMBOL[+OFF][/LEN][:rw]. */
#pragma once

#include "pmu/event.h"

bool breakpoint_is(const char *text);

/* Sets the event's place, length and access. *letters points at any modifiers that follow. */
struct error *breakpoint_parse(const char *text, struct event *event, const char **letters);
