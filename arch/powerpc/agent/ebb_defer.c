/*
 * A signal that interrupts an EBB entry is put off until the entry has returned. Otherwise its
 * handler would see the agent's registers, and by jumping, forking or switching context could leave
 * branches off or EBBRR wrong.
 *
 * If it were sent again, it would queue behind later ones, or find the queue full. So it is held
 * here, and its handler is called from the trap that follows the entry.
 */
#include "arch/powerpc/agent/ebb.h"

enum {
	MOST_HELD = 4
};

struct ebb_held {
	size_t count;
	struct {
		siginfo_t info;
		struct ebb_action action;
	} at[MOST_HELD];
};

static PER_THREAD struct {
	uint64_t address, mask; /* the program's, to go back to */
	stack_t signal_stack;
	bool needs_own_stack;
	struct ebb_held held;
} deferred;

/* Of two signals that come together, the second interrupts the first's handler as it starts. */
bool ebb_interrupted_entry(ucontext_t *context)
{
	const struct pt_regs *regs = regs_of(context);

	if (ebb.in_call ||
	    (regs->nip >= (uintptr_t)ebb_entries && regs->nip < (uintptr_t)ebb_entries_end))
		return true;
	return regs->gpr[12] == (uintptr_t)ebb_on_signal && regs->gpr[5] == regs->gpr[6] &&
	       regs->gpr[5] - regs->gpr[1] < 1024 && ebb_interrupted_entry((void *)regs->gpr[5]);
}

/* The entry goes on with signals blocked, and returns to a trap that lets them in again. */
bool ebb_defer(const siginfo_t *info, const struct ebb_action *action, ucontext_t *context)
{
	struct ebb_held *held = &deferred.held;
	const bool hold = info->si_signo != WATCHDOG_SIGNAL && held->count < MOST_HELD;

	if (spr_read(SPR_EBBRR) != (uintptr_t)ebb_resume_trap)
		deferred.address = spr_read(SPR_EBBRR);
	spr_write(SPR_EBBRR, ebb_resume_trap);
	/* Of stacked signals, the one with the program's own context comes here last. */
	deferred.mask = SIGNAL_BITS(&context->uc_sigmask);
	deferred.signal_stack = context->uc_stack;
	SIGNAL_BITS(&context->uc_sigmask) = ~SIGNAL_BIT(SIGILL);
	if (hold) {
		held->at[held->count].info = *info;
		held->at[held->count++].action = *action;
		deferred.needs_own_stack |= !(action->flags & SA_ONSTACK);
	}
	/* Our return sets it, so the trap and all held handlers stay on the program's stack. */
	if (deferred.needs_own_stack)
		context->uc_stack = (stack_t){.ss_flags = SS_DISABLE};
	return hold;
}

static void restore(ucontext_t *context)
{
	KEEP_ERRNO;

	regs_of(context)->nip = deferred.address;
	SIGNAL_BITS(&context->uc_sigmask) = deferred.mask;
	if (deferred.needs_own_stack) {
		context->uc_stack = deferred.signal_stack;
		agent.next.sigaltstack(&deferred.signal_stack, NULL);
	}
	deferred.needs_own_stack = false;
}

/*
 * As with the kernel's stacked frames, each handler also blocks what those still to come do. The
 * copy is on the stack only if it is needed: a handler may itself be interrupted, or jump away.
 */
__attribute__((noinline)) static void call_held(ucontext_t *context)
{
	struct ebb_held held = deferred.held;
	const uint64_t own_mask = deferred.mask;

	deferred.held.count = 0;
	for (size_t i = 0; i < held.count; i++) {
		uint64_t mask = own_mask;

		for (size_t j = i; j < held.count; j++)
			mask |= ebb_handler_mask(held.at[j].info.si_signo, &held.at[j].action);
		signal_mask(SIG_SETMASK, mask);
		ebb_call_handler(&held.at[i].action, &held.at[i].info, context);
	}
}

bool ebb_end_deferral(const siginfo_t *info, ucontext_t *context)
{
	if (info->si_signo != SIGILL || info->si_code <= 0 ||
	    regs_of(context)->nip != (uintptr_t)ebb_resume_trap)
		return false;
	restore(context);
	if (deferred.held.count)
		call_held(context);
	return true;
}
