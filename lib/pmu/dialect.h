/*
 * PAPI's and likwid's names for events and groups. A name is taken only if it means the same event
 * on every processor, and only once it has failed as one of ours. The others get a hint.
 */
#pragma once

#include "base/error.h"

/*
 * Our spelling of an event's head, as "instructions:u" for "INSTR_RETIRED_ANY:FIXC0:u". *ours stays
 * NULL if it is no such name; otherwise the caller frees it. Fails for what likwid alone can mean.
 */
struct error *dialect_translate(const char *head, char **ours);

/* The hint for an unknown event, metric or group of that name, or NULL. */
const char *dialect_hint(const char *name);

/* Fails if the text of an @FILE is one of likwid's groups. The hint lists its events. */
struct error *dialect_check_file(const char *path, const char *text);
