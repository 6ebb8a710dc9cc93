/*
 * Signals under EBB. The agent keeps two for itself, and shows the program the actions and masks
 * that it asked for: SIGILL, which any access to the PMU raises once the event has been evicted,
 * and the watchdog's, which by default does nothing and so can kill nobody.
 *
 * The program's handlers run behind a wrapper, so that none interrupts an EBB entry.
 */
#include "agent/region.h"
#include "arch/powerpc/agent/ebb.h"

#include <sys/syscall.h>

#define KEPT (SIGNAL_BIT(SIGILL) | SIGNAL_BIT(WATCHDOG_SIGNAL))
#define FAULTS \
	(SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGFPE) | \
	 SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGSYS))

extern const char __etext[] __attribute__((visibility("hidden")));

/* What the program asked for. It is current for a kept signal, or if the kernel has our wrapper. */
static struct ebb_action actions[NSIG];

static PER_THREAD struct {
	uint64_t blocked; /* the kept signals that the program believes to be blocked */
	pid_t child;      /* a child of vfork() shares these variables, but not the mask */
	uint64_t child_blocked;
} thread;

static bool is_function(const void *handler)
{
	return handler != SIG_DFL && handler != SIG_IGN;
}

static bool is_kept(int number)
{
	return number == SIGILL || number == WATCHDOG_SIGNAL;
}

static uint64_t *believed_blocked(void)
{
	const pid_t pid = getpid();

	if (pid == agent.pid)
		return &thread.blocked;
	if (thread.child != pid)
		thread.child_blocked = thread.blocked;
	thread.child = pid;
	return &thread.child_blocked;
}

/* What the program asked for, except that SIGILL must always get through. */
uint64_t ebb_handler_mask(int number, const struct ebb_action *action)
{
	return (action->mask & ~KEPT) | (action->flags & SA_NODEFER ? 0 : SIGNAL_BIT(number)) |
	       (action->flags & SA_ONSTACK ? SIGNAL_BIT(WATCHDOG_SIGNAL) : 0);
}

/* SA_NODEFER is left to the wrapper, or a burst could pile up frames on the full entry's stack. */
static int install(int number, struct ebb_action asked)
{
	struct sigaction action = {.sa_sigaction = ebb_on_signal,
				   .sa_flags = (asked.flags | SA_SIGINFO) & ~SA_NODEFER};
	uint64_t mask = ebb_handler_mask(number, &asked);

	if (is_kept(number)) {
		action.sa_flags =
			SA_SIGINFO | SA_ONSTACK | SA_NODEFER |
			(is_function(asked.handler) ? asked.flags & SA_RESTART : SA_RESTART);
		mask = ~SIGNAL_BIT(SIGILL);
	}
	SIGNAL_BITS(&action.sa_mask) = mask;
	return agent.next.sigaction(number, &action, NULL);
}

static struct ebb_action action_of(const struct sigaction *action)
{
	return (struct ebb_action){action->sa_sigaction, SIGNAL_BITS(&action->sa_mask),
				   action->sa_flags};
}

void ebb_adopt(int number)
{
	struct sigaction now;

	if (agent.next.sigaction(number, NULL, &now) == 0 && now.sa_sigaction != ebb_on_signal &&
	    (is_kept(number) || is_function(now.sa_handler))) {
		actions[number] = action_of(&now);
		install(number, actions[number]);
	}
}

int ebb_sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
	struct sigaction was;

	if (agent.next.sigaction(number, NULL, &was))
		return -1;
	if (was.sa_sigaction == ebb_on_signal) {
		was.sa_sigaction = actions[number].handler;
		was.sa_flags = actions[number].flags;
		SIGNAL_BITS(&was.sa_mask) = actions[number].mask;
	}
	if (action && (is_kept(number) || is_function(action->sa_handler)) && agent_is_home()) {
		/* A function that we do not wrap may have shown the program our handler. */
		if (action->sa_sigaction != ebb_on_signal)
			actions[number] = action_of(action);
		if (install(number, actions[number]))
			return -1;
	} else if (action && agent.next.sigaction(number, action, NULL)) {
		return -1;
	}
	if (old)
		*old = was;
	return 0;
}

