/* Every event that has a name, sorted into sections. It opens no event. */
#pragma once

#include "pmu/catalog.h"

struct entry {
	char *name;
	char *spelling;                  /* what to type */
	const char *alias, *description; /* or NULL */
	struct vendor_event vendor;      /* its entry in the vendor tables; zeroed if it has none */

	/* The rest is left out of a listing of names. */
	uint32_t type;
	uint64_t config[CONFIG_WORDS];
	bool unencoded;                 /* its PMU is not here, so only its terms are known */
	const struct pmu_event *source; /* its sysfs files, or NULL */
	bool uncountable;               /* a model says that the PMU has no such event */
	struct strings parameters;      /* terms that the user must give */
	char *problem;                  /* why it cannot be encoded, or NULL */
};

enum section_kind {
	SECTION_PMU,
	SECTION_HARDWARE,
	SECTION_SOFTWARE,
	SECTION_VENDOR
};

struct section {
	VEC(struct entry);
	enum section_kind kind;
	const struct pmu *pmu; /* for SECTION_PMU */
	char *note;            /* why events are missing or will not count, or NULL */
};

struct listing {
	VEC(struct section);
};

struct listing_codes {
	VEC(uint64_t);
};

struct listing_request {
	/* Each selects the PMUs, sections, topics and events that it names. */
	struct strings globs;
	/* Each selects the core events with that raw code. With no code or glob, all are selected.
	 */
	struct listing_codes codes;
	/* Of those, only the events that have all of these in their name or description are kept.
	 */
	struct strings words;
	bool names_only;
	bool without_tracepoints;
};

/* A section with nothing selected is left out. The listing points into the catalog. */
struct error *listing_make(struct catalog *catalog, const struct listing_request *request,
			   struct listing *listing);
void listing_free(struct listing *listing);
void listing_request_free(struct listing_request *request);

/* Whether each of the request's words is in one of the texts, any of which may be NULL. */
bool listing_has_words(const struct listing_request *request, const char *const *texts,
		       size_t count);

/* "hardware", "software", "vendor", or the PMU's name. */
const char *section_name(const struct section *section);
