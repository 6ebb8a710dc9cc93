/* A listing, for people and as JSON. */
#pragma once

#include "pmu/listing.h"

/* `brief` sums the tracepoints up in a line. */
void show_listing_text(const struct listing *listing, bool brief, FILE *out);
void show_listing_json(const struct listing *listing, const struct strings *warnings, FILE *out);
