/*
 * The agent's signals arrive on an alternate stack, since the thread's own may be nearly full, or
 * a coroutine's. The program sees only the alternate stack that it set up itself.
 */
#include "agent/agent.h"

#include <sys/syscall.h>

#ifndef AT_MINSIGSTKSZ
#define AT_MINSIGSTKSZ 51
#endif

enum {
	OWN_FRAMES = 2048, /* what the agent's signal handlers use, beside the kernel's frame */
	USUAL_KERNEL_FRAME = 6144,
};

uint64_t signal_mask(int how, uint64_t mask)
{
	uint64_t old = 0;

	syscall(SYS_rt_sigprocmask, how, &mask, &old, sizeof(mask));
	return old;
}

void kernel_sigaction(int number, const struct kernel_action *action, struct kernel_action *old)
{
	syscall(SYS_rt_sigaction, number, action, old, sizeof(uint64_t));
}

static stack_t own_stack(void)
{
	return (stack_t){.ss_sp = thread_signal_stack(), .ss_size = SIGNAL_STACK};
}

static bool is_usable(const stack_t *stack)
{
	const bool calls_user = agent.handler && agent.config.trigger == TRIGGER_TIMER;
	const size_t frame = getauxval(AT_MINSIGSTKSZ) ?: USUAL_KERNEL_FRAME;

	return !(stack->ss_flags & SS_DISABLE) &&
	       stack->ss_size >= frame + (calls_user ? HANDLER_STACK : OWN_FRAMES);
}

void signal_stack_install(void)
{
	const stack_t own = own_stack();

	if (agent.next.sigaltstack(NULL, &self.asked_stack))
		return;
	if (!is_usable(&self.asked_stack) && agent.next.sigaltstack(&own, NULL) == 0)
		self.signal_stack = own;
	else
		self.signal_stack = self.asked_stack;
}

bool signal_stack_remove(void)
{
	stack_t now;

	return agent.next.sigaltstack(NULL, &now) == 0 &&
	       (now.ss_sp != own_stack().ss_sp ||
		agent.next.sigaltstack(&self.asked_stack, NULL) == 0);
}

EXPORTED int sigaltstack(const stack_t *stack, stack_t *old)
{
	const int result = agent_next()->sigaltstack(stack, old);
	KEEP_ERRNO;

	if (result || !self.memory)
		return result;
	if (old && old->ss_sp == own_stack().ss_sp) {
		const bool on_it = old->ss_flags & SS_ONSTACK;

		*old = self.asked_stack;
		if (on_it && !(old->ss_flags & SS_DISABLE))
			old->ss_flags |= SS_ONSTACK;
	}
	if (stack && agent_is_home())
		signal_stack_install();
	return 0;
}

EXPORTED int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
	const struct wrapped *next = agent_next();

	return (agent.trigger ? agent.trigger->sigaction : next->sigaction)(number, action, old);
}

/* libc knows which flags these imply, so it sets the action, and the trigger then takes it over. */
static sighandler_t set_handler(__typeof__(signal) *set, int number, sighandler_t handler)
{
	struct sigaction shown;

	if (!agent.trigger || agent.trigger->sigaction(number, NULL, &shown))
		return set(number, handler);
	if (set(number, handler) == SIG_ERR)
		return SIG_ERR;

	KEEP_ERRNO;

	if (agent.trigger->adopt && agent_is_home())
		agent.trigger->adopt(number);
	return shown.sa_handler;
}

EXPORTED sighandler_t signal(int sig, sighandler_t handler)
{
	return set_handler(agent_next()->signal, sig, handler);
}

EXPORTED sighandler_t __sysv_signal(int sig, sighandler_t handler)
{
	return set_handler(agent_next()->__sysv_signal, sig, handler);
}
