/*
 * Keeps a fork apart from another thread's opening of events. The child would inherit their
 * descriptors, which would keep that group on the PMU, and no other could take its turn.
 */
#include "arch/powerpc/agent/ebb.h"

#include <pthread.h>

enum {
	NAP_NS = 100000,
	MOST_NAPS = 10000
};

/* How many threads are doing each. A lock would not do: a signal's handler is among them. */
static unsigned int opening, forking;

bool ebb_nap(unsigned int *naps)
{
	if (++*naps > MOST_NAPS)
		return false;
	syscall(SYS_nanosleep, &(struct timespec){0, NAP_NS}, NULL);
	return true;
}

static void begin_fork(void)
{
	KEEP_ERRNO;

	__atomic_add_fetch(&forking, 1, __ATOMIC_SEQ_CST);
	for (unsigned int naps = 0; __atomic_load_n(&opening, __ATOMIC_SEQ_CST) && ebb_nap(&naps);)
		;
}

static void end_fork(void)
{
	__atomic_sub_fetch(&forking, 1, __ATOMIC_SEQ_CST);
}

void ebb_forks_install(void)
{
	if (agent.config.group_count > 1)
		pthread_atfork(begin_fork, end_fork, NULL);
}

bool ebb_hold_forks(void)
{
	__atomic_add_fetch(&opening, 1, __ATOMIC_SEQ_CST);
	if (!__atomic_load_n(&forking, __ATOMIC_SEQ_CST))
		return true;
	ebb_release_forks();
	return false;
}

void ebb_release_forks(void)
{
	__atomic_sub_fetch(&opening, 1, __ATOMIC_SEQ_CST);
}

void ebb_forget_forks(void)
{
	opening = forking = 0;
}
