/*
 * Samples on each thread's CPU-time timer.
 *
 * The signal is the one that glibc keeps for cancelling threads. glibc lets no program block, catch
 * or wait for it, and its own handler ignores any that a timer sent. So the program keeps every
 * signal that it can name, and threads that block them all are still sampled.
 */
#include "agent/agent.h"

#include "arch/unwind.h"
#include "python/capture.h"

#include <linux/futex.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <time.h>

#define SIGNAL __SIGRTMIN
#define NANO 1000000000

#if defined(__x86_64__)
#define SLOT_OF_PC 8
#else
#define SLOT_OF_PC 32
#endif

static struct kernel_action own_action, libc_action;
static uint64_t tick; /* the kernel looks at CPU timers no more often than this */
static PER_THREAD int timer;

/* The program's handlers that run on an alternate stack, behind on_program_signal(). */
static void (*handlers[NSIG])(int, siginfo_t *, void *);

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

/*
 * A large frame is mostly numbers and text, which no unwinder needs. Gives false if the ring has no
 * room for the rest.
 */
static bool put_addresses(struct word_ring *out, const uint64_t *at, const uint64_t *end)
{
	enum {
		GROUP = 64
	};

	for (; at < end && word_ring_room(out) > GROUP; at += GROUP) {
		const uint64_t place = out->next++;
		uint64_t mask = 0;

		for (ptrdiff_t i = 0; i < GROUP && i < end - at; i++) {
			const uint64_t word = __atomic_load_n(&at[i], __ATOMIC_RELAXED);

			if (unwind_may_be_address(word)) {
				mask |= UINT64_C(1) << i;
				word_ring_put(out, word);
			}
		}
		*word_ring_at(out, place) = mask;
	}
	return at >= end;
}

/*
 * How much of the stack is to be read. Nothing says where another stack than the thread's ends,
 * such as a coroutine's; and a program may have put a guard page in the middle of the thread's.
 */
static uint64_t readable_stack(uint64_t sp)
{
	const uint64_t page = (uint64_t)getpagesize();
	const uint64_t most =
		agent.config.outer_stacks ? UNWIND_MOST_STACK : (uint16_t)agent.config.stack_bytes;
	const uint64_t end =
		sp >= self.stack_low && sp < self.stack_high ? MIN(self.stack_high, sp + most) : sp;
	uint64_t next = sp;

	while (next < end && agent_can_read(next))
		next = (next | (page - 1)) + 1;
	return MIN(next, end) - sp;
}

static void take_sample(const ucontext_t *context, uint64_t weight)
{
	uint64_t regs[UNWIND_REGS];

	unwind_capture(context, regs);

	const uint64_t sp = regs[UNWIND_SP];
	struct agent_sample sample = {.address = regs[SLOT_OF_PC],
				      .weight = weight,
				      .stamp = agent_stamp(),
				      .region = self.region};

	const uint64_t left = readable_stack(sp);
	const uint64_t wanted = MIN(left, (uint16_t)agent.config.stack_bytes);

	if (agent.has_python && python_record(PYTHON_MOST_FRAMES))
		sample.flags = SAMPLE_HAS_PYTHON;

	struct word_ring out = channel_words(&self.channel);
	/* While the launcher is behind, a sample with fewer callers is better than none. */
	const uint64_t size = MIN(wanted, word_ring_room(&out) / 4 * sizeof(uint64_t));
	bool whole = size == wanted;

	sample.regs = agent.config.stacks ? UNWIND_REGS : 0;
	sample.stack = (uint16_t)(size / sizeof(uint64_t));

	const uint64_t *stack = (const uint64_t *)sp;
	const struct channel_part parts[] = {{&sample, sizeof(sample)},
					     {regs, sample.regs * sizeof(uint64_t)},
					     {stack, sample.stack * sizeof(uint64_t)}};

	if (channel_put(&out, parts, sizeof(parts) / sizeof(*parts))) {
		out.end -= word_ring_room(&out) / 8;
		whole = whole &&
			put_addresses(&out, stack + sample.stack, stack + left / sizeof(uint64_t));
		channel_commit(&self.channel, &out, RECORD_SAMPLE);
	} else {
		self.channel.slot->lost++;
	}
	if (!whole)
		agent_note(NOTE_STACK_SHORTENED, 0, NULL);
	channel_call_handler(sample.address, sp, weight, NULL, 0);
}

