/* A thread's own groups of events: opening them, and reading each in the cheapest way. */
#include "agent/region.h"

#include "arch/user_counter.h"

#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>

enum {
	RETRY_AFTER = 10000000 /* 10 ms, or 20 on POWER's time base */
};

static struct region_counter *counters_of(struct region_thread *thread, uint32_t group)
{
	return &thread->counters[region_config.groups[group].first_event];
}

static void close_group(struct region_thread *thread, uint32_t group, bool mapped)
{
	struct region_counter *counters = counters_of(thread, group);

	for (uint32_t i = region_config.groups[group].count; i--;) {
		if (counters[i].page && mapped) {
			munmap(counters[i].page, (size_t)getpagesize());
			counters[i].page = NULL;
		}
		region_fd_close(&counters[i]);
	}
}

/* A mapped member lives on without its descriptor. One that cannot be mapped is read by read(2). */
static void map_counter(struct region_counter *counter, bool is_leader)
{
	void *page = mmap(NULL, (size_t)getpagesize(), PROT_READ, MAP_SHARED, counter->fd, 0);

	if (page == MAP_FAILED)
		return;
	counter->page = page;
	if (!is_leader)
		region_fd_close(counter);
}

/* These two give 0 or an errno. */
static int open_own(struct region_thread *thread, uint32_t group)
{
	const struct region_group *config = &region_config.groups[group];
	struct region_counter *counters = counters_of(thread, group);

	for (uint32_t i = 0; i < config->count; i++) {
		union region_attr attr = region_config.attrs[config->first_event + i];

		if (config->count == 1)
			attr.attr.read_format &= ~(uint64_t)PERF_FORMAT_GROUP;

		const long fd = syscall(SYS_perf_event_open, &attr, 0, -1, i ? counters[0].fd : -1,
					PERF_FLAG_FD_CLOEXEC);
		const int errnum = region_fd_keep(&counters[i], (int)fd);

		if (errnum)
			return errnum;
		if (config->method == REGION_MAPPED)
			map_counter(&counters[i], i == 0);
	}
	thread->groups[group].opened_ns = (uint64_t)agent_cpu_time();
	return syscall(SYS_ioctl, counters[0].fd, PERF_EVENT_IOC_ENABLE, 0) ? errno : 0;
}

static const struct region_domain *find_domain(uint32_t group, int cpu)
{
	const struct region_shared *shared = &agent.header->regions;

	for (uint32_t i = 0; i < shared->domain_count && i < REGION_DOMAINS; i++) {
		const struct region_domain *domain = &shared->domains[i];

		if (domain->group == group && cpu >= 0 && cpu < REGION_CPUS &&
		    domain->cpus[cpu / 64] >> cpu % 64 & 1)
			return domain;
	}
	return NULL;
}

/* A copy for each thread would take a counter each, so all borrow the launcher's. */
static int open_shared(struct region_thread *thread, uint32_t group)
{
	const int cpu = sched_getcpu();
	const struct region_domain *domain = find_domain(group, cpu);

	if (!domain)
		return ENODEV;

	const long launcher = syscall(SYS_pidfd_open, agent.header->regions.launcher, 0);

	if (launcher < 0)
		return errno;

	const int errnum = region_fd_keep(counters_of(thread, group),
					  (int)syscall(SYS_pidfd_getfd, launcher, domain->fd, 0));

	syscall(SYS_close, launcher);
	thread->groups[group].cpu = cpu;
	thread->groups[group].domain = (uint32_t)(domain - agent.header->regions.domains);
	return errnum;
}

static bool read_by_call(struct region_thread *thread, uint32_t group, uint64_t *words)
{
	struct region_counter *leader = counters_of(thread, group);
	const size_t size = (WORD_VALUES + (size_t)region_config.groups[group].count) * 8;

	/* Not read(), at which a thread can be cancelled. An evicted pinned group gives 0. */
	const bool was_read = region_fd_is_sure(leader) &&
			      region_group_was_read(&region_config.groups[group], words,
						    syscall(SYS_read, leader->fd, words, size));

	words[WORD_GAP] = 0;
	return was_read;
}

/* The launcher's counters did not start at 0, as a recovered group's are taken to. */
static bool join_shared(struct region_thread *thread, uint32_t group, uint64_t *words)
{
	if (!read_by_call(thread, group, words))
		return false;
	for (uint32_t i = 0; i < WORD_VALUES + (uint32_t)region_config.groups[group].count; i++)
		words[i] = -words[i];
	region_carry(thread, group, words);
	return true;
}

