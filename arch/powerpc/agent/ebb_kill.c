/*
 * glibc blocks every signal while it signals another thread, and an eviction in the middle of a
 * branch would then be fatal. So branches are off for that call.
 */
#include "arch/powerpc/agent/ebb.h"

#include <dlfcn.h>

typedef int kill_function(pthread_t thread, int number);

/* For a thread that has ended, the old version fails and the new one does not. */
EXPORTED kill_function ebb_kill_old, ebb_kill_new;
__asm__(".symver ebb_kill_old, pthread_kill@GLIBC_2.17\n"
	".symver ebb_kill_new, pthread_kill@@GLIBC_2.34");

static kill_function *next_old, *next_new;

/* Not left to the first call, which may come from a signal handler. */
__attribute__((constructor)) static void find_next(void)
{
	KEEP_ERRNO;

	next_old = dlvsym(RTLD_NEXT, "pthread_kill", "GLIBC_2.17");
	next_new = agent_find_newer("pthread_kill", "GLIBC_2.17", "GLIBC_2.34");
}

static int call(kill_function *const *next, pthread_t thread, int number)
{
	if (!*next)
		find_next();
	if (pthread_equal(thread, pthread_self()) || !ebb_turn_off())
		return (*next)(thread, number);

	const int errnum = (*next)(thread, number);

	ebb_resume();
	return errnum;
}

int ebb_kill_old(pthread_t thread, int number)
{
	return call(&next_old, thread, number);
}

int ebb_kill_new(pthread_t thread, int number)
{
	return call(&next_new, thread, number);
}
