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

static void unmap_event(struct perf_event_mmap_page **page)
{
	void *mapped = __atomic_exchange_n(page, NULL, __ATOMIC_RELAXED);

	if (mapped)
		munmap(mapped, (size_t)getpagesize());
}

/* Gives 0 or an errno: EPERM if the limit on locked memory has been reached. */
static int map_event(int fd, struct perf_event_mmap_page **page)
{
	const size_t size = (size_t)getpagesize();
	void *mapped = fd < 0 ? MAP_FAILED : mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);

	if (mapped == MAP_FAILED)
		return errno;
	/* One that close_counters() has kept is replaced where it lies. */
	if (*page && mremap(mapped, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, *page) != MAP_FAILED)
		return 0;
	__atomic_store_n(page, mapped, __ATOMIC_RELAXED);
	return 0;
}

/* A thread is sampled well enough without a watchdog, so any thread's gives way to a counter. */
static int map_counter(int fd, struct perf_event_mmap_page **page)
{
	int errnum = map_event(fd, page);

	for (size_t i = AGENT_SLOTS; errnum == EPERM && fd >= 0 && i--;) {
		if (__atomic_load_n(&watchdogs[i], __ATOMIC_RELAXED)) {
			unmap_event(&watchdogs[i]);
			errnum = map_event(fd, page);
		}
	}
	return errnum;
}

/* The watchdog may interrupt a region's look at the leader's page, so that turns blank instead. */
static void close_counters(void)
{
	ebb_region_lose();
	for (int i = AGENT_COUNTERS; --i;)
		unmap_event(&ebb.counters[i]);
	if (agent.config.counting && ebb.counters[0] && (self.armed || agent_is_closed()))
		(void)!mmap(ebb.counters[0], (size_t)getpagesize(), PROT_READ,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
	else
		unmap_event(&ebb.counters[0]);
}

/* Gives 0 or an errno: EBUSY if someone else holds the PMU. */
static int open_counters(void)
{
	const int leader = open_event(ebb_event_attr(&agent.config, 0), -1);
	int errnum = map_counter(leader, &ebb.counters[0]);
	uint64_t junk;

	for (unsigned int i = 1; !errnum && i < agent.config.counters && i < AGENT_COUNTERS; i++) {
		const int member = open_event(ebb_event_attr(&agent.config, i), leader);

		errnum = map_counter(member, &ebb.counters[i]);
		if (member >= 0)
			syscall(SYS_close, member);
	}
	if (!errnum && syscall(SYS_ioctl, leader, PERF_EVENT_IOC_ENABLE, 0))
		errnum = errno;
	/* A pinned event that could not be scheduled reads as empty. */
	if (!errnum && syscall(SYS_read, leader, &junk, sizeof(junk)) != sizeof(junk))
		errnum = EBUSY;
	if (leader >= 0)
		syscall(SYS_close, leader);
	if (errnum)
		close_counters();
	return errnum;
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
static void restart(void)
{
	const uint64_t least = AGENT_EBB_SHORTEST / 2;

	spr_write(SPR_BESCR, 0);
	spr_write(SPR_MMCR0, MMCR0_FC);
	/* A random start gives a thread that is shorter than the period its fair chance. */
	ebb.loaded = least + thread_random(ebb.period - least);
	if (agent.config.counting)
		ebb_region_carry(false);
	else
		ebb_load_counters(ebb.loaded);
	spr_write(SPR_MMCR0, MMCR0_PMAE);
	spr_write(SPR_BESCR, BESCR_GE | BESCR_PME);
	ebb.seen_off = false;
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
		restart();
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

/* The agent itself turns branches off for moments, so they are restarted only if two ticks see
 * that. */
void ebb_watchdog(bool in_entry)
{
	const bool was_off = ebb.seen_off;

	ebb.ticks++;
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
		if (open_counters() == 0)
			restart();
	} else if (!in_entry && is_stalled()) {
		agent_note(NOTE_REVIVED, 0, NULL);
		thread_account(ACCOUNT_STALLED);
		restart();
	} else if (!in_entry && agent.config.counting) {
		restart(); /* which empties the PMCs long before they overflow */
	} else {
		thread_account(ACCOUNT_SAMPLED);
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

	if (agent.config.flat)
		return flat[agent.config.flat == FLAT_STAMPED][(ebb.pmc - 1) % 4];
	return agent.config.lean && ebb.pmc - 1 < 4 ? lean[ebb.pmc - 1] : ebb_entry_full;
}

static void set_up_thread(void)
{
	const uintptr_t frame_size = 3 * sizeof(uint64_t); /* as far as the saved LR */

	/* After a fork, these still name the parent's pages, which the child does not have. */
	if (watchdogs_pid && watchdogs_pid != agent.pid)
		memset(watchdogs, 0, sizeof(watchdogs));
	watchdogs_pid = agent.pid;
	ebb = (struct ebb_thread){
		.head = &self.channel.slot->head,
		.ring = self.channel.ring,
		.frame = (struct ebb_frame *)thread_signal_stack() - 1,
		.signal_stack = &self.signal_stack,
		.pmc = ebb_pmc(0),
		.period = agent.config.period,
		.other_count = agent.config.counters - 1U,
		.walks = agent.config.stacks,
		.stack_low = self.stack_low,
		.last_frame = self.stack_high ? self.stack_high - frame_size : 0,
		.take_sample = ebb_take_sample,
		.region = (uint64_t)self.region << AGENT_FLAT_REGION,
		.counting = agent.config.counting,
		.watchdog = &watchdogs[self.channel.slot - agent.header->slots],
	};
	/* The count of a PMC that is not in use goes where the weight is written next. */
	memset(ebb.places, SAMPLE_WEIGHT, sizeof(ebb.places));
	for (unsigned int i = 1; i < agent.config.counters; i++)
		ebb.places[ebb_pmc(i) % 8] = (uint8_t)(SAMPLE_PARTS + (i - 1) * sizeof(uint64_t));
	ebb_pause();
	ebb_plan_lean();
}

static int ebb_start(void)
{
	spr_write(SPR_BESCR, 0);
	set_up_thread();
	spr_write(SPR_EBBHR, choose_entry());

	const int errnum = open_counters();
	/* The watchdog tries again for a PMU that is only busy. */
	const bool watched = (!errnum || errnum == EBUSY) && open_watchdog();

	if (errnum && !watched) {
		ebb_stop();
		return errnum;
	}
	if (!errnum)
		restart();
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