static int open_group(struct region_thread *thread, uint32_t group)
{
	const bool shared = region_config.groups[group].method == REGION_SHARED;
	uint64_t *words = thread->trial;
	const uint64_t mask = region_lock();

	close_group(thread, group, true);

	int errnum = (shared ? open_shared : open_own)(thread, group);

	if (!errnum && !read_by_call(thread, group, words))
		errnum = EBUSY;
	if (errnum) {
		close_group(thread, group, true);
	} else {
		region_recover(thread, group);
		if (shared)
			join_shared(thread, group, words);
	}
	region_unlock(mask);
	return errnum;
}

void region_counters_open(struct region_thread *thread)
{
	for (uint32_t i = 0; i < region_config.group_count; i++) {
#ifdef __powerpc64__
		if (region_config.groups[i].method == REGION_EBB) {
			ebb_region_join(thread);
			continue;
		}
#endif

		const int errnum = open_group(thread, i);

		if (errnum)
			agent_note(NOTE_REGION_NO_COUNTERS, errnum, NULL);
	}
}

union region_descriptor region_counters_descriptor(const struct region_thread *thread,
						   uint32_t group)
{
	const struct region_counter *leader =
		&thread->counters[region_config.groups[group].first_event];

	if (!thread->groups[group].live || !leader->id)
		return (union region_descriptor){0};
	return (union region_descriptor){.id = (uint32_t)leader->id,
					 .fd = (uint32_t)leader->fd & 0xffffff,
					 .domain = (uint8_t)thread->groups[group].domain};
}

void region_counters_reopen(struct region_thread *thread, uint32_t group)
{
	const uint64_t now = agent_clock();

	/* EBB's watchdog opens that group again. */
	if (region_config.groups[group].method == REGION_EBB || thread->is_inherited ||
	    now < thread->groups[group].retry_at)
		return;
	thread->groups[group].retry_at = now + RETRY_AFTER;
	open_group(thread, group);
}

void region_counters_close(struct region_thread *thread, bool mapped)
{
	for (uint32_t i = 0; i < region_config.group_count; i++)
		close_group(thread, i, mapped);
}

/* An evicted group's pages keep its last counts, and for how much CPU time it had run. */
static void salvage(struct region_thread *thread, uint32_t group, uint64_t *words)
{
	const struct region_counter *counters = counters_of(thread, group);
	struct region_group_state *state = &thread->groups[group];

	for (uint32_t i = 0; i < region_config.groups[group].count; i++) {
		if (!counters[i].page || counters[i].page->index)
			return;
		words[WORD_VALUES + i] = (uint64_t)counters[i].page->offset;
	}
	region_carry(thread, group, words);

	const int64_t missed = (int64_t)((uint64_t)agent_cpu_time() - state->opened_ns -
					 counters[0].page->time_running);

	state->since -= missed > 0 ? (uint64_t)missed : 0;
}

static bool read_mapped(struct region_thread *thread, uint32_t group, uint64_t *words)
{
	const struct region_counter *counters = counters_of(thread, group);
	const bool own = thread == region_self;
	bool was_read = own;

	for (uint32_t i = 0; was_read && i < region_config.groups[group].count; i++)
		was_read = counters[i].page &&
			   user_counter_read(counters[i].page, &words[WORD_VALUES + i]);
	if (!was_read && (was_read = read_by_call(thread, group, words)) && own)
		thread->root->record->flags |= REGION_FELL_BACK;
	/* It is pinned, so it counts all the time or is lost. */
	words[WORD_GAP] = words[WORD_ENABLED] = words[WORD_RUNNING] = 0;
	if (!was_read && own)
		salvage(thread, group, words);
	return was_read;
}

/* A thread that has moved is taken to have stayed in its old domain until now. */
static bool read_shared(struct region_thread *thread, uint32_t group, uint64_t *words)
{
	int *was = &thread->groups[group].cpu;
	const int cpu = sched_getcpu();

	if (!read_by_call(thread, group, words))
		return false;
	if (thread != region_self || cpu == *was)
		return true;
	if (find_domain(group, cpu) == find_domain(group, *was)) {
		*was = cpu;
		return true;
	}
	if (!thread->holds)
		region_split_group(thread, group, words);
	region_carry(thread, group, words);
	return open_group(thread, group) == 0;
}

bool region_counters_read(struct region_thread *thread, uint32_t group, uint64_t *words)
{
	switch (region_config.groups[group].method) {
#ifdef __powerpc64__
	case REGION_EBB:
		return thread == region_self && ebb_region_read(words);
#endif
	case REGION_MAPPED:
		return read_mapped(thread, group, words);
	case REGION_SHARED:
		return read_shared(thread, group, words);
	default:
		return read_by_call(thread, group, words);
	}
}
