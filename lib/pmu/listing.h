/* Every event that has a name, sorted into sections. It opens no event. */
#pragma once

#include "pmu/catalog.h"

struct entry {
	char *name;
	char *spelling;                  /* what to type */
	const char *alias, *description; /* or NULL */

	/* The rest is left out of a listing of names. */
	uint32_t type;
	uint64_t config[CONFIG_WORDS];
	const struct pmu_event *source; /* its sysfs files, or NULL */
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

struct listing_request {
	/* Each selects the PMUs, sections and events that it names; none selects all. */
	struct strings globs;
	bool names_only;
	bool without_tracepoints;
};

/* A section with nothing selected is left out. The listing points into the catalog. */
struct error *listing_make(struct catalog *catalog, const struct listing_request *request,
			   struct listing *listing);
void listing_free(struct listing *listing);

/* "hardware", "software", "vendor", or the PMU's name. */
const char *section_name(const struct section *section);
