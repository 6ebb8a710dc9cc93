/*
 * Samples on each thread's CPU-time timer.
 *
 * The signal is the one that glibc keeps for cancelling threads. glibc lets no program block, catch
 * or wait for it, and its own handler ignores any that a timer sent. So the program keeps every
 * signal that it can name, and threads that block them all are still sampled.
 */
#include "agent/agent.h"

#include "arch/unwind.h"

#include <sys/syscall.h>
#include <time.h>

#define SIGNAL __SIGRTMIN
#define NANO 1000000000

#if defined(__x86_64__)
#define SLOT_OF_PC 8
#else
#define SLOT_OF_PC 32
#endif

/* The kernel's layout, which is the same on all our machines. */
struct kernel_action {
	void (*handler)(int, siginfo_t *, void *);
	unsigned long flags;
	void *restorer;
	uint64_t mask;
};

static struct kernel_action own_action, libc_action;
static uint64_t tick; /* the kernel looks at CPU timers no more often than this */
static PER_THREAD int timer;

static void kernel_sigaction(int number, const struct kernel_action *action,
			     struct kernel_action *old)
{
	syscall(SYS_rt_sigaction, number, action, old, sizeof(uint64_t));
}

static uint64_t period(void)
{
	return agent.config.period > tick ? agent.config.period : tick;
}

static struct timespec timespec_of(uint64_t ns)
{
	return (struct timespec){(time_t)(ns / NANO), (long)(ns % NANO)};
}

static long expire_in(uint64_t ns)
{
	return syscall(SYS_timer_settime, timer, 0,
		       &(struct itimerspec){timespec_of(period()), timespec_of(ns)}, NULL);
}

#ifdef __powerpc64__
/*
 * x86 and arm64 fire CPU timers on the way back to user space. POWER fires them in the tick, which
 * may find a system call about to sleep. Unless a real signal is waiting too, run the call again.
 */
static void undo_interruption(ucontext_t *context)
{
	struct pt_regs *regs = (struct pt_regs *)context->uc_mcontext.gp_regs;
	const bool failed =
		(regs->trap == 0xc00 && regs->ccr & 0x10000000 && regs->gpr[3] == EINTR) ||
		(regs->trap == 0x3000 && regs->gpr[3] == (unsigned long)-EINTR);
	uint64_t pending = 0;

	if (!failed || regs->gpr[0] == SYS_close)
		return;
	syscall(SYS_rt_sigpending, &pending, sizeof(pending));
	if (pending & ~SIGNAL_BITS(&context->uc_sigmask) & ~SIGNAL_BIT(SIGNAL))
		return;
	regs->gpr[3] = regs->orig_gpr3;
	regs->nip -= 4;
}
#endif

static void take_sample(const ucontext_t *context, uint64_t weight)
{
	uint64_t regs[UNWIND_REGS];

	unwind_capture(context, regs);

	const uint64_t sp = regs[UNWIND_SP];
	struct agent_sample sample = {.address = regs[SLOT_OF_PC], .weight = weight};

	if (agent.config.stacks) {
		/* Nothing says where any other stack ends, such as a coroutine's. */
		const uint64_t left =
			sp >= self.stack_low && sp < self.stack_high ? self.stack_high - sp : 0;
		const uint64_t most = (uint16_t)agent.config.stack_bytes;

		sample.regs = UNWIND_REGS;
		sample.stack = (uint16_t)((left < most ? left : most) / sizeof(uint64_t));
	}
	channel_sample(&sample, &(struct sample_parts){.regs = regs, .stack = (void *)sp}, sp);
}

static void on_signal(int number, siginfo_t *info, void *context)
{
	if (info->si_code != SI_TIMER) {
		if ((uintptr_t)libc_action.handler > (uintptr_t)SIG_IGN) {
			signal_mask(SIG_SETMASK, SIGNAL_BITS(&((ucontext_t *)context)->uc_sigmask));
			libc_action.handler(number, info, context);
		}
		return;
	}

	KEEP_ERRNO;

#ifdef __powerpc64__
	undo_interruption(context);
#endif
	if (!self.armed)
		return;
	if (agent_is_closed()) {
		thread_disarm();
		return;
	}
	if (!self.paused)
		take_sample(context, period() * (1 + (uint64_t)info->si_overrun));
	/* The timer fires at the tick after it expires, which adds half a tick on average. */
	if (period() >= 2 * tick)
		expire_in(period() / 2 - tick / 2 + 1 + thread_random(period()));
}

/* glibc installs its own handler at the first pthread_cancel(). */
static void claim_signal(void)
{
	struct kernel_action found = {0};

	kernel_sigaction(SIGNAL, NULL, &found);
	if (found.handler == on_signal)
		return;
	libc_action = found;
	kernel_sigaction(SIGNAL, &own_action, NULL);
}

EXPORTED int pthread_cancel(pthread_t thread)
{
	const int result = agent_next()->pthread_cancel(thread);

	if (agent.trigger == &timer_trigger)
		claim_signal();
	return result;
}

/* An alternate stack may have room for only one signal, so ours waits while a handler is on it. */
static int timer_sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
	struct sigaction wider;

	if (action && action->sa_flags & SA_ONSTACK) {
		wider = *action;
		SIGNAL_BITS(&wider.sa_mask) |= SIGNAL_BIT(SIGNAL);
		action = &wider;
	}

	const int result = agent.next.sigaction(number, action, old);

	if (result == 0 && old && old->sa_flags & SA_ONSTACK)
		SIGNAL_BITS(&old->sa_mask) &= ~SIGNAL_BIT(SIGNAL);
	return result;
}

/* libc will not set this signal's action, so we set another's and copy its way of returning. */
static void timer_install(void)
{
	struct kernel_action lent = {0};
	struct timespec coarse = {0};

	kernel_sigaction(SIGSTKFLT, NULL, &lent);
	agent.next.sigaction(SIGSTKFLT,
			     &(struct sigaction){.sa_sigaction = on_signal,
						 .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK},
			     NULL);
	kernel_sigaction(SIGSTKFLT, &lent, &own_action);
	/* ThreadSanitizer's sigaction() installs a handler of its own in place of ours. */
	own_action.handler = on_signal;
	own_action.mask = UINT64_MAX;
	claim_signal();
	for (int number = 1; number < NSIG; number++) {
		struct sigaction early;

		if (agent.next.sigaction(number, NULL, &early) == 0 && early.sa_flags & SA_ONSTACK)
			timer_sigaction(number, &early, NULL);
	}
	clock_getres(CLOCK_MONOTONIC_COARSE, &coarse);
	tick = (uint64_t)coarse.tv_nsec;
}

static void timer_stop(void)
{
	self.armed = false;
	syscall(SYS_timer_delete, timer);
	/* A signal left pending would kill the next program. */
	signal_mask(SIG_UNBLOCK, SIGNAL_BIT(SIGNAL));
	claim_signal();
}

static int timer_start(void)
{
	struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGNAL};

	event._sigev_un._tid = (pid_t)self.tid;
	if (syscall(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &timer))
		return errno;
	self.armed = true;
	signal_mask(SIG_UNBLOCK, SIGNAL_BIT(SIGNAL));
	/* A random start gives a thread that is shorter than the period its fair chance. */
	if (expire_in(1 + thread_random(period() - tick)) == 0)
		return 0;

	const int errnum = errno;

	timer_stop();
	return errnum;
}

const struct trigger timer_trigger = {
	.install = timer_install,
	.start = timer_start,
	.stop = timer_stop,
	.sigaction = timer_sigaction,
};
