#include "launch/ebb_group.h"

#include "arch/models.h"
#include "arch/powerpc/ebb_event.h"
#include "perf/group.h"

#include <sys/auxv.h>
#include <sys/param.h>

struct error *ebb_check_event(const struct event *event)
{
	if (event->pmu->kind == PMU_CORE)
		return NULL;
	return error_hint(
		error_new(ERROR_UNSUPPORTED, "%s is not an event of the core PMU", event->name),
		"use --backend perf");
}

/* The counter would freeze in the kernel, and the branch would wait for user space. */
struct error *ebb_check_trigger(const struct event *event)
{
	if (!event->modifiers.kernel && !event->modifiers.hypervisor)
		return NULL;
	return error_hint(error_new(ERROR_UNSUPPORTED, "EBB cannot sample in the kernel"),
			  "leave out :k and :h, or use --backend perf");
}

struct error *ebb_set_codes(const struct event_list *events, struct agent_config *config,
			    unsigned int index)
{
	struct agent_group *group = &config->groups[index];
	uint64_t codes[AGENT_COUNTERS];

	vec_each(event, events)
		TRY(ebb_check_event(event));
	TRY(ebb_check_trigger(events->at));
	TRY(model_assign_pmcs(events->at, events->len, codes));
	for (size_t i = 0; i < events->len; i++) {
		const struct perf_event_attr attr = event_attr(&events->at[i], -1).attr;

		group->at[i].code = codes[i] | EBB_CODE_FLAG;
		group->at[i].excluded = (uint8_t)((attr.exclude_user ? EXCLUDE_USER : 0) |
						  (attr.exclude_kernel ? EXCLUDE_KERNEL : 0) |
						  (attr.exclude_hv ? EXCLUDE_HYPERVISOR : 0));
	}
	group->len = (uint32_t)events->len;
	config->group_count = (uint8_t)(index + 1);
	config->counters = (uint8_t)MAX(index ? config->counters : 0, group->len);
	return NULL;
}

bool ebb_is_available(void)
{
#ifdef __powerpc64__
	return getauxval(AT_HWCAP2) & PPC_FEATURE2_HAS_EBB;
#else
	return false;
#endif
}

/* With BESCR clear, no branch is taken. */
struct error *ebb_try_group(const struct event_list *events, const struct agent_group *wanted,
			    unsigned int *silent)
{
	const struct perf_site site = {.cpu = -1};
	scoped(perf_group_close) struct perf_group group = {0};
	uint64_t junk;

	for (unsigned int i = 0; i < wanted->len; i++) {
		const union event_attr full = {.attr = ebb_event_attr(wanted, i)};
		const int errnum = perf_group_add(&group, &full, site);

		if (errnum)
			return perf_explain(errnum, &events->at[i], &full, site);
	}
	TRY(perf_group_enable(&group, true));
	/* A pinned event that could not be scheduled reads as empty. */
	if (perf_group_read(&group, 0, &junk, sizeof(junk)) != sizeof(junk))
		return error_hint(error_new(ERROR_UNSUPPORTED,
					    "another program holds the PMU, and EBB needs it all"),
				  "stop any other profiler and the NMI watchdog "
				  "(kernel.nmi_watchdog), or use --backend perf");
	if (silent)
		*silent = ebb_find_silent(wanted);
	return NULL;
}