static bool is_active(void)
{
	return agent.trigger == &ebb_trigger;
}

EXPORTED int pthread_sigmask(int how, const sigset_t *mask, sigset_t *oldmask)
{
	const struct wrapped *next = agent_next();

	if (!is_active())
		return next->pthread_sigmask(how, mask, oldmask);

	uint64_t *blocked = believed_blocked();
	const uint64_t before = *blocked;
	sigset_t narrower = {0};

	if (mask) {
		const uint64_t named = SIGNAL_BITS(mask) & KEPT;

		SIGNAL_BITS(&narrower) =
			SIGNAL_BITS(mask) & (how == SIG_UNBLOCK ? UINT64_MAX : ~KEPT);
		if (how == SIG_SETMASK)
			*blocked = named;
		else if (how == SIG_BLOCK)
			*blocked |= named;
		else if (how == SIG_UNBLOCK)
			*blocked &= ~named;
	}

	const int errnum = next->pthread_sigmask(how, mask ? &narrower : NULL, oldmask);

	if (!errnum && oldmask)
		SIGNAL_BITS(oldmask) |= before;
	return errnum;
}

EXPORTED int sigprocmask(int how, const sigset_t *set, sigset_t *oset)
{
	const int errnum = pthread_sigmask(how, set, oset);

	if (errnum)
		errno = errnum;
	return errnum ? -1 : 0;
}

void ebb_reveal(bool for_exec)
{
	const uint64_t blocked = *believed_blocked();
	struct sigaction now;

	thread_settle();
	/* glibc is about to block SIGILL, and an eviction during a branch would then be fatal. */
	ebb_turn_off();
	if (blocked)
		signal_mask(SIG_BLOCK, blocked);
	for (int number = 1; for_exec && number < NSIG; number++) {
		if (is_kept(number) && (void *)actions[number].handler == SIG_IGN &&
		    agent.next.sigaction(number, NULL, &now) == 0 &&
		    now.sa_sigaction == ebb_on_signal)
			agent.next.signal(number, SIG_IGN);
	}
}

void ebb_conceal(void)
{
	*believed_blocked() |= signal_mask(SIG_BLOCK, 0) & KEPT;
	if (agent_is_home()) {
		ebb_adopt(SIGILL);
		ebb_adopt(WATCHDOG_SIGNAL);
	}
	signal_mask(SIG_UNBLOCK, KEPT);
	ebb_resume();
}

void ebb_signals_install(void)
{
	for (int number = 1; number < NSIG; number++)
		ebb_adopt(number);
}

static void send_again(const siginfo_t *info)
{
	syscall(SYS_rt_tgsigqueueinfo, getpid(), agent_tid(), info->si_signo, info);
}

/* mfspr, mtspr or mfbhrbe. */
static bool is_own_register_access(const struct pt_regs *regs)
{
	if (regs->nip < (uintptr_t)__ehdr_start || regs->nip >= (uintptr_t)__etext)
		return false;

	const uint32_t operation = *(const uint32_t *)regs->nip & 0xfc0007fe;

	return operation == 0x7c0002a6 || operation == 0x7c0003a6 || operation == 0x7c00025c;
}

static bool handle_own(int number, const siginfo_t *info, ucontext_t *context)
{
	struct pt_regs *regs = regs_of(context);

	if (number == WATCHDOG_SIGNAL && info->si_code == POLL_IN) {
		const bool in_entry = ebb_interrupted_entry(context);

		if (self.armed)
			ebb_watchdog(in_entry);
		if (!in_entry)
			ebb_finish_if_asked();
		return true;
	}
	if (number != SIGILL || info->si_code <= 0 || !is_own_register_access(regs))
		return false;
	regs->nip += 4;
	return true;
}

