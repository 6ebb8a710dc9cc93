/*
 * The kernel's perf interface, with the parts that are newer than Linux 4.18's headers. A binary
 * that is built on an old system can then use a new kernel in full.
 */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

#ifndef PERF_PMU_TYPE_SHIFT
#define PERF_PMU_TYPE_SHIFT 32
#define PERF_HW_EVENT_MASK 0xffffffff
#endif
#ifndef PERF_RECORD_MISC_MMAP_BUILD_ID
#define PERF_RECORD_MISC_MMAP_BUILD_ID (1 << 14)
#endif

#ifndef PERF_RECORD_MISC_FORK_EXEC
#define PERF_RECORD_MISC_FORK_EXEC (1 << 13)
#endif

/* The header has these in enums, which the preprocessor cannot ask about. */
#define PERF_COUNT_SW_CGROUP_SWITCHES 11
#define PERF_FORMAT_LOST (1U << 4)
#define PERF_SAMPLE_BRANCH_HW_INDEX (1U << 17)
#define PERF_SAMPLE_BRANCH_COUNTERS (1U << 19)
#define PERF_CONTEXT_USER_DEFERRED ((uint64_t)-640)

/* perf_event_attr, with room for config3 and config4. */
union event_attr {
	struct perf_event_attr attr;
	uint64_t words[18];
};

/* Sets the bit field `build_id`, as a little-endian machine lays it out. */
static inline void event_attr_ask_build_id(union event_attr *full)
{
	full->words[5] |= UINT64_C(1) << 34;
}

static inline bool event_attr_has_build_id(const union event_attr *full)
{
	return full->words[5] >> 34 & 1;
}
