#include "pmu/standin.h"

#include "base/text.h"
#include "pmu/cpuid.h"

#include <linux/perf_event.h>

#define INTEL_FORMATS \
	{"event", "config:0-7"}, {"edge", "config:18"}, {"pc", "config:19"}, {"any", "config:21"}, \
		{"inv", "config:23"}, {"cmask", "config:24-31"}, {"in_tx", "config:32"}, \
		{"in_tx_cp", "config:33"}, {"offcore_rsp", "config1:0-63"}, \
		{"ldlat", "config1:0-15"}, {"frontend", "config1:0-23"}, \
	{ \
		0 \
	}

const struct pmu_spec_entry intel_core_formats[] = {{"umask", "config:8-15"}, INTEL_FORMATS};

/* Version 6 of Intel's PMU, from Lunar Lake on. */
static const struct pmu_spec_entry intel_v6_formats[] = {
	{"umask", "config:8-15,40-47"}, {"eq", "config:36"}, INTEL_FORMATS};

const struct pmu_spec_entry amd_core_formats[] = {
	{"event", "config:0-7,32-35"}, {"umask", "config:8-15"},  {"edge", "config:18"},
	{"inv", "config:23"},          {"cmask", "config:24-31"}, {0},
};

const struct pmu_spec_entry arm_core_formats[] = {
	{"event", "config:0-15"},
	{"long", "config1:0"},
	{"rdpmc", "config1:1"},
	{0},
};

static const struct pmu_spec_entry power_formats[] = {{"event", "config:0-59"}, {0}};

const struct pmu_spec_entry arm_core_events[] = {
	{"br_mis_pred", "event=0x0010"},      {"br_pred", "event=0x0012"},
	{"cpu_cycles", "event=0x0011"},       {"inst_retired", "event=0x0008"},
	{"inst_spec", "event=0x001b"},        {"l1d_cache", "event=0x0004"},
	{"l1d_cache_refill", "event=0x0003"}, {0},
};

/* Those of a core that reads top-down fractions from the counter of slots. */
static const struct pmu_spec_entry slots_events[] = {
	{"slots", "event=0x00,umask=0x4"},
	{"topdown-retiring", "event=0x00,umask=0x80"},
	{"topdown-bad-spec", "event=0x00,umask=0x81"},
	{"topdown-fe-bound", "event=0x00,umask=0x82"},
	{"topdown-be-bound", "event=0x00,umask=0x83"},
	{"topdown-heavy-ops", "event=0x00,umask=0x84"},
	{"topdown-br-mispredict", "event=0x00,umask=0x85"},
	{"topdown-fetch-lat", "event=0x00,umask=0x86"},
	{"topdown-mem-bound", "event=0x00,umask=0x87"},
	{0},
};

/* An Atom counts them as plain events: Linux's name for each, and the tables'. */
static const struct pmu_spec_entry atom_names[] = {
	{"topdown-retiring", "topdown_retiring.all"},
	{"topdown-bad-spec", "topdown_bad_speculation.all"},
	{"topdown-fe-bound", "topdown_fe_bound.all"},
	{"topdown-be-bound", "topdown_be_bound.all"},
	{0},
};

enum {
	KINDS_MAX = 4 /* of core, in one processor */
};

struct standin {
	struct pmu_spec spec;
	struct pmu_spec_entry events[ARRAY_LEN(slots_events)];
};

_Static_assert(sizeof(arm_core_events) <= sizeof(slots_events), "the longest list sets the size");

/* The encoding of the PMU's event of that name, or NULL. */
static const char *terms_of(const struct vendor_table *table, const char *pmu, const char *name)
{
	const struct vendor_range found = vendor_events(table, name);

	for (size_t i = found.first; i < found.end; i++) {
		const struct vendor_event event = vendor_event_at(table, i);

		if (!event.pmu || text_equal(event.pmu, pmu))
			return event.terms;
	}
	return NULL;
}

