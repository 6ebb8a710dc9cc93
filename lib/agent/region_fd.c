/*
 * The only descriptors that the agent keeps: read(2) cannot do without one. They lie above the
 * program's soft limit if they can, where it loses none of its own and cannot dup2() over them.
 */
#include "agent/region.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

/* The kernel's table of descriptors reaches to the highest, and every fork copies it. */
enum {
	HIGHEST_FLOOR = 16384,
	/* Both by agent_clock(). */
	QUICKEST_OPEN = 16, /* far less than it takes to make a descriptor */
	SLOWEST_DUP = 100000000,
};

static uint64_t doubted_until;

static int duplicate(int fd, rlim_t floor)
{
	return (int)syscall(SYS_fcntl, fd, F_DUPFD_CLOEXEC, floor);
}

/* The limit is checked only as a descriptor is made, so it is raised for just that call. */
static int duplicate_above(int fd, struct rlimit limit)
{
	struct rlimit meanwhile;

	if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max}))
		return -1;

	const int copy = duplicate(fd, limit.rlim_cur);

	if (prlimit(0, RLIMIT_NOFILE, &limit, &meanwhile) == 0 &&
	    meanwhile.rlim_cur != limit.rlim_max)
		setrlimit(RLIMIT_NOFILE, &meanwhile); /* another thread has just chosen that */
	return copy;
}

/* Failing that, the program keeps the lower three quarters to itself. */
static int duplicate_aside(int fd)
{
	struct rlimit limit;
	int copy = -1;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		return -1;

	const rlim_t most = limit.rlim_cur - limit.rlim_cur / 4;

	if (limit.rlim_cur < limit.rlim_max && limit.rlim_cur <= HIGHEST_FLOOR)
		copy = duplicate_above(fd, limit);
	return copy >= 0 ? copy : duplicate(fd, most < HIGHEST_FLOOR ? most : HIGHEST_FLOOR);
}

int region_fd_keep(struct region_counter *counter, int fd)
{
	uint64_t id = 0;

	if (fd < 0)
		return errno;
	counter->fd = syscall(SYS_ioctl, fd, PERF_EVENT_IOC_ID, &id) ? -1 : duplicate_aside(fd);
	counter->id = counter->fd < 0 ? 0 : id;
	counter->sure_until = 0;

	const int errnum = counter->id ? 0 : errno;

	syscall(SYS_close, fd);
	return errnum;
}

/* Reading a number that the program has closed and used again would swallow its data. */
bool region_fd_is_ours(const struct region_counter *counter)
{
	uint64_t id = 0;

	return counter->id && syscall(SYS_ioctl, counter->fd, PERF_EVENT_IOC_ID, &id) == 0 &&
	       id == counter->id;
}

/*
 * The program can put a file at our descriptor's number in two ways. It can call dup2() or dup3(),
 * which the agent sees where functions are counted. Or it can close ours and open so many files
 * that it gets that number, which takes time. Until then, a read of the closed one merely fails.
 */
bool region_fd_is_sure(struct region_counter *counter)
{
	const uint64_t now = region_config.has_functions ? agent_clock() : UINT64_MAX;

	if (counter->id && now < counter->sure_until &&
	    now > __atomic_load_n(&doubted_until, __ATOMIC_RELAXED))
		return true;
	if (!region_fd_is_ours(counter))
		return false;
	counter->sure_until =
		region_config.has_functions ? now + (uint64_t)counter->fd * QUICKEST_OPEN : 0;
	return true;
}

void region_fd_doubt_all(void)
{
	agent_raise(&doubted_until, agent_clock() + SLOWEST_DUP);
}

void region_fd_close(struct region_counter *counter)
{
	if (region_fd_is_ours(counter))
		syscall(SYS_close, counter->fd);
	counter->id = 0;
}
