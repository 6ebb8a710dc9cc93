#include "pmu/standin.h"

#include "base/text.h"

#include <linux/perf_event.h>

const struct pmu_spec_entry intel_core_formats[] = {
	{"event", "config:0-7"},
	{"umask", "config:8-15"},
	{"edge", "config:18"},
	{"pc", "config:19"},
	{"any", "config:21"},
	{"inv", "config:23"},
	{"cmask", "config:24-31"},
	{"in_tx", "config:32"},
	{"in_tx_cp", "config:33"},
	{"offcore_rsp", "config1:0-63"},
	{"ldlat", "config1:0-15"},
	{"frontend", "config1:0-23"},
	{0},
};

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
static const struct pmu_spec_entry no_events[] = {{0}};

static bool is_hybrid(const struct vendor_table *table)
{
	const struct vendor_range cycles = vendor_events(table, "cpu_clk_unhalted.thread");

	return cycles.first < cycles.end && vendor_event_at(table, cycles.first).pmu;
}

const struct pmu_spec *standin_for(const char *name)
{
	static struct pmu_spec spec, atom;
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
	spec = (struct pmu_spec){cpu->name, title,         "cpu",     PERF_TYPE_RAW,
				 PMU_CORE,  power_formats, no_events, .stands_in = true};
	if (text_equal(cpu->arch, "arm64")) {
		spec.name = "armv8_pmuv3_0";
		spec.type = PMU_DYNAMIC_TYPE;
		spec.formats = arm_core_formats;
		spec.cpuid = cpu->pattern;
	} else if (text_equal(cpu->arch, "x86")) {
		const bool amd = text_after(cpu->name, "amd") || strstr(cpu->pattern ?: "", "AMD");

		spec.formats = amd ? amd_core_formats : intel_core_formats;
	}
	if (is_hybrid(vendor_table_named(name))) {
		atom = spec;
		atom.name = "cpu_atom";
		atom.type = PMU_DYNAMIC_TYPE;
		spec.name = "cpu_core";
		spec.next = &atom;
	}
	return &spec;
}
