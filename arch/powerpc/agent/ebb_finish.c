/*
 * The other threads' counts, when a process exits or execs.
 *
 * Only a thread itself can read its PMCs: the kernel shows nobody the values that it keeps for one
 * that sleeps. So each is asked to save its totals, and is then held, so that it counts no more
 * before the kernel kills it. Every wait here has a limit, past which the whole run is partial.
 *
 * The signal is the one with which glibc makes all threads change their user. No program can
 * block, catch or wait for it, so it also reaches a thread in sigwait(), and stays unseen there.
 */
#include "agent/region.h"
#include "arch/powerpc/agent/ebb.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/param.h>

#define SIGNAL (__SIGRTMIN + 1)

enum {
	FIRST_POLL_NS = 200000,
	LONGEST_POLL_NS = 5000000,
	PATIENCE_NS = 250000000, /* for the next thread to answer */
	HOLD_NS = 2 * PATIENCE_NS,
};

/* A thread's `finishing`. */
enum {
	FREE,
	ASKING, /* it is the one that exits or execs */
	ASKED,  /* it will answer at its watchdog's next tick */
	SIGNALLED,
	HELD,
	RELEASED,
};

static struct kernel_action libc_action;
static uint64_t held_until;

static uint32_t state_of(const struct region_thread *thread)
{
	return __atomic_load_n(&thread->finishing, __ATOMIC_SEQ_CST);
}

static void set_state(struct region_thread *thread, uint32_t state)
{
	__atomic_store_n(&thread->finishing, state, __ATOMIC_SEQ_CST);
}

static bool change_state(struct region_thread *thread, uint32_t from, uint32_t to)
{
	return __atomic_compare_exchange_n(&thread->finishing, &from, to, false, __ATOMIC_SEQ_CST,
					   __ATOMIC_SEQ_CST);
}

static bool is_asked(const struct region_thread *thread)
{
	const uint32_t state = state_of(thread);

	return state == ASKED || state == SIGNALLED;
}

void ebb_finish_if_asked(void)
{
	struct region_thread *thread = region_active();

	if (!thread || !is_asked(thread))
		return;
	signal_mask(SIG_SETMASK, ~SIGNAL_BIT(SIGILL));
	region_finish(thread);
	if (!change_state(thread, ASKED, HELD))
		change_state(thread, SIGNALLED, HELD);
	while (state_of(thread) == HELD &&
	       region_clock_ns(CLOCK_MONOTONIC) < __atomic_load_n(&held_until, __ATOMIC_RELAXED))
		syscall(SYS_futex, &thread->finishing, FUTEX_WAIT_PRIVATE, HELD,
			&(struct timespec){.tv_nsec = PATIENCE_NS});
	region_unfinish(thread);
	set_state(thread, FREE);
}

static void on_signal(int number, siginfo_t *info, void *context)
{
	if (info->si_code != SI_QUEUE || info->si_ptr != &libc_action) {
		if ((uintptr_t)libc_action.handler > (uintptr_t)SIG_IGN)
			libc_action.handler(number, info, context);
		return;
	}

	KEEP_ERRNO;
	struct region_thread *own = region_self;

	if (!ebb_interrupted_entry(context))
		ebb_finish_if_asked();
	else if (own)
		change_state(own, SIGNALLED, ASKED); /* to be signalled again */
	ebb_undo_restart(context);
	signal_undo_interruption(context);
}

/* glibc sets its own action once, before its first thread. Ours stays, for a signal may be late. */
static void install(void)
{
	struct kernel_action found = {0};

	kernel_sigaction(SIGNAL, NULL, &found);
	if (found.handler == on_signal)
		return;
	libc_action = found;
	kernel_sigaction(SIGNAL,
			 &(struct kernel_action){on_signal, SA_SIGINFO | SA_ONSTACK | SA_RESTART,
						 .mask = ~SIGNAL_BIT(SIGILL)},
			 NULL);
}

