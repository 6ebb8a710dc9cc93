/* Setting a thread up for Event-Based Branches, and keeping them coming. */
#include "arch/powerpc/agent/ebb.h"

#include "arch/powerpc/ebb_event.h"

#include <fcntl.h>
#include <string.h>

PER_THREAD struct ebb_thread ebb;
struct ebb_shared ebb_shared;

/* The page of each thread's watchdog, by the thread's slot, and the process that mapped them. */
static struct perf_event_mmap_page *watchdogs[AGENT_SLOTS];
static pid_t watchdogs_pid;

static int open_event(struct perf_event_attr attr, int leader)
{
	return (int)syscall(SYS_perf_event_open, &attr, 0, -1, leader, PERF_FLAG_FD_CLOEXEC);
}

/* The watchdog comes here. A program may have its own mmap() and munmap(), which take locks. */
static void *map_page(void *at, long flags, long fd)
{
	return (void *)syscall(SYS_mmap, at, (long)getpagesize(), (long)PROT_READ, flags, fd, 0L);
}

static void unmap_event(struct perf_event_mmap_page **page)
{
	void *mapped = __atomic_exchange_n(page, NULL, __ATOMIC_RELAXED);

	if (mapped)
		syscall(SYS_munmap, mapped, (long)getpagesize());
}

/* Gives 0 or an errno: EPERM if the limit on locked memory has been reached. */
static int map_event(int fd, struct perf_event_mmap_page **page)
{
	const size_t size = (size_t)getpagesize();
	void *mapped = map_page(NULL, MAP_SHARED, fd);

	if (mapped == MAP_FAILED)
		return errno;
	/* A leader's page may be in use, and so is replaced where it lies. */
	if (!*page) {
		__atomic_store_n(page, mapped, __ATOMIC_RELAXED);
	} else if (syscall(SYS_mremap, mapped, size, size, (long)(MREMAP_MAYMOVE | MREMAP_FIXED),
			   *page) == -1) {
		syscall(SYS_munmap, mapped, size);
		return ENOMEM;
	}
	return 0;
}

/* A thread is sampled well enough without a watchdog, so any thread's gives way to a counter. */
static int map_counter(int fd, struct perf_event_mmap_page **page)
{
	int errnum = map_event(fd, page);

	for (size_t i = AGENT_SLOTS; errnum == EPERM && i--;) {
		if (__atomic_load_n(&watchdogs[i], __ATOMIC_RELAXED)) {
			unmap_event(&watchdogs[i]);
			errnum = map_event(fd, page);
		}
	}
	return errnum;
}

/* The watchdog may interrupt a look at the leader's page, so that turns blank instead. */
static void close_counters(void)
{
	ebb_region_lose();
	for (int i = AGENT_COUNTERS; --i;)
		unmap_event(&ebb.pages[i]);
	if (ebb.pages[0] && (self.armed || (agent.config.counting && agent_is_closed())))
		map_page(ebb.pages[0], MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1);
	else
		unmap_event(&ebb.pages[0]);
}

static int replace_counters(const int *fds, unsigned int count)
{
	uint64_t junk;
	int errnum = 0;

	for (int i = AGENT_COUNTERS; --i;)
		unmap_event(&ebb.pages[i]);
	for (unsigned int i = 0; !errnum && i < count; i++)
		errnum = map_counter(fds[i], &ebb.pages[i]);
	if (!errnum && syscall(SYS_ioctl, fds[0], PERF_EVENT_IOC_ENABLE, 0))
		errnum = errno;
	/* A pinned event that could not be scheduled reads as empty. */
	if (!errnum && syscall(SYS_read, fds[0], &junk, sizeof(junk)) != sizeof(junk))
		errnum = EBUSY;
	if (errnum)
		close_counters();
	return errnum;
}

int ebb_open_counters(const struct agent_group *group)
{
	int fds[AGENT_COUNTERS] = {-1};
	unsigned int count = 0;

	if (!ebb_hold_forks())
		return EAGAIN;
	while (count < group->len &&
	       (fds[count] = open_event(ebb_event_attr(group, count), fds[0])) >= 0)
		count++;

	const int errnum = count < group->len ? errno : replace_counters(fds, count);

	while (count--)
		syscall(SYS_close, fds[count]);
	ebb_release_forks();
	return errnum;
}

static int open_present_group(void)
{
	return ebb_open_counters(&agent.config.groups[ebb.group.first / AGENT_COUNTERS]);
}

/*
 * A POSIX timer could fire inside a system call, and make it fail with EINTR. This clock ignores
 * every tick that does not interrupt user code.
 */