/* Does for a kept signal what the kernel would have. Gives whether a handler is to be called. */
static bool emulate_kernel(int number, siginfo_t *info, ucontext_t *context, bool fault)
{
	const struct ebb_action action = actions[number];
	uint64_t *mask = &SIGNAL_BITS(&context->uc_sigmask);

	if (!fault && *believed_blocked() & SIGNAL_BIT(number)) {
		signal_mask(SIG_BLOCK, KEPT);
		*mask |= SIGNAL_BIT(number);
		if (info->si_code == SI_TKILL)
			send_again(info);
		else
			kill(getpid(), number);
		return false;
	}
	if (is_function(action.handler)) {
		if (action.flags & (int)SA_RESETHAND)
			actions[number].handler = (void *)SIG_DFL;
		signal_mask(SIG_SETMASK,
			    *mask | action.mask | SIGNAL_BIT(WATCHDOG_SIGNAL) |
				    (action.flags & SA_NODEFER ? 0 : SIGNAL_BIT(number)));
		return true;
	}
	if (number == SIGILL && (fault || (void *)action.handler == SIG_DFL)) {
		/* Blocked until we return, so that a core dump shows the program's own context. */
		signal_mask(SIG_BLOCK, KEPT);
		agent.next.signal(SIGILL, SIG_DFL);
		send_again(info);
	}
	return false;
}

static void defer(int number, const siginfo_t *info, ucontext_t *context)
{
	const struct ebb_action action = actions[number];

	signal_mask(SIG_SETMASK, ~SIGNAL_BIT(SIGILL));
	if (ebb_defer(info, &action, context))
		return;
	if (action.flags & (int)SA_RESETHAND)
		install(number, action);
	send_again(info);
}

/* Gives whether the program's handler is to be called now. */
static bool screen(int number, siginfo_t *info, ucontext_t *context)
{
	KEEP_ERRNO;
	const bool fault = FAULTS & SIGNAL_BIT(number) && info->si_code > 0;

	if (handle_own(number, info, context))
		return false;
	if (!fault && number != SIGILL && self.armed && ebb_interrupted_entry(context) &&
	    !(SIGNAL_BITS(&context->uc_sigmask) & SIGNAL_BIT(SIGILL))) {
		defer(number, info, context);
		return false;
	}
	return !is_kept(number) || emulate_kernel(number, info, context, fault);
}

/* A handler on an alternate stack is not sampled, since there may be no room for an entry. */
void ebb_call_handler(const struct ebb_action *action, siginfo_t *info, ucontext_t *context)
{
	/* To save time, the quick paths of regions do not say so, and we may be inside one. */
	USE_REGIONS;
	const int number = info->si_signo;

	/* The signal has ended a long call, and the branch that was waiting found no room. */
	if (ebb.counting && number != SIGILL &&
	    (spr_read(SPR_BESCR) & (BESCR_GE | BESCR_PME)) == BESCR_GE)
		ebb_region_settle();

	const bool turned_off = (is_kept(number) || action->flags & SA_ONSTACK) && ebb_turn_off();
	const uint64_t blocked = thread.blocked;
	const uint64_t in_call = ebb.in_call;
	const uint8_t calling = function_busy.calling;

	if (turned_off)
		thread_account(ACCOUNT_SAMPLED);
	/* If this handles a fault in the user's EBB handler and jumps away, no entry is running. */
	ebb.in_call = 0;
	function_busy.calling = 0;
	action->handler(number, info, context);
	function_busy.calling = calling;
	ebb.in_call = in_call;
	thread.blocked = blocked;
	/* The mask is about to be replaced by the interrupted code's. */
	if (turned_off) {
		thread_account(ACCOUNT_ON_SIGNAL_STACK);
		signal_mask(SIG_SETMASK, ~SIGNAL_BIT(SIGILL));
		ebb_resume();
	}
}

void ebb_on_signal(int number, siginfo_t *info, void *context)
{
	const struct ebb_action action = actions[number];

	if (ebb_end_deferral(info, context) || !screen(number, info, context))
		return;
	if (!is_kept(number) && !(ebb_handler_mask(number, &action) & SIGNAL_BIT(number)))
		signal_mask(SIG_UNBLOCK, SIGNAL_BIT(number));
	ebb_call_handler(&action, info, context);
}
