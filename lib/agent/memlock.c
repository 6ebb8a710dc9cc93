/* mlockall() locks the program's memory and none of the agent's, which would use up the limit. */
#include "agent/agent.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

struct memlock_walk {
	char *start, *end; /* of the present mapping */
	size_t total;
	int flags; /* of mlock2() */
};

/* Gives false if /proc/self/maps cannot be read. stdio would allocate. */
static bool each_mapping(void (*visit)(struct memlock_walk *walk), struct memlock_walk *walk)
{
	const long fd = syscall(SYS_openat, AT_FDCWD, "/proc/self/maps", O_RDONLY | O_CLOEXEC);
	char buffer[512], line[40], *rest = NULL;
	size_t len = 0;
	long got = -1;

	while (fd >= 0 && (got = syscall(SYS_read, fd, buffer, sizeof(buffer))) > 0) {
		for (const char *at = buffer; at < buffer + got; at++) {
			if (len < sizeof(line) - 1)
				line[len++] = *at;
			if (*at != '\n')
				continue;
			line[len] = '\0';
			len = 0;
			walk->start = (char *)strtoul(line, &rest, 16);
			walk->end = (char *)strtoul(rest + 1, NULL, 16);
			/* [vsyscall] is listed, but is the kernel's. */
			if ((intptr_t)walk->start >= 0)
				visit(walk);
		}
	}
	if (fd >= 0)
		syscall(SYS_close, fd);
	return got == 0;
}

static void measure(struct memlock_walk *walk)
{
	walk->total += (size_t)(walk->end - walk->start);
}

/* The kernel may have joined one of the program's mappings to the end of ours. */
static void skip_own(char *start, size_t size, void *arg)
{
	struct memlock_walk *walk = arg;

	if (walk->start >= start && walk->start < start + size)
		walk->start = start + size;
}

/* Like mlockall(), it passes over what cannot be locked. */
static void lock(struct memlock_walk *walk)
{
	footprint_each(skip_own, walk);
	if (walk->start < walk->end)
		syscall(SYS_mlock2, walk->start, walk->end - walk->start, walk->flags);
}

/* The kernel refuses mlockall() if the whole address space, ours included, is over the limit. */
static bool lock_one_by_one(int flags)
{
	KEEP_ERRNO;
	struct memlock_walk walk = {.flags = flags & MCL_ONFAULT ? MLOCK_ONFAULT : 0};
	struct rlimit limit;

	return getrlimit(RLIMIT_MEMLOCK, &limit) == 0 && each_mapping(measure, &walk) &&
	       walk.total <= limit.rlim_cur + footprint_bytes() &&
	       (!(flags & MCL_FUTURE) || agent.next.mlockall(flags & ~MCL_CURRENT) == 0) &&
	       each_mapping(lock, &walk);
}

static void unlock(char *start, size_t size, void *arg __attribute__((unused)))
{
	munlock(start, size);
}

EXPORTED int mlockall(int flags)
{
	const int errnum = errno;

	agent_start();
	if (!agent.trigger)
		return agent_next()->mlockall(flags);
	agent.locks_future |= (flags & MCL_FUTURE) != 0;
	if (agent.next.mlockall(flags) && (errno != ENOMEM || !lock_one_by_one(flags)))
		return -1;
	footprint_each(unlock, NULL);
	errno = errnum;
	return 0;
}
