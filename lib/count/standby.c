#include "count/standby.h"

#include "base/clock.h"
#include "base/mem.h"
#include "target/tasks.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>

static const uint64_t GRACE_NS = 25 * NS_PER_MS;

/* Both processes map this. */
struct standby_shared {
	_Atomic uint64_t deadline;
	_Atomic bool at_work;
	/* The standby sets these, and pmutool clears what it has seen. */
	_Atomic uint64_t first_act;
	_Atomic bool acting, acted;
};

/* Whether pmutool has missed its deadline. If it has not, it has set the timer again. */
static bool is_late(const struct standby_shared *shared, pid_t parent)
{
	const struct timespec pause = clock_timespec(GRACE_NS);

	while (shared->at_work && task_is_going_on(parent))
		nanosleep(&pause, NULL);
	return clock_ns(CLOCK_MONOTONIC) >= shared->deadline + GRACE_NS;
}

static _Noreturn void stand_by(const struct standby *standby, pid_t parent, void (*act)(void *arg),
			       void *arg)
{
	sigset_t all;
	uint64_t expiries = 0;

	/* What stops pmutool by its process group or its name must not stop this. */
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	setsid();
	prctl(PR_SET_NAME, "pmu-standby");
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	while (getppid() == parent &&
	       TEMP_FAILURE_RETRY(read(standby->timer, &expiries, sizeof(expiries))) > 0) {
		uint64_t never = 0;

		if (!is_late(standby->shared, parent))
			continue;
		standby->shared->acting = true;
		atomic_compare_exchange_strong(&standby->shared->first_act, &never,
					       clock_ns(CLOCK_MONOTONIC));
		act(arg);
		standby->shared->acted = true;
		standby->shared->acting = false;
	}
	_exit(0);
}

void standby_start(struct standby *standby, void (*act)(void *arg), void *arg)
{
	const pid_t parent = getpid();
	void *shared = mmap(NULL, sizeof(*standby->shared), PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (shared == MAP_FAILED)
		return;
	*standby = (struct standby){.timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC),
				    .shared = shared};
	standby->pid = standby->timer < 0 ? -1 : fork();
	if (standby->pid == 0)
		stand_by(standby, parent, act, arg);
	if (standby->pid < 0)
		standby_stop(standby);
}

void standby_defer(struct standby *standby, uint64_t deadline)
{
	if (!standby->shared)
		return;
	standby->shared->deadline = MAX(standby->shared->deadline, deadline);
	/* Setting it twice as far off as need be saves a system call at most turns. */
	if (standby->alarm >= deadline + GRACE_NS)
		return;
	standby->alarm = deadline + 2 * GRACE_NS;
	timerfd_settime(standby->timer, TFD_TIMER_ABSTIME,
			&(struct itimerspec){.it_value = clock_timespec(standby->alarm)}, NULL);
}

void standby_begin_work(struct standby *standby)
{
	if (!standby->shared || standby->depth++)
		return;
	standby->shared->at_work = true;
	standby_defer(standby, clock_ns(CLOCK_MONOTONIC));
}

void standby_end_work(struct standby *standby)
{
	if (!standby->depth || --standby->depth)
		return;
	standby_defer(standby, clock_ns(CLOCK_MONOTONIC));
	standby->shared->at_work = false;
}

bool standby_has_acted(struct standby *standby, uint64_t *absence)
{
	struct standby_shared *shared = standby->shared;

	if (!shared)
		return false;

	const bool acting = shared->acting;
	const uint64_t began = atomic_exchange(&shared->first_act, 0);

	if (began)
		*absence += clock_ns(CLOCK_MONOTONIC) - began + GRACE_NS;
	return atomic_exchange(&shared->acted, false) || acting;
}

void standby_stop(struct standby *standby)
{
	if (!standby->shared)
		return;
	if (standby->pid > 0 && kill(standby->pid, SIGKILL) == 0)
		TEMP_FAILURE_RETRY(waitpid(standby->pid, NULL, 0));
	closep(&standby->timer);
	munmap(standby->shared, sizeof(*standby->shared));
	*standby = (struct standby){0};
}
