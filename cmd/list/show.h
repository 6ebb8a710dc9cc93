/* A listing, for people and as JSON. */
#pragma once

#include "pmu/listing.h"
#include "schedule/survey.h"

struct list_style {
	bool brief;   /* the tracepoints are summed up in a line */
	bool verbose; /* a vendor's event or metric has all that its table says */
	bool json;
};

void show_listing_text(const struct listing *listing, struct list_style style, FILE *out);
void show_listing_json(const struct listing *listing, const struct strings *warnings, FILE *out);

/* Gives the number of metrics that the request picks. */
size_t show_metrics(const struct survey *survey, const struct listing_request *request,
		    struct list_style style, const struct strings *warnings, FILE *out);

/* Every name that --model takes. */
void show_models(bool as_json, bool names_only, FILE *out);