/* A table does not give its PMU's version. These CPUs have version 6, as do later families. */
static bool has_v6(const char *pattern)
{
	static const char *const ids[] = {"GenuineIntel-6-BD-0", "GenuineIntel-6-C5-0",
					  "GenuineIntel-6-C6-0", "GenuineIntel-6-CC-0",
					  "GenuineIntel-6-DD-0"};

	for (size_t i = 0; i < ARRAY_LEN(ids); i++)
		if (cpuid_matches(pattern, ids[i]))
			return true;
	return text_after(pattern, "GenuineIntel-") && !text_after(pattern, "GenuineIntel-6-");
}

static void add_topdown_events(const struct vendor_table *table, struct standin *core)
{
	struct pmu_spec_entry *next = core->events;

	if (terms_of(table, core->spec.name, "topdown.slots")) {
		memcpy(core->events, slots_events, sizeof(slots_events));
		return;
	}
	for (const struct pmu_spec_entry *each = atom_names; each->name; each++) {
		/* Where there are both, the plain name may be a fixed counter's stand-in code. */
		scoped(freep) char *general = xasprintf("%s_p", each->text);
		const char *terms = terms_of(table, core->spec.name, general)
					    ?: terms_of(table, core->spec.name, each->text);

		if (terms)
			*next++ = (struct pmu_spec_entry){each->name, terms};
	}
}

/* Each kind of core has this event. The big ones come first, as the kernel's first core PMU. */
static size_t split_by_kind(const struct vendor_table *table, struct standin *cores)
{
	const struct vendor_range cycles = vendor_events(table, "cpu_clk_unhalted.thread");
	size_t count = 1;

	for (size_t i = cycles.first; i < cycles.end && count < KINDS_MAX; i++) {
		const char *kind = vendor_event_at(table, i).pmu;

		if (!kind || text_equal(kind, "cpu_core"))
			continue;
		cores[0].spec.name = "cpu_core";
		cores[count].spec = cores[0].spec;
		cores[count].spec.name = kind;
		cores[count].spec.type = PMU_DYNAMIC_TYPE + (uint32_t)count - 1;
		cores[count].spec.events = cores[count].events;
		count++;
	}
	for (size_t i = 1; i < count; i++)
		cores[i - 1].spec.next = &cores[i].spec;
	return count;
}

static void describe_intel(const struct vendor_table *table, struct standin *cores)
{
	for (size_t i = split_by_kind(table, cores); i--;)
		add_topdown_events(table, &cores[i]);
}

/* A table may leave out the events that sysfs names anyway. */
static void describe_arm(const struct vendor_table *table, struct standin *core)
{
	struct pmu_spec_entry *next = core->events;

	core->spec.name = "armv8_pmuv3_0";
	core->spec.type = PMU_DYNAMIC_TYPE;
	core->spec.formats = arm_core_formats;
	for (const struct pmu_spec_entry *each = arm_core_events; each->name; each++)
		if (!terms_of(table, core->spec.name, each->name))
			*next++ = *each;
}

const struct pmu_spec *standin_for(const char *name)
{
	static struct standin cores[KINDS_MAX];
	static char title[128];
	const struct vendor_cpus *cpus = vendor_cpus();
	const struct vendor_cpu *cpu = NULL;

	vec_each(each, cpus) {
		if (!cpu && text_equal_fold(each->name, name))
			cpu = each;
	}
	if (!cpu)
		return NULL;
	snprintf(title, sizeof(title), "the core PMU of %s", cpu->name);
	memset(cores, 0, sizeof(cores));
	cores->spec = (struct pmu_spec){cpu->name, title,         "cpu",         PERF_TYPE_RAW,
					PMU_CORE,  power_formats, cores->events, .stands_in = true};
	if (text_equal(cpu->arch, "arm64")) {
		cores->spec.cpuid = cpu->pattern;
		describe_arm(vendor_table_named(name), cores);
	} else if (text_after(cpu->name, "amd") || strstr(cpu->pattern ?: "", "AMD")) {
		cores->spec.formats = amd_core_formats;
	} else if (text_equal(cpu->arch, "x86")) {
		cores->spec.formats =
			has_v6(cpu->pattern ?: "") ? intel_v6_formats : intel_core_formats;
		describe_intel(vendor_table_named(name), cores);
	}
	return &cores->spec;
}
