/* What to tell someone whose event name means nothing here. */
#pragma once

#include "pmu/catalog.h"

struct error *advice_unknown_event(struct catalog *catalog, const char *name);
struct error *advice_unknown_tracepoint(const char *name);

/* Why the processor's own names are missing here, and what to do, or NULL. The caller frees it. */
char *advice_on_tables(struct catalog *catalog);
