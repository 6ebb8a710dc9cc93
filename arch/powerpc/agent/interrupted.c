/* A system call that one of the agent's signals interrupts must go on as if none had come. */
#include "arch/powerpc/agent/ebb.h"

#include <linux/futex.h>
#include <sys/socket.h>

enum {
	TRAP_SC = 0xc00,
	TRAP_SCV = 0x3000,
	INSTRUCTION_SC = 0x44000002,
	INSTRUCTION_SCV = 0x44000001,
	CR0_SO = 0x10000000, /* by which sc says that a call failed */
};

bool ebb_call_only_waits(long number, const unsigned long *args)
{
	switch (number) {
	case SYS_futex:
		return ((int)args[1] & FUTEX_CMD_MASK) == FUTEX_WAIT ||
		       ((int)args[1] & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET;
	case SYS_recv:
	case SYS_recvfrom:
		return !(args[3] & MSG_WAITALL);
	case SYS_recvmsg:
		return !(args[2] & MSG_WAITALL);
	case SYS_read:
	case SYS_readv:
	case SYS_accept:
	case SYS_accept4:
	case SYS_poll:
	case SYS_ppoll:
	case SYS__newselect:
	case SYS_pselect6:
	case SYS_epoll_wait:
	case SYS_epoll_pwait:
	case SYS_nanosleep:
	case SYS_clock_nanosleep:
	case SYS_pause:
	case SYS_rt_sigsuspend:
	case SYS_rt_sigtimedwait:
	case SYS_wait4:
	case SYS_waitid:
		return true;
	default:
		return false;
	}
}

/* Whether a handler of the program's that has none of those flags will run as ours returns. */
static bool is_handler_due(ucontext_t *context, int without)
{
	uint64_t pending = 0;
	struct sigaction action;

	syscall(SYS_rt_sigpending, &pending, sizeof(pending));
	pending &= ~SIGNAL_BITS(&context->uc_sigmask);
	for (; pending; pending &= pending - 1) {
		if (agent.trigger->sigaction(__builtin_ctzll(pending) + 1, NULL, &action) == 0 &&
		    action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN &&
		    !(action.sa_flags & without))
			return true;
	}
	return false;
}

void signal_undo_interruption(ucontext_t *context)
{
	struct pt_regs *regs = regs_of(context);
	const bool failed =
		(regs->trap == TRAP_SC && regs->ccr & CR0_SO && regs->gpr[3] == EINTR) ||
		(regs->trap == TRAP_SCV && regs->gpr[3] == (unsigned long)-EINTR);

	if (!failed || regs->gpr[0] == SYS_close || is_handler_due(context, 0))
		return;
	regs->gpr[3] = regs->orig_gpr3;
	regs->nip -= 4;
}

void ebb_undo_restart(ucontext_t *context)
{
	struct pt_regs *regs = regs_of(context);
	const bool is_sc = regs->trap == TRAP_SC;

	if ((!is_sc && regs->trap != TRAP_SCV) || !is_handler_due(context, SA_RESTART) ||
	    *(const uint32_t *)regs->nip != (is_sc ? INSTRUCTION_SC : INSTRUCTION_SCV) ||
	    !ebb_call_only_waits((long)regs->gpr[0], &regs->gpr[3]))
		return;
	regs->gpr[3] = is_sc ? EINTR : (unsigned long)-EINTR;
	regs->ccr |= is_sc ? CR0_SO : 0;
	regs->nip += 4;
}