static bool open_watchdog(void)
{
	const int fd =
		open_event((struct perf_event_attr){.type = PERF_TYPE_SOFTWARE,
						    .size = PERF_ATTR_SIZE_VER0,
						    .config = PERF_COUNT_SW_CPU_CLOCK,
						    .sample_period = AGENT_WATCHDOG_MS * 1000000,
						    .exclude_kernel = 1,
						    .exclude_hv = 1},
			   -1);
	const bool opened =
		fd >= 0 &&
		!fcntl(fd, F_SETOWN_EX, &(struct f_owner_ex){F_OWNER_TID, (pid_t)self.tid}) &&
		!fcntl(fd, F_SETSIG, WATCHDOG_SIGNAL) && !fcntl(fd, F_SETFL, O_ASYNC) &&
		!map_event(fd, ebb.watchdog);

	if (fd >= 0)
		syscall(SYS_close, fd);
	return opened;
}

/* The kernel keeps MMCR0 across exec, so it may hold a freeze or an alert of the last program's. */
void ebb_freeze_counters(void)
{
	spr_write(SPR_BESCR, 0);
	spr_write(SPR_MMCR0, MMCR0_FC);
}

void ebb_thaw_counters(void)
{
	if (agent.config.counting)
		ebb_region_carry(false);
	else
		ebb_load_counters();
	spr_write(SPR_MMCR0, MMCR0_PMAE);
	spr_write(SPR_BESCR, BESCR_GE | BESCR_PME);
	ebb.seen_off = false;
}

/* `resumes`: the PMCs still hold this group's counts. The lead starts anew in any case. */
static void restart(bool resumes)
{
	ebb_freeze_counters();
	if (resumes)
		ebb_save_counters();
	ebb.group.at[0].left = 0;
	ebb_thaw_counters();
}

static bool is_stalled(void)
{
	return (spr_read(SPR_BESCR) & (BESCR_GE | BESCR_PME)) != (BESCR_GE | BESCR_PME) ||
	       (spr_read(SPR_MMCR0) & (MMCR0_FC | MMCR0_PMAE | MMCR0_PMAO)) != MMCR0_PMAE;
}

bool ebb_turn_off(void)
{
	const bool was_on =
		agent.trigger == &ebb_trigger && self.armed && spr_read(SPR_BESCR) & BESCR_GE;

	if (was_on)
		spr_write(SPR_BESCR, 0);
	return was_on;
}

void ebb_resume(void)
{
	if (self.armed && agent_is_home() && !ebb_is_evicted() && is_stalled())
		restart(true);
}

/* Reading MMCR0 raises SIGILL if the event has just been evicted, so that must not be blocked. */
static void ebb_settle(void)
{
	if (ebb_is_evicted())
		thread_account(ACCOUNT_EVICTED);
	else if (!(signal_mask(SIG_BLOCK, 0) & SIGNAL_BIT(SIGILL)) && !ebb.in_call && is_stalled())
		thread_account(ACCOUNT_STALLED);
	else
		thread_account(ACCOUNT_SAMPLED);
}

/* The agent itself turns branches off for moments, so only a second tick restarts them. */
void ebb_watchdog(bool in_entry)
{
	const bool was_off = ebb.seen_off;

	ebb.group.ticks++;
	/* Another thread may have loaded it. The lean entry knows no Python. */
	if (agent.has_python && !in_entry)
		ebb.limit = NULL;
	ebb.seen_off = !in_entry && !(spr_read(SPR_BESCR) & BESCR_GE);
	if (ebb.seen_off && !was_off)
		return;
	if (!in_entry && agent_is_closed()) {
		thread_disarm();
	} else if (!in_entry && ebb_is_evicted()) {
		agent_note(NOTE_EVICTED, 0, NULL);
		thread_account(ACCOUNT_EVICTED);
		spr_write(SPR_BESCR, 0);
		close_counters();
		if (open_present_group() == 0)
			restart(false);
	} else if (!in_entry && is_stalled()) {
		agent_note(NOTE_REVIVED, 0, NULL);
		thread_account(ACCOUNT_STALLED);
		restart(true);
	} else if (!in_entry && agent.config.counting) {
		restart(true); /* which empties the PMCs long before they overflow */
	} else {
		thread_account(ACCOUNT_SAMPLED);
		if (!in_entry)
			ebb_take_turns();
	}
}

static void ebb_pause(void)
{
	ebb.step = self.paused ? 0 : agent.config.flat * sizeof(uint64_t);
	ebb.limit = NULL;
}

/* BESCR is always ours to write. The PMU's registers may not be by now, and are left alone. */
static void ebb_stop(void)
{
	self.armed = false;
	spr_write(SPR_BESCR, 0);
	spr_write(SPR_EBBHR, 0);
	unmap_event(ebb.watchdog);
	close_counters();
}

