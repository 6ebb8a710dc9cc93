/* What stands between the slashes of pmu/.../, turned into config bits. */
#pragma once

#include "pmu/event.h"

/* The terms that are for the caller to apply. A zeroed one is empty. */
struct terms_rest {
	char *label;         /* of name=, or NULL */
	struct strings cpus; /* of each cpu= */
};

/* Applies a user's terms, in order, to an event that has its PMU, which must be loaded. */
struct error *terms_apply(struct event *event, const char *terms, struct terms_rest *rest);
void terms_rest_free(struct terms_rest *rest);

/* A named event's bits. The parameters that it leaves to the user (term=?) go to `missing`. */
struct error *terms_encode_named(const struct pmu *pmu, struct pmu_event *named,
				 uint64_t config[CONFIG_WORDS], struct strings *missing);

/* rNNN or r0xNNN. */
bool terms_parse_raw(const char *text, uint64_t *config);

/* The first term whose value is "?" or a range such as "0-3". */
struct terms_range {
	size_t start, len; /* of that value in the text */
	char name[64];
	bool every; /* it is "?" */
	uint64_t first, last;
};

bool terms_find_range(const char *text, struct terms_range *range);