static uint64_t weight_of(const siginfo_t *info)
{
	return period() * (1 + (uint64_t)info->si_overrun);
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
	/*
	 * x86 and arm64 fire CPU timers on the way back to user space. POWER fires them in the
	 * tick, which may find a system call about to sleep.
	 */
	signal_undo_interruption(context);
#endif
	if (!self.armed)
		return;
	if (agent_is_closed()) {
		thread_disarm();
		return;
	}
	thread_account(ACCOUNT_SAMPLED);
	if (!self.paused)
		take_sample(context, weight_of(info));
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

/* A sample that has waited for a handler would be blamed on the code that was interrupted. */
static void drop_waiting_sample(void)
{
	KEEP_ERRNO;
	const uint64_t ours = SIGNAL_BIT(SIGNAL);
	siginfo_t info;

	if (!self.armed || syscall(SYS_rt_sigtimedwait, &ours, &info, &(struct timespec){0},
				   sizeof(ours)) != SIGNAL)
		return;
	if (info.si_code == SI_TIMER)
		thread_account(ACCOUNT_ON_SIGNAL_STACK);
	else
		syscall(SYS_rt_tgsigqueueinfo, getpid(), agent_tid(), SIGNAL, &info);
}

static void on_program_signal(int number, siginfo_t *info, void *context)
{
	handlers[number](number, info, context);
	drop_waiting_sample();
}

/* An alternate stack may have room for only one signal, so ours waits while a handler is on it. */
static int timer_sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
	if (number < 1 || number >= NSIG)
		return agent.next.sigaction(number, action, old);

	__auto_type const old_handler = handlers[number];
	struct sigaction wider;

	if (action && action->sa_flags & SA_ONSTACK) {
		wider = *action;
		SIGNAL_BITS(&wider.sa_mask) |= SIGNAL_BIT(SIGNAL);
		if ((uintptr_t)action->sa_handler > (uintptr_t)SIG_IGN &&
		    action->sa_sigaction != on_program_signal && agent_is_home()) {
			handlers[number] = action->sa_sigaction;
			wider.sa_sigaction = on_program_signal;
		}
		action = &wider;
	}
	if (agent.next.sigaction(number, action, old))
		return -1;
	if (old && old->sa_flags & SA_ONSTACK)
		SIGNAL_BITS(&old->sa_mask) &= ~SIGNAL_BIT(SIGNAL);
	if (old && old->sa_sigaction == on_program_signal)
		old->sa_sigaction = old_handler;
	return 0;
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

/* After much more than a period with no signal, the thread was not really being sampled. */
static void timer_settle(void)
{
	if (agent_cpu_time() - self.accounted <= 3 * (int64_t)period())
		thread_account(ACCOUNT_SAMPLED);
}

static void timer_stop(void)
{
	self.armed = false;
	self.channel.slot->has_timer = false;
	syscall(SYS_timer_delete, timer);
	/* A signal left pending would kill the next program. */
	signal_mask(SIG_UNBLOCK, SIGNAL_BIT(SIGNAL));
	claim_signal();
}

/* Each timer counts against the user's limit on queued signals, which all processes share. */
static bool may_have_timer(void)
{
	const uint64_t used = MIN(agent.header->slots_used, agent.config.slots);
	struct rlimit limit;
	uint64_t timers = 0;

	__atomic_store_n(&self.channel.slot->has_timer, true, __ATOMIC_SEQ_CST);
	if (getrlimit(RLIMIT_SIGPENDING, &limit) || used <= limit.rlim_cur / AGENT_SHARE)
		return true;
	for (const struct agent_slot *slot = agent.header->slots; slot < agent.header->slots + used;
	     slot++)
		timers += __atomic_load_n(&slot->has_timer, __ATOMIC_SEQ_CST) &&
			  !(slot->life.__data.__lock & FUTEX_OWNER_DIED);
	return timers <= limit.rlim_cur / AGENT_SHARE;
}

static int timer_start(void)
{
	struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGNAL};

	event._sigev_un._tid = (pid_t)self.tid;
	errno = EAGAIN;
	if (!may_have_timer() ||
	    syscall(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &timer)) {
		self.channel.slot->has_timer = false;
		return errno;
	}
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
	.settle = timer_settle,
};
