/*
 * A signal that interrupts an EBB entry is put off until the entry has returned. Otherwise its
 * handler would see the agent's registers, and by jumping, forking or switching context could leave
 * branches off or EBBRR wrong.
 */
#include "arch/powerpc/ebb.h"

enum {
	SENT_AGAIN = 0x65626221, /* in si_errno, which the kernel passes on and does not use */
};

static PER_THREAD struct {
	uint64_t resume_address, resume_mask;
	siginfo_t held; /* the next real-time signal's details, unless si_signo is 0 */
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
void ebb_defer(siginfo_t *info, ucontext_t *context, bool ordered)
{
	uint64_t *mask = &SIGNAL_BITS(&context->uc_sigmask);

	if (spr_read(SPR_EBBRR) != (uintptr_t)ebb_resume_trap)
		deferred.resume_address = spr_read(SPR_EBBRR);
	spr_write(SPR_EBBRR, ebb_resume_trap);
	/* Of stacked signals, the one with the program's own mask comes here last. */
	deferred.resume_mask = *mask;
	*mask = ~SIGNAL_BIT(SIGILL);
	if (ordered && !deferred.held.si_signo) {
		deferred.held = *info;
		info->si_errno = SENT_AGAIN;
	}
	send_again(info);
}

bool ebb_end_deferral(ucontext_t *context)
{
	if (regs_of(context)->nip != (uintptr_t)ebb_resume_trap)
		return false;
	regs_of(context)->nip = deferred.resume_address;
	SIGNAL_BITS(&context->uc_sigmask) = deferred.resume_mask;
	return true;
}

/*
 * A signal that is sent again queues behind later ones of its number. Until it comes, each of those
 * is given the details of the one before. A fork or SIG_IGN may have emptied the queue since.
 */
void ebb_restore_order(siginfo_t *info)
{
	if (info->si_signo != deferred.held.si_signo)
		return;

	const siginfo_t earlier = deferred.held;

	deferred.held.si_signo = 0;
	if (info->si_errno != SENT_AGAIN) {
		if (!(signals_pending() & SIGNAL_BIT(info->si_signo)))
			return;
		deferred.held = *info;
	}
	*info = earlier;
}
