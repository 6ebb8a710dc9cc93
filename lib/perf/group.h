/*
 * The kernel's perf events, as the rest of pmutool uses them.
 *
 * A group is one or more events that the kernel puts on the PMU together or not at all. Its first
 * member is its leader: the leader is enabled, disabled and mapped on behalf of all. A group is
 * opened at a site, which is the thread, CPU or cgroup that it counts. perf.h explains the kernel's
 * refusals, and probe.h uses short-lived groups to learn which events can count together.
 */
#pragma once

#include "perf/perf.h"

/* A zeroed one is empty. It may be moved. */
struct perf_group {
	VEC(int);                          /* descriptors, the leader's first */
	struct perf_event_mmap_page *page; /* these three are set while it is mapped */
	const char *ring;
	size_t ring_size;
};

struct perf_groups {
	VEC(struct perf_group);
};

/* Opens one more member, close-on-exec. Gives 0 or an errno, for perf_explain(). */
int perf_group_add(struct perf_group *group, const union event_attr *attr, struct perf_site site);

/* The leader's descriptor, or -1 if there is no member. */
static inline int perf_group_leader(const struct perf_group *group)
{
	return group->len ? group->at[0] : -1;
}

/* Starts or stops it, with the copies that tasks have inherited. An empty one is left alone. */
struct error *perf_group_enable(const struct perf_group *group, bool on);
struct error *perf_groups_enable(const struct perf_groups *groups, bool on);

/* Makes a tracepoint count only what passes a filter in ftrace's syntax. Gives 0 or an errno. */
int perf_group_filter(const struct perf_group *group, size_t member, const char *filter);

/*
 * Reads a member, in its read_format, as read(2) does. 0 bytes is the kernel's word for a pinned
 * group that it could not keep on the PMU.
 */
ssize_t perf_group_read(const struct perf_group *group, size_t member, void *words, size_t size);

/* Maps the leader's page and a ring of samples, a power of two in size. Gives 0 or an errno. */
int perf_group_map(struct perf_group *group, size_t ring_size);
void perf_group_unmap(struct perf_group *group);
/* Sends its records to the ring of a mapped group on the same CPU. */
struct error *perf_group_redirect(const struct perf_group *group, const struct perf_group *owner);

/* What a member's records are marked with, as are those of its inherited copies. */
uint64_t perf_group_id(const struct perf_group *group, size_t member);

void perf_group_close(struct perf_group *group);
void perf_groups_close(struct perf_groups *groups);

/* The bytes in its ring that wait to be read. */
static inline uint64_t perf_group_unread(const struct perf_group *group)
{
	return __atomic_load_n(&group->page->data_head, __ATOMIC_RELAXED) - group->page->data_tail;
}
