/*
 * The vendor tables: the event names and metric formulas that processors' makers publish for perf.
 *
 * A table is one folder of JSON files, such as x86/skylakex, and a map says which CPU ids it is
 * for. The build compiles all folders into an index (vendor_index.h), which is mapped when a name
 * is first looked up. A folder given at run time is compiled in memory, a table at a time.
 *
 * Every member of the structures below is text that lives as long as its table, or NULL where the
 * table gives none. It is the table's own, so show it only through text_safe().
 */
#pragma once

#include "base/error.h"
#include "base/vec.h"

/* The table of PMUs that belong to a chip rather than to its cores, all of which have a `compat`.
 */
#define VENDOR_SYSTEM "sys"

struct vendor_event {
	const char *folder, *name;
	const char *file;       /* within the tables' folder, for messages */
	const char *pmu;        /* "uncore_imc" or "cpu_atom"; NULL for any core PMU */
	const char *compat;     /* a regular expression for the PMU's `identifier` */
	const char *terms;      /* as in sysfs: "event=0xd1,umask=0x1" */
	const char *scale_unit; /* "64Bytes" */
	const char *per_pkg, *deprecated;
	const char *counters; /* Counter: "0,1,2,3" or "Fixed counter 1" */
	const char *precise;  /* PEBS: "1" if it can be, "2" if it must be */
	const char *latency;  /* RetirementLatencyMean: in cycles, over the vendor's workloads */
	const char *topic, *brief, *description, *errata;
	const char *caution; /* why its encoding may be wrong */
	const char *problem; /* why it cannot be used at all */
};

struct vendor_metric {
	const char *folder, *name;
	const char *file, *pmu, *compat; /* as for an event */
	const char *formula;             /* MetricExpr, with its backslashes */
	const char *groups;              /* MetricGroup: "TopdownL1;tma_L1_group" */
	const char *scale_unit;          /* "100%" */
	const char *threshold;           /* MetricThreshold, a formula */
	const char *no_group;            /* MetricgroupNoGroup */
	const char *brief, *description;
	const char *problem;
};

struct vendor_metrics {
	VEC(struct vendor_metric);
};

/* A line of a mapfile.csv. A folder that no line names has one too, with no pattern. */
struct vendor_cpu {
	const char *arch;    /* "x86", "powerpc" or "arm64" */
	const char *key;     /* always NULL, so that the index keeps the lines in order */
	const char *pattern; /* for cpuid_matches() */
	const char *folder;  /* "arm64/arm/neoverse-n1" */
	const char *name;    /* its last part */
};

struct vendor_cpus {
	VEC(struct vendor_cpu);
};

struct vendor_table;

/*
 * Chooses a folder laid out like perf's pmu-events/arch, or an index, for the whole process. NULL,
 * the default, is the index that came with the binary. It ends the life of every table but those
 * of vendor_table_parse().
 */
void vendor_use(const char *path);

/* Why there are no tables at all, with the next step, or NULL. The caller does not free it. */
const struct error *vendor_trouble(void);

/* Whether they are an index, in which any table can be had at once. */
bool vendor_is_compiled(void);

/* In the order of the maps, where the first match counts. */
const struct vendor_cpus *vendor_cpus(void);

/* These give NULL if there is none. A name is a folder's last part, or VENDOR_SYSTEM. */
const struct vendor_table *vendor_table_for(const char *cpuid);
const struct vendor_table *vendor_table_named(const char *name);

/* A table from the text of one JSON file, which needs no vendor's. `file` is for messages. */
struct vendor_table *vendor_table_parse(const char *file, const char *text);
void vendor_table_freep(struct vendor_table **table);

/* The folder's last part: "skylakex". */
const char *vendor_table_name(const struct vendor_table *table);

/* Positions first to end - 1 of a table's events, which are in order of name. */
struct vendor_range {
	size_t first, end;
};

/* The events of that name in any letter case, one for each PMU that has it. NULL means all. */
struct vendor_range vendor_events(const struct vendor_table *table, const char *name);
struct vendor_event vendor_event_at(const struct vendor_table *table, size_t position);

/* Appends the table's metrics, in order of name. Free the vector with vec_free(). */
void vendor_metrics(const struct vendor_table *table, struct vendor_metrics *metrics);

/* What a group of metrics is about, or NULL. */
const char *vendor_group_description(const struct vendor_table *table, const char *group);

/* Appends what could not be read and belongs to no one name. A NULL table means the maps. */
void vendor_problems(const struct vendor_table *table, struct strings *problems);

/* Splits "64Bytes". False if it does not start with a positive number. */
bool vendor_scale_unit(const char *text, double *scale, const char **unit);
