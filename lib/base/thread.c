#include "base/thread.h"

#include <signal.h>

enum {
	STACK_BYTES = 256 << 10
};

bool thread_start_quiet(pthread_t *thread, void *(*routine)(void *arg), void *arg)
{
	pthread_attr_t attr;
	sigset_t all, before;

	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, STACK_BYTES);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);

	const int errnum = pthread_create(thread, &attr, routine, arg);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	pthread_attr_destroy(&attr);
	return !errnum;
}

/* Linux numbers a thread's clock by the complement of its id, above three bits for the kind. */
pid_t thread_tid(pthread_t thread)
{
	clockid_t clock = 0;

	pthread_getcpuclockid(thread, &clock);
	return ~clock >> 3;
}