/* Gives whether an answer is still to be expected. */
static bool send_signal(struct region_thread *thread)
{
	siginfo_t info = {.si_signo = SIGNAL, .si_code = SI_QUEUE};

	if (!change_state(thread, ASKED, SIGNALLED))
		return is_asked(thread);
	info.si_ptr = &libc_action;
	install();
	if (syscall(SYS_rt_tgsigqueueinfo, agent.pid, thread->tid, SIGNAL, &info) == 0)
		return true;
	change_state(thread, SIGNALLED, ASKED);
	return errno != ESRCH;
}

static bool ask_for_exit(struct region_thread *thread)
{
	change_state(thread, FREE, ASKED);
	return send_signal(thread);
}

/* The number and the arguments of the call that it sleeps in, or "running", or nothing. */
static void read_call(const struct region_thread *thread, char *text, size_t size)
{
	stpcpy(agent_put_number(stpcpy(text, "/proc/self/task/"), thread->tid), "/syscall");

	const long fd = syscall(SYS_openat, AT_FDCWD, text, O_RDONLY | O_CLOEXEC);
	const long length = fd < 0 ? 0 : syscall(SYS_read, fd, text, size - 1);

	text[length > 0 ? length : 0] = '\0';
	if (fd >= 0)
		syscall(SYS_close, fd);
}

/*
 * An exec may fail, and the program would then see a transfer that a signal had cut short. So only
 * a thread that merely waits gets one. A busy one is left to its watchdog, which spares every call.
 */
static bool ask_for_exec(struct region_thread *thread)
{
	char text[256], *at;
	unsigned long args[4];

	change_state(thread, FREE, ASKED);
	if (state_of(thread) != ASKED)
		return is_asked(thread);
	read_call(thread, text, sizeof(text));

	const long number = strtol(text, &at, 10);

	if (at == text || number < 0)
		return *text;
	for (size_t i = 0; i < sizeof(args) / sizeof(*args); i++)
		args[i] = strtoul(at, &at, 16);
	return ebb_call_only_waits(number, args) && send_signal(thread);
}

/* The list is not locked in between, since a thread that waits for it can take no signal. */
static void repeat_while_any(bool (*step)(struct region_thread *thread))
{
	uint64_t progress = 0;
	long poll_ns = FIRST_POLL_NS;

	for (size_t left, least = SIZE_MAX;;) {
		const uint64_t now = region_clock_ns(CLOCK_MONOTONIC);

		__atomic_store_n(&held_until, now + HOLD_NS, __ATOMIC_RELAXED);
		left = region_count_others(step);
		if (left < least) {
			least = left;
			progress = now;
		}
		if (!left || now - progress > PATIENCE_NS)
			return;
		syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = poll_ns}, NULL);
		poll_ns = MIN(2 * poll_ns, LONGEST_POLL_NS);
	}
}

void ebb_finish_others(bool for_exec)
{
	struct region_thread *own = region_self;

	/* Two threads that end the process at once must not hold each other. */
	if (own)
		set_state(own, ASKING);
	repeat_while_any(for_exec ? ask_for_exec : ask_for_exit);
}

static bool release(struct region_thread *thread)
{
	change_state(thread, ASKED, FREE);
	change_state(thread, SIGNALLED, FREE);
	if (change_state(thread, HELD, RELEASED))
		syscall(SYS_futex, &thread->finishing, FUTEX_WAKE_PRIVATE, 1);
	return state_of(thread) == RELEASED;
}

/* It waits for them to leave, so that the program finds each where it last saw it. */
void ebb_release_others(void)
{
	struct region_thread *own = region_self;

	repeat_while_any(release);
	if (own)
		set_state(own, FREE);
}

static bool exists(struct region_thread *thread __attribute__((unused)))
{
	return true;
}

/*
 * All that exit() has left to do is to flush the streams, which may need the other threads, or take
 * long. glibc's fcloseall() is that very step, and leaves them usable, so it is done first.
 */
static void finish_last(int status __attribute__((unused)), void *arg __attribute__((unused)))
{
	if (region_count_others(exists))
		fcloseall();
	region_finish_process(false);
}

/* A function that is registered while the destructors run is called after the last of them. */
bool ebb_finish_after_destructors(void)
{
	return ebb_is_counting() && agent_is_home() && on_exit(finish_last, NULL) == 0;
}
