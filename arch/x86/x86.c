/* What Intel's and AMD's models share. */
#include "arch/x86/x86.h"

#include "base/number.h"
#include "base/sysroot.h"
#include "base/text.h"
#include "pmu/generic.h"
#include "pmu/published.h"

bool x86_matches(const struct model *model, const struct pmu *pmu)
{
	const struct x86_processor *processor = model->data;
	const char *id = text_equal(pmu->name, model->spec.name) ? pmu_cpuid(pmu) : NULL;
	uint64_t family = 0, number = 0, stepping = 0;

	id = id ? text_after(id, processor->vendor) : NULL;
	if (!id || *id++ != '-' || !number_scan(&id, 10, &family) || *id++ != '-' ||
	    !number_scan(&id, 16, &number) || *id++ != '-' || !number_scan(&id, 16, &stepping))
		return false;
	for (size_t i = 0; i < ARRAY_LEN(processor->ids); i++) {
		const struct x86_ids *ids = &processor->ids[i];

		if (ids->family && family == ids->family && number >= ids->first &&
		    number <= ids->last && stepping >= ids->stepping)
			return true;
	}
	return false;
}

struct error *x86_encode(const struct model *model, const struct event *event, uint64_t config[2])
{
	const struct x86_processor *processor = model->data;

	config[0] = event->config[0];
	config[1] = event->config[1];
	if (event->type != PERF_TYPE_HARDWARE && event->type != PERF_TYPE_HW_CACHE)
		return NULL;

	/* On a hybrid machine, the upper half names the PMU. */
	scoped(freep) char *name = generic_name(event->type, (uint32_t)event->config[0]);

	for (size_t i = 0; name && i < ARRAY_LEN(processor->generics); i++) {
		for (const struct x86_generic *each = processor->generics[i]; each->name; each++) {
			if (text_equal(each->name, name)) {
				config[0] = each->config;
				config[1] = each->config1;
				return NULL;
			}
		}
	}
	return error_hint(error_new(ERROR_UNSUPPORTED, "%s has no such event", model->spec.title),
			  "'pmutool list --model %s' shows those that it has", model->spec.model);
}

bool x86_has_watchdog(const struct pmu *pmu, const char **note)
{
	int64_t on = 0;

	if (!pmu->spec)
		error_discard(sysroot_read_int(&on, "/proc/sys/kernel/nmi_watchdog"));
	if (on)
		*note = "the NMI watchdog holds a counter, which 'sysctl kernel.nmi_watchdog=0' "
			"frees";
	return on;
}
