/* An EBB event as the kernel wants it, for the agent and for the launcher's trial. */
#pragma once

#include "agent/protocol.h"

#include <linux/perf_event.h>

#define EBB_CODE_FLAG (UINT64_C(1) << 63)
#define EBB_CODE_BRANCHES (UINT64_C(1) << 62)
#define EBB_CODE_MARKED (UINT64_C(1) << 8)
#define EBB_CODE_PMC_SHIFT 16
#define EBB_CODE_PMC (UINT64_C(0xf) << EBB_CODE_PMC_SHIFT)

static inline unsigned int ebb_pmc_of(const struct agent_counter *counter)
{
	return (counter->code & EBB_CODE_PMC) >> EBB_CODE_PMC_SHIFT;
}

/* It must be raw, and must not inherit, have a period or wait for an exec. */
static inline struct perf_event_attr ebb_event_attr(const struct agent_group *group,
						    unsigned int counter)
{
	const unsigned int excluded = group->at[counter].excluded;

	return (struct perf_event_attr){
		.type = PERF_TYPE_RAW,
		.size = PERF_ATTR_SIZE_VER1,
		.config = group->at[counter].code,
		.disabled = counter == 0,
		.pinned = counter == 0,
		.exclusive = counter == 0,
		.exclude_user = (excluded & EXCLUDE_USER) != 0,
		.exclude_kernel = (excluded & EXCLUDE_KERNEL) != 0,
		.exclude_hv = (excluded & EXCLUDE_HYPERVISOR) != 0,
	};
}
