/* Setting a thread up for Event-Based Branches, and keeping them coming. */
#include "arch/powerpc/ebb.h"

#include "arch/powerpc/ebb_event.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

PER_THREAD struct ebb_thread ebb;
struct ebb_shared ebb_shared;

static int open_event(struct perf_event_attr attr, int leader)
{
	return (int)syscall(SYS_perf_event_open, &attr, 0, -1, leader, PERF_FLAG_FD_CLOEXEC);
}

/* Gives 0 or an errno. */
static int map_event(int fd, struct perf_event_mmap_page **page)
{
	void *mapped = fd < 0 ? MAP_FAILED
			      : mmap(NULL, (size_t)getpagesize(), PROT_READ, MAP_SHARED, fd, 0);

	*page = mapped == MAP_FAILED ? NULL : mapped;
	return *page ? 0 : errno;
}

static void unmap_event(struct perf_event_mmap_page **page)
{
	if (*page)
		munmap(*page, (size_t)getpagesize());
	*page = NULL;
}

static void close_counters(void)
{
	for (int i = AGENT_COUNTERS; i--;)
		unmap_event(&ebb.counters[i]);
}

/* Gives 0 or an errno: EBUSY if someone else holds the PMU. */
static int open_counters(void)
{
	const int leader = open_event(ebb_event_attr(&agent.config, 0), -1);
	int errnum = map_event(leader, &ebb.counters[0]);
	uint64_t junk;

	for (unsigned int i = 1; !errnum && i < agent.config.counters && i < AGENT_COUNTERS; i++) {
		const int member = open_event(ebb_event_attr(&agent.config, i), leader);

		errnum = map_event(member, &ebb.counters[i]);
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
static int open_watchdog(void)
{
	const int fd =
		open_event((struct perf_event_attr){.type = PERF_TYPE_SOFTWARE,
						    .size = PERF_ATTR_SIZE_VER0,
						    .config = PERF_COUNT_SW_CPU_CLOCK,
						    .sample_period = AGENT_WATCHDOG_MS * 1000000,
						    .exclude_kernel = 1,
						    .exclude_hv = 1},
			   -1);
	int errnum = map_event(fd, &ebb.watchdog);

	if (!errnum &&
	    (fcntl(fd, F_SETOWN_EX, &(struct f_owner_ex){F_OWNER_TID, (pid_t)self.tid}) ||
	     fcntl(fd, F_SETSIG, WATCHDOG_SIGNAL) || fcntl(fd, F_SETFL, O_ASYNC)))
		errnum = errno;
	if (fd >= 0)
		syscall(SYS_close, fd);
	return errnum;
}

/* The kernel keeps MMCR0 across exec, so it may hold a freeze or an alert of the last program's. */
static void restart(void)
{
	const uint64_t least = AGENT_EBB_SHORTEST / 2;

	spr_write(SPR_BESCR, 0);
	spr_write(SPR_MMCR0, MMCR0_FC);
	/* A random start gives a thread that is shorter than the period its fair chance. */
	ebb.loaded = least + thread_random(ebb.period - least);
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

/* The kernel publishes the counter's number while the event is on the PMU. */
static bool is_evicted(void)
{
	return !ebb.counters[0] || !__atomic_load_n(&ebb.counters[0]->index, __ATOMIC_RELAXED);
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
	if (self.armed && agent_is_home() && !is_evicted() && is_stalled())
		restart();
}

/* Branches may be off for just a moment, on purpose or in an entry, so that must be seen twice. */
void ebb_watchdog(void)
{
	const bool was_off = ebb.seen_off;

	ebb.ticks++;
	ebb.seen_off = !(spr_read(SPR_BESCR) & BESCR_GE);
	if (ebb.seen_off && !was_off)
		return;
	if (agent_is_closed()) {
		thread_disarm();
	} else if (is_evicted()) {
		agent_note(NOTE_EVICTED, 0, NULL);
		spr_write(SPR_BESCR, 0);
		close_counters();
		if (open_counters() == 0)
			restart();
	} else if (is_stalled()) {
		agent_note(NOTE_REVIVED, 0, NULL);
		restart();
	}
}

static void ebb_pause(void)
{
	ebb.step = self.paused ? 0 : sizeof(uint64_t);
}

/* BESCR is always ours to write. The PMU's registers may not be by now, and are left alone. */
static void ebb_stop(void)
{
	self.armed = false;
	spr_write(SPR_BESCR, 0);
	spr_write(SPR_EBBHR, 0);
	unmap_event(&ebb.watchdog);
	close_counters();
}

static const char *choose_entry(void)
{
	const char *const flat[] = {ebb_entry_flat1, ebb_entry_flat2, ebb_entry_flat3,
				    ebb_entry_flat4};

	return agent.config.flat ? flat[(ebb.pmc - 1) % 4] : ebb_entry_full;
}

static int ebb_start(void)
{
	/* After a fork, this still names the parent's pages, which the child does not have. */
	ebb = (struct ebb_thread){
		.head = &self.channel.slot->head,
		.ring = self.channel.ring,
		.frame = (struct ebb_frame *)thread_handler_stack_top() - 1,
		.signal_stack = &self.signal_stack,
		.pmc = ebb_pmc(0),
		.period = agent.config.period,
	};
	ebb_pause();
	spr_write(SPR_BESCR, 0);
	spr_write(SPR_EBBHR, choose_entry());

	const int errnum = open_watchdog() ?: open_counters();

	/* The watchdog tries again for a PMU that is only busy. */
	if (errnum && errnum != EBUSY) {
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
	if (agent.config.flat)
		fill_reloads();
	ebb_signals_install();
}

const struct trigger ebb_trigger = {
	.install = ebb_install,
	.start = ebb_start,
	.stop = ebb_stop,
	.sigaction = ebb_sigaction,
	.pause = ebb_pause,
	.reveal = ebb_reveal,
	.conceal = ebb_conceal,
};
