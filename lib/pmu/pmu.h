/*
 * A PMU is a set of counters that the kernel offers under one name in sysfs. Its formats say which
 * bits of perf_event_attr each term sets, and its named events are lists of terms.
 *
 * A catalog (catalog.h) holds a machine's PMUs, and events_parse() (parse.h) turns what users type
 * into events (event.h) on them. A name is looked for among the generic events, then in sysfs, then
 * in the vendor tables (vendor.h), and last in libpfm4.
 */
#pragma once

#include "base/cpuset.h"
#include "base/vec.h"
#include "pmu/vendor.h"

#define PMU_FOLDER "/sys/bus/event_source/devices"

/* A likely type for a PMU under --model. A real kernel picks all but the first core's at boot. */
enum {
	PMU_DYNAMIC_TYPE = 10
};

/* config, and config1 to config4. */
enum {
	CONFIG_WORDS = 5
};

extern const char *const config_names[CONFIG_WORDS];

enum pmu_kind {
	PMU_SOFTWARE,
	PMU_TRACEPOINT,
	PMU_BREAKPOINT,
	PMU_CORE,   /* a CPU's own counters; takes generic and raw events */
	PMU_UNCORE, /* has a cpumask: counts system-wide, once for each owner CPU */
	PMU_OTHER,
};

struct pmu_format {
	char *name;
	char *text;        /* as sysfs has it: "config:0-7,32-35" */
	unsigned int word; /* index into config_names */
	uint64_t mask;     /* 0 if the text is malformed */
};

struct pmu_event {
	char *name;
	bool has_sides; /* whether any .scale, .unit, .snapshot or .per-pkg file is there */
	bool loaded;    /* the rest is set by pmu_event_load() */
	char *terms;    /* "event=0x3c,umask=?" */
	char *unit;     /* or NULL */
	double scale;
	bool snapshot, per_pkg;
	char *description;                 /* set by pmu_event_description() */
	const struct vendor_event *vendor; /* its entry, unless it is from sysfs */
	bool precise_form;                 /* it is Intel's NAME_PS, and `vendor` is NAME's */
};

/* A PMU as data, to stand in for sysfs. Both lists end with a NULL name. */
struct pmu_spec {
	const char *model; /* its name for --model */
	const char *title; /* "the Qualcomm Centriq L2 PMU" */
	const char *name;
	uint32_t type;
	enum pmu_kind kind;
	const struct pmu_spec_entry {
		const char *name, *text;
	} * formats, *events;
	const char *cpuid; /* of one processor that has it, which picks a vendor table; or NULL */
	const struct pmu_spec *next; /* another PMU that --model brings with it, or NULL */
	bool stands_in;              /* it is made for a vendor table, and is no model's own */
};

struct pmu {
	char *name;
	uint32_t type;
	enum pmu_kind kind;
	bool absent;   /* the stand-in core PMU of a machine that has none */
	bool has_cpus; /* whether sysfs has `cpus` or `cpumask`; otherwise it is on every CPU */
	struct cpuset cpus; /* as first read: use domains_read() for opening uncore events */
	const struct pmu_spec *spec;     /* set under --model, where there is no sysfs or kernel */
	struct pmu_published *published; /* what published.h has looked up */
	const struct pmu *whole;         /* set in what pmu_narrow() gives, and otherwise NULL */
	struct pmu *narrowed;            /* heads, or continues, the list of those copies */

	bool loaded;           /* the rest is set by pmu_load() */
	bool has_descriptions; /* an event_descs folder */
	struct {
		VEC(struct pmu_format);
	} formats;
	struct {
		VEC(struct pmu_event);
	} events; /* in order of name, ignoring case */
};

/* ERROR_NOT_FOUND if sysfs has no such PMU. Formats and events are left for later. */
struct error *pmu_open(const char *name, struct pmu **pmu);
struct pmu *pmu_from_spec(const struct pmu_spec *spec);
void pmu_free(struct pmu *pmu);

/*
 * The loaded PMU on only some of its CPUs, for the term cpu=. The PMU owns it. The kernel knows
 * nothing of this limit, so even a task's event must be opened on each of those CPUs.
 */
const struct pmu *pmu_narrow(const struct pmu *pmu, const struct cpuset *cpus);

/* Reads the formats and the names of the events, once. */
struct error *pmu_load(struct pmu *pmu);
struct error *pmu_event_load(const struct pmu *pmu, struct pmu_event *event);

/* From sysfs, as hv_24x7 has them, or else from the vendor tables; NULL if neither has one. */
const char *pmu_event_description(const struct pmu *pmu, struct pmu_event *event);

/* It points to the entry. */
struct pmu_event pmu_event_from_vendor(const struct vendor_event *entry);
void pmu_event_free(struct pmu_event *event);

/* These ignore case, and give NULL for a name that is not there. */
const struct pmu_format *pmu_find_format(const struct pmu *pmu, const char *name);
struct pmu_event *pmu_find_sysfs_event(const struct pmu *pmu, const char *name);
/* In sysfs, or else in the vendor tables. */
struct pmu_event *pmu_find_event(const struct pmu *pmu, const char *name);

/* Whether `name` is `stem`, or that and an instance's number: "0", "_0_1", or hex as in "_21000".
 */
bool pmu_name_is_instance(const char *stem, const char *name);

/* "software", "core", "uncore" and so on. */
const char *pmu_kind_name(enum pmu_kind kind);

/* Whether its events use a scarce resource, as software events and tracepoints do not. */
static inline bool pmu_is_hardware(const struct pmu *pmu)
{
	return pmu->kind != PMU_SOFTWARE && pmu->kind != PMU_TRACEPOINT;
}