static const char *choose_entry(void)
{
	const char *const flat[][4] = {
		{ebb_entry_flat1, ebb_entry_flat2, ebb_entry_flat3, ebb_entry_flat4},
		{ebb_entry_stamped1, ebb_entry_stamped2, ebb_entry_stamped3, ebb_entry_stamped4}};
	const char *const lean[] = {ebb_entry_lean1, ebb_entry_lean2, ebb_entry_lean3,
				    ebb_entry_lean4};
	const uint32_t pmc = ebb.group.at[0].pmc;

	if (agent.config.flat)
		return flat[agent.config.flat == FLAT_STAMPED][(pmc - 1) % 4];
	return agent.config.lean && pmc - 1 < 4 ? lean[pmc - 1] : ebb_entry_full;
}

static void carry_regions(const struct ebb_frame *frame __attribute__((unused)))
{
	KEEP_ERRNO;

	ebb_region_carry(true);
}

static void set_up_thread(void)
{
	const uintptr_t frame_size = 3 * sizeof(uint64_t); /* as far as the saved LR */

	/* After a fork, these still name the parent's pages, which the child does not have. */
	if (watchdogs_pid && watchdogs_pid != agent.pid) {
		memset(watchdogs, 0, sizeof(watchdogs));
		ebb_forget_forks();
	}
	watchdogs_pid = agent.pid;
	ebb = (struct ebb_thread){
		.head = &self.channel.slot->head,
		.ring = self.channel.ring,
		.signal_stack = &self.signal_stack,
		.saves_all = agent.config.counting || *agent.config.handler,
		.period = agent.config.period,
		.other_count = agent.config.groups[0].at[0].reads,
		.walks = agent.config.stacks,
		.stack_low = self.stack_low,
		.last_frame = self.stack_high ? self.stack_high - frame_size : 0,
		.on_branch = agent.config.counting ? carry_regions : ebb_take_samples,
		.region = (uint64_t)self.region << AGENT_FLAT_REGION,
		.counting = agent.config.counting,
		.watchdog = &watchdogs[self.channel.slot - agent.header->slots],
	};
	ebb.spare = ebb_begin_turns(thread_signal_stack()) - EBB_LONGEST_RECORD;
	ebb.frame = (struct ebb_frame *)((uintptr_t)ebb.spare & -(uintptr_t)16) - 1;
	/* The count of a PMC that is not in use goes where the weight is written next. */
	memset(ebb.places, SAMPLE_WEIGHT, sizeof(ebb.places));
	for (unsigned int i = 1; i < ebb.group.len; i++)
		ebb.places[ebb.group.at[i].pmc] =
			(uint8_t)(SAMPLE_PARTS + (i - 1) * sizeof(uint64_t));
	ebb_pause();
	ebb_plan_records();
}

static int ebb_start(void)
{
	spr_write(SPR_BESCR, 0);
	set_up_thread();
	spr_write(SPR_EBBHR, choose_entry());

	int errnum = open_present_group();

	for (unsigned int naps = 0; errnum == EAGAIN && ebb_nap(&naps);)
		errnum = open_present_group();
	errnum = errnum == EAGAIN ? EBUSY : errnum;

	/* The watchdog tries again for a PMU that is only busy. */
	const bool watched = (!errnum || errnum == EBUSY) && open_watchdog();

	if (errnum && !watched) {
		ebb_stop();
		return errnum;
	}
	if (!errnum)
		restart(false);
	self.armed = true;
	return errnum;
}

/* A fixed period would keep step with a loop. These are spread evenly, and their mean is exact. */
static void fill_reloads(void)
{
	const uint64_t period = agent.config.period;
	const size_t half = 1 << (EBB_RELOADS_SHIFT - 1);

	self.random = (uint64_t)agent.pid;
	for (size_t i = 0; i < half; i++) {
		const uint64_t change = thread_random(period / 2 * 2 + 1) - period / 2;

		ebb_shared.reloads[i] = (uint32_t)(PMC_OVERFLOW - period - change);
		ebb_shared.reloads[half + i] = (uint32_t)(PMC_OVERFLOW - period + change);
	}
}

static void ebb_install(void)
{
	uintptr_t thread_pointer;

	__asm__("mr %0,13" : "=r"(thread_pointer));
	ebb_shared.thread_offset = (int64_t)((uintptr_t)&ebb - thread_pointer);
	if (agent.config.flat || agent.config.lean)
		fill_reloads();
	ebb_forks_install();
	ebb_signals_install();
}

const struct trigger ebb_trigger = {
	.install = ebb_install,
	.start = ebb_start,
	.stop = ebb_stop,
	.sigaction = ebb_sigaction,
	.pause = ebb_pause,
	.settle = ebb_settle,
	.adopt = ebb_adopt,
	.reveal = ebb_reveal,
	.conceal = ebb_conceal,
};
