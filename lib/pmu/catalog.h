/* The PMUs of a machine, read from sysfs only as far as they are asked for. */
#pragma once

#include "pmu/pmu.h"

struct catalog_tables {
	VEC(const struct vendor_table *);
};

struct catalog {
	struct {
		VEC(struct pmu *);
	} pmus; /* the PMUs never move; catalog_load() completes and sorts the list */
	struct strings problems;             /* one for each PMU that could not be read */
	const struct pmu_spec *model;        /* or NULL for sysfs */
	const struct pmu_spec *const *known; /* NULL-ended, for advice on other machines' events */
	struct pmu *absent_core;
	struct catalog_tables tables;
	bool loaded;
	bool terse; /* an unknown event gets no advice, which takes a search of the tables */
};

/* With a model, the catalog holds its PMUs alone. Either may be NULL. */
struct catalog *catalog_new(const struct pmu_spec *model, const struct pmu_spec *const *known);
void catalog_freep(struct catalog **catalog);

/* Finds every PMU. One that is malformed goes to `problems` and hides no other. */
struct error *catalog_load(struct catalog *catalog);

/* The software, tracepoint or breakpoint PMU, which need no look at sysfs. */
struct pmu *catalog_builtin(struct catalog *catalog, enum pmu_kind kind);

struct pmu_list {
	VEC(struct pmu *);
};

void pmu_list_free(struct pmu_list *list);

/* The core PMUs: two or more on a hybrid machine, and an `absent` one where there is none. */
struct error *catalog_cores(struct catalog *catalog, struct pmu_list *cores);

/* Whether a user's name, taken loosely as catalog_match() does, covers the PMU. */
bool catalog_name_covers(const char *name, const struct pmu *pmu);

/*
 * The PMUs that a user's name means: that name, or else a glob, or the name less its "uncore_"
 * prefix or instance suffix. Finding none is an error that suggests the nearest.
 */
struct error *catalog_match(struct catalog *catalog, const char *name, struct pmu_list *found);

/* The vendor tables of the machine's processors and chips. The catalog owns the list. */
struct error *catalog_tables(struct catalog *catalog, const struct catalog_tables **tables);

/* Appends what could not be read of the maps, and of the tables that catalog_tables() found. */
void catalog_table_problems(const struct catalog *catalog, struct strings *problems);

/* The first PMU that an entry of one of those is for, by its `pmu` and `compat`, or NULL. */
struct pmu *catalog_unit(const struct catalog *catalog, const struct vendor_table *table,
			 const char *unit, const char *compat);

/* Appends the metrics of those tables, less any for another chip. */
struct error *catalog_metrics(struct catalog *catalog, struct vendor_metrics *metrics);
