/*
 * Preloaded into "pmutool stat -a --sysroot TREE", it stands in for the kernel of a machine with
 * any number of CPUs. No real event is opened. Each CPU has a queue of groups, which take its
 * counters in order until one does not fit, and the queue then moves on every 4 ms, as in Linux.
 * An event counts 1 for each nanosecond that it runs.
 *
 * The clock is simulated too. It moves only by pmutool's sleeps, which take no real time, and by
 * the price of its calls, so a run's results do not depend on the host's load.
 *
 * FAKE_COUNTERS  of each CPU (6)
 * FAKE_CALL_NS   the price of a call that must interrupt another CPU (5000); any other is 500
 * FAKE_BURST_MS  events occur only in the first 4 ms of every so many
 * FAKE_RIVAL_MS  so long after the start, a pinned event takes one counter of each CPU
 * FAKE_GUEST     guests have the PMU for this percentage of the time, as with KVM's mediated PMU
 * FAKE_OWN_TIME  if 1, the CPU time of pmutool's own code moves the clock too
 * FAKE_LOG       a file, for: ioctls, reads, most descriptors, and the nanoseconds that pmutool
 *                was awake and asleep between its first sleep and its last
 */
#undef _FORTIFY_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved.

#define REAL(name) \
	({ \
		static __typeof__(name) *real; \
		real = real ?: (__typeof__(name) *)dlsym(RTLD_NEXT, #name); \
	})

enum {
	FIRST_FD = 1 << 24, /* above any real one, so the host's limit does not matter */
	EVENTS = 1 << 20,
	CPUS = 4096,
	QUEUE = 256,
	LOCAL_CALL_NS = 500,
	MS = 1000000,
	TICK = 4 * MS,
	SECOND = 1000 * MS,
};

static struct fake_event {
	struct fake_event *leader;
	struct fake_cpu *cpu;
	uint64_t format;
	/* The rest is a leader's. */
	uint64_t members, counters;
	bool on, active;
	uint64_t count, enabled, running;
} events[EVENTS];

static struct fake_cpu {
	struct fake_event *queue[QUEUE];
	size_t len;
	uint64_t time;
	bool is_crowded;
} cpus[CPUS + 1];

static struct {
	uint64_t counters, call, burst, rival, guest, own_time;
} setting;

static struct {
	uint64_t ioctls, reads, opened, open, most_open, awake, asleep;
} tally;

static uint64_t now, woke_at;

static uint64_t number(const char *name, uint64_t otherwise)
{
	const char *text = getenv(name);

	return text ? strtoull(text, NULL, 10) : otherwise;
}

static uint64_t in_ns(struct timespec time)
{
	return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

static uint64_t real_time(clockid_t clock)
{
	struct timespec time;

	REAL(clock_gettime)(clock, &time);
	return in_ns(time);
}

/* Our CPU time since the last call. That clock is slow, so it is read only after a long while. */
static uint64_t time_used(void)
{
	static uint64_t last, away;

	if (!setting.own_time)
		return 0;

	const uint64_t time = real_time(CLOCK_MONOTONIC), before = last, away_before = away;

	last = time;
	if (time - before < MS / 10)
		return time - before;
	away = MAX(away, time - real_time(CLOCK_THREAD_CPUTIME_ID));
	return time - before - MIN(away - away_before, time - before);
}

/* These two keep the simulation's own time out of pmutool's. */
static void enter(void)
{
	now += time_used();
}

static void leave(void)
{
	time_used();
}

__attribute__((constructor)) static void begin(void)
{
	/* A day ahead, so that no real timer that is set by this clock expires. */
	now = real_time(CLOCK_MONOTONIC) + UINT64_C(86400) * SECOND;
	setting.counters = number("FAKE_COUNTERS", 6);
	setting.call = number("FAKE_CALL_NS", 5000);
	setting.burst = number("FAKE_BURST_MS", 0) * MS;
	setting.rival = now + number("FAKE_RIVAL_MS", UINT32_MAX) * MS;
	setting.guest = number("FAKE_GUEST", 0);
	setting.own_time = number("FAKE_OWN_TIME", 0);
	leave();
}

__attribute__((destructor)) static void end(void)
{
	const char *name = getenv("FAKE_LOG");
	FILE *log = name ? fopen(name, "we") : NULL;

	if (!log)
		return;
	fprintf(log, "%" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", tally.ioctls,
		tally.reads, tally.most_open, tally.awake, tally.asleep);
	fclose(log);
}

static void fill_counters(struct fake_cpu *cpu)
{
	uint64_t room = setting.counters - (cpu->time >= setting.rival);

	cpu->is_crowded = false;
	for (size_t i = 0; i < cpu->len; i++) {
		struct fake_event *group = cpu->queue[i];

		cpu->is_crowded |= group->on && group->counters > room;
		group->active = group->on && (!cpu->is_crowded || !group->counters);
		room -= group->active ? group->counters : 0;
	}
}

static struct fake_event *dequeue(struct fake_cpu *cpu, size_t position)
{
	struct fake_event *group = cpu->queue[position];

	for (cpu->len--; position < cpu->len; position++)
		cpu->queue[position] = cpu->queue[position + 1];
	return group;
}

static void rotate(struct fake_cpu *cpu)
{
	size_t first = 0;

	while (!cpu->queue[first]->on || !cpu->queue[first]->counters)
		first++;

	struct fake_event *group = dequeue(cpu, first);

	cpu->queue[cpu->len++] = group;
}

static uint64_t events_until(uint64_t time)
{
	return setting.burst ? time / setting.burst * TICK + MIN(time % setting.burst, TICK) : time;
}

/* Lets the CPU's time pass, up to now. */
static void catch_up(struct fake_cpu *cpu)
{
	for (cpu->time = cpu->len ? cpu->time : now; fill_counters(cpu), cpu->time < now;) {
		const uint64_t tick = (cpu->time / TICK + 1) * TICK;
		const uint64_t until = MIN(MIN(now, cpu->is_crowded ? tick : now),
					   cpu->time < setting.rival ? setting.rival : now);

		for (size_t i = 0; i < cpu->len; i++) {
			struct fake_event *group = cpu->queue[i];
			const uint64_t percent = group->counters ? 100 - setting.guest : 100;
			const uint64_t time = (until - cpu->time) * percent / 100;

			group->enabled += group->on ? time : 0;
			if (!group->active)
				continue;
			group->running += time;
			group->count +=
				(events_until(until) - events_until(cpu->time)) * percent / 100;
		}
		cpu->time = until;
		if (cpu->is_crowded && until == tick)
			rotate(cpu);
	}
}

static int open_event(const struct perf_event_attr *attr, int cpu_number, int leader_fd)
{
	const bool is_hardware = attr->type != PERF_TYPE_SOFTWARE;
	struct fake_cpu *cpu = &cpus[cpu_number + 1];
	struct fake_event *event = &events[tally.opened];
	struct fake_event *leader = leader_fd < 0 ? event : &events[leader_fd - FIRST_FD];

	if (tally.opened == EVENTS || cpu_number >= CPUS || cpu->len == QUEUE)
		return -EMFILE;
	if (is_hardware && setting.guest && !attr->exclude_guest)
		return -EOPNOTSUPP;
	if (leader->counters + is_hardware > setting.counters)
		return -EINVAL;
	catch_up(cpu);
	*event = (struct fake_event){leader, cpu, attr->read_format, .on = !attr->disabled};
	leader->members++;
	leader->counters += is_hardware;
	if (leader == event)
		cpu->queue[cpu->len++] = event;
	tally.open++;
	tally.most_open = MAX(tally.most_open, tally.open);
	return FIRST_FD + (int)tally.opened++;
}

long syscall(long call, ...)
{
	long words[6];
	va_list args;

	va_start(args, call);
	for (int i = 0; i < 6; i++)
		words[i] = va_arg(args, long);
	va_end(args);
	if (call != SYS_perf_event_open)
		return REAL(syscall)(call, words[0], words[1], words[2], words[3], words[4],
				     words[5]);

	const int fd = open_event((void *)words[0], (int)words[2], (int)words[3]);

	errno = fd < 0 ? -fd : errno;
	return MAX(fd, -1);
}

int ioctl(int fd, unsigned long request, ...)
{
	va_list args;

	va_start(args, request);
	void *argument = va_arg(args, void *);
	va_end(args);
	if (fd < FIRST_FD)
		return REAL(ioctl)(fd, request, argument);

	struct fake_event *group = &events[fd - FIRST_FD];
	const bool on = request == PERF_EVENT_IOC_ENABLE;

	enter();
	tally.ioctls++;
	now += group->on == on ? LOCAL_CALL_NS : setting.call;
	catch_up(group->cpu);
	group->on = on;
	leave();
	return 0;
}

ssize_t read(int fd, void *buffer, size_t size)
{
	if (fd < FIRST_FD)
		return REAL(read)(fd, buffer, size);

	const struct fake_event *event = &events[fd - FIRST_FD], *group = event->leader;
	const bool is_group = event->format & PERF_FORMAT_GROUP;
	uint64_t words[3 + QUEUE];
	size_t count = 0;

	enter();
	tally.reads++;
	catch_up(event->cpu);
	now += group->active ? setting.call : LOCAL_CALL_NS;
	catch_up(event->cpu);
	words[count++] = is_group ? group->members : group->count;
	if (event->format & PERF_FORMAT_TOTAL_TIME_ENABLED)
		words[count++] = group->enabled;
	if (event->format & PERF_FORMAT_TOTAL_TIME_RUNNING)
		words[count++] = group->running;
	for (uint64_t i = 0; is_group && i < group->members; i++)
		words[count++] = group->count;
	size = MIN(size, count * sizeof(*words));
	memcpy(buffer, words, size);
	leave();
	return (ssize_t)size;
}

int close(int fd)
{
	if (fd < FIRST_FD)
		return REAL(close)(fd);

	const struct fake_event *event = &events[fd - FIRST_FD];

	for (size_t i = 0; i < event->cpu->len; i++)
		if (event->cpu->queue[i] == event)
			dequeue(event->cpu, i);
	tally.open--;
	return 0;
}

int getrlimit(__rlimit_resource_t resource, struct rlimit *limit)
{
	if (resource != RLIMIT_NOFILE)
		return REAL(getrlimit)(resource, limit);
	*limit = (struct rlimit){EVENTS, EVENTS};
	return 0;
}

int clock_gettime(clockid_t clock, struct timespec *time)
{
	if (clock != CLOCK_MONOTONIC || !now)
		return REAL(clock_gettime)(clock, time);
	enter();
	*time = (struct timespec){(time_t)(now / SECOND), (long)(now % SECOND)};
	leave();
	return 0;
}

int nanosleep(const struct timespec *length, struct timespec *left)
{
	(void)left;
	now += in_ns(*length);
	return 0;
}

int ppoll(struct pollfd *fds, nfds_t count, const struct timespec *timeout, const sigset_t *mask)
{
	const int ready = REAL(ppoll)(fds, count, timeout ? &(struct timespec){0} : NULL, mask);

	if (ready || !timeout || !in_ns(*timeout))
		return ready;
	enter();
	tally.awake += woke_at ? now - woke_at : 0;
	tally.asleep += in_ns(*timeout);
	woke_at = now += in_ns(*timeout);
	leave();
	return 0;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
