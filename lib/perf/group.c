#include "perf/group.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

int perf_group_add(struct perf_group *group, const union event_attr *attr, struct perf_site site)
{
	const int fd = perf_open(attr, site, perf_group_leader(group));

	if (fd < 0)
		return errno;
	vec_push(group, fd);
	return 0;
}

struct error *perf_group_enable(const struct perf_group *group, bool on)
{
	const unsigned long request = on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE;

	if (group->len && TEMP_FAILURE_RETRY(ioctl(group->at[0], request, 0)))
		return error_errno(errno, "cannot %s a counter", on ? "start" : "stop");
	return NULL;
}

struct error *perf_groups_enable(const struct perf_groups *groups, bool on)
{
	vec_each(group, groups)
		TRY(perf_group_enable(group, on));
	return NULL;
}

int perf_group_filter(const struct perf_group *group, size_t member, const char *filter)
{
	return ioctl(group->at[member], PERF_EVENT_IOC_SET_FILTER, filter) ? errno : 0;
}

ssize_t perf_group_read(const struct perf_group *group, size_t member, void *words, size_t size)
{
	return TEMP_FAILURE_RETRY(read(group->at[member], words, size));
}

int perf_group_map(struct perf_group *group, size_t ring_size)
{
	const size_t page = (size_t)getpagesize();
	void *base = mmap(NULL, page + ring_size, PROT_READ | PROT_WRITE, MAP_SHARED,
			  perf_group_leader(group), 0);

	if (base == MAP_FAILED)
		return errno;
	group->page = base;
	group->ring = (const char *)base + page;
	group->ring_size = ring_size;
	return 0;
}

void perf_group_unmap(struct perf_group *group)
{
	if (group->page)
		munmap(take(group->page), (size_t)getpagesize() + group->ring_size);
}

struct error *perf_group_redirect(const struct perf_group *group, const struct perf_group *owner)
{
	vec_each(fd, group)
		if (TEMP_FAILURE_RETRY(
			    ioctl(*fd, PERF_EVENT_IOC_SET_OUTPUT, perf_group_leader(owner))))
			return error_errno(errno,
					   "cannot share one of the kernel's sample buffers");
	return NULL;
}

uint64_t perf_group_id(const struct perf_group *group, size_t member)
{
	uint64_t id = 0;

	return ioctl(group->at[member], PERF_EVENT_IOC_ID, &id) ? 0 : id;
}

void perf_group_close(struct perf_group *group)
{
	perf_group_unmap(group);
	/* A leader that closed first would leave its members to run as groups of their own. */
	while (group->len)
		close(group->at[--group->len]);
	vec_free(group);
}

void perf_groups_close(struct perf_groups *groups)
{
	vec_each(group, groups)
		perf_group_close(group);
	vec_free(groups);
}
