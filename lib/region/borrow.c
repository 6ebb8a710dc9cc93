#include "region/borrow.h"

#include "agent/protocol.h"
#include "base/mem.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* The program may have closed the descriptor, and its number may now be that of a pipe. */
static bool read_group(pid_t pid, union region_descriptor where, const struct region_group *group,
		       uint64_t *words)
{
	const size_t size = (WORD_VALUES + (size_t)group->count) * sizeof(*words);
	scoped(closep) int process = (int)syscall(SYS_pidfd_open, pid, 0);
	scoped(closep) int fd =
		process < 0 ? -1 : (int)syscall(SYS_pidfd_getfd, process, (int)where.fd, 0);
	uint64_t id = 0;

	if (fd < 0)
		return false;

	const bool was_read = ioctl(fd, PERF_EVENT_IOC_ID, &id) == 0 && (uint32_t)id == where.id &&
			      region_group_was_read(group, words, read(fd, words, size));

	errno = 0;
	return was_read;
}

bool region_borrow(const struct region_config *config, pid_t pid, const uint64_t *start,
		   uint64_t *now, int *denied)
{
	memset(now, 0, config->words * sizeof(*now));
	now[WORD_TIME] = agent_clock();
	for (uint32_t i = 0; i < config->group_count; i++) {
		const struct region_group *group = &config->groups[i];
		const union region_descriptor where = {start[group->word + WORD_GAP]};

		if (where.word && !read_group(pid, where, group, now + group->word)) {
			*denied = errno == ESRCH || errno == EBADF ? 0 : errno;
			return false;
		}
		now[group->word + WORD_GAP] = where.word;
	}
	return true;
}
