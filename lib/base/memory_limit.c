#include "base/memory_limit.h"

#include "base/file.h"
#include "base/sysroot.h"

#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
	LARGEST_LIST = 1 << 16
};

/* `mark` comes before the cgroup's path in the list. Each cgroup above it may have a limit too. */
static uint64_t cgroup_limit(const char *list, const char *mark, const char *mount,
			     const char *file)
{
	const char *path = strstr(list, mark) ? strstr(list, mark) + strlen(mark) : NULL;
	uint64_t least = UINT64_MAX;

	for (int len = path ? (int)strcspn(path, "\n") : -1; len >= 0; len--) {
		int64_t limit = 0;

		/* "max" is no number, and no limit. */
		if (strchr("/\n", path[len]) &&
		    !error_discard(sysroot_read_int(&limit, "%s%.*s/%s", mount, len, path, file)))
			least = MIN(least, (uint64_t)limit);
	}
	return least;
}

uint64_t memory_limit(void)
{
	static const unsigned int resources[] = {RLIMIT_AS, RLIMIT_DATA};
	uint64_t least = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)getpagesize();
	scoped(freep) char *path = sysroot_path("/proc/self/cgroup");
	scoped(bytes_free) struct bytes list = {0};
	struct rlimit limit;

	for (size_t i = 0; i < ARRAY_LEN(resources); i++) {
		if (!getrlimit(resources[i], &limit))
			least = MIN(least, limit.rlim_cur);
	}
	if (error_discard(file_read(path, LARGEST_LIST, &list)))
		return least;

	const uint64_t first =
		cgroup_limit(list.at, ":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes");
	const uint64_t second = cgroup_limit(list.at, "0::", "/sys/fs/cgroup", "memory.max");

	return MIN(least, MIN(first, second));
}
