/* Scenarios of signals and stacks. */
#include "tests/programs/scenario.h"

#include <alloca.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <ucontext.h>

/* Where 0.011 s is added below, it is to outlast the agent's watchdog. */
static volatile sig_atomic_t seen[NSIG];
static sigjmp_buf escape;

static void count(int number)
{
	seen[number]++;
}

static void jump(int number)
{
	seen[number]++;
	siglongjmp(escape, 1);
}

static void catch (int number, void (*handler)(int), int flags)
{
	must(sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = flags},
		       NULL) == 0);
}

static void print_seen(void)
{
	for (int number = 1; number < NSIG; number++) {
		if (seen[number])
			printf("signal %d came %d times\n", number, seen[number]);
	}
}

static void illegal_instruction(void)
{
#ifdef __x86_64__
	__asm__ volatile("ud2");
#else
	__asm__ volatile(".long 0");
#endif
}

static void own_handlers(void)
{
	static const int raised[] = {SIGPROF, SIGILL, SIGTRAP, SIGURG, SIGVTALRM, SIGIO};
	struct sigaction old;

	for (int number = 1; number < NSIG; number++) {
		if (sigaction(number, &(struct sigaction){.sa_handler = count}, &old) == 0)
			printf("%d", old.sa_handler == SIG_DFL);
	}
	work(in_parent);
	for (size_t i = 0; i < sizeof(raised) / sizeof(raised[0]); i++) {
		raise(raised[i]);
		must(sigaction(raised[i], NULL, &old) == 0 && old.sa_handler == count);
		must(!(old.sa_flags & (SA_SIGINFO | SA_ONSTACK | SA_RESTART)));
		must(sigisemptyset(&old.sa_mask));
		must(signal(raised[i], SIG_IGN) == count);
		raise(raised[i]);
	}
	catch (SIGILL, jump, (int)SA_RESETHAND);
	if (!sigsetjmp(escape, 1))
		illegal_instruction();
	must(signal(SIGILL, SIG_DFL) == SIG_DFL);
	burn(afterwards, 0.011 + burn_time());
	print_seen();
}

static void *print_mask(void *arg)
{
	sigset_t mask;

	work(in_child);
	must(pthread_sigmask(SIG_BLOCK, NULL, &mask) == 0);
	printf("blocked: %lx\n", mask.__val[0]);
	return arg;
}

static void block_all(void)
{
	sigset_t all, pending;
	pthread_t thread;

	sigfillset(&all);
	catch (SIGILL, count, 0);
	must(sigprocmask(SIG_SETMASK, &all, NULL) == 0);
	burn(in_parent, 0.011 + burn_time());
	must(sigpending(&pending) == 0 && pending.__val[0] == 0);
	must(sigtimedwait(&all, NULL, &(struct timespec){0}) < 0 && errno == EAGAIN);
	must(pthread_create(&thread, NULL, print_mask, NULL) == 0);
	must(pthread_join(thread, NULL) == 0);
	raise(SIGILL);
	must(!seen[SIGILL] && sigpending(&pending) == 0 && sigismember(&pending, SIGILL));
	must(sigprocmask(SIG_UNBLOCK, &all, NULL) == 0);
	print_seen();
}

/* Nearly all of the time goes on calls that a signal would break, even with no time to wait. */
static void sleeps(void)
{
	for (const double end = cpu_seconds() + 0.03 + burn_time(); cpu_below(end);) {
		for (int i = 0; i < 500; i++)
			must(ppoll(NULL, 0, &(struct timespec){0}, NULL) == 0);
		must(nanosleep(&(struct timespec){0, 1000}, NULL) == 0);
	}
}

static void keeps_errno(void)
{
	for (const double end = cpu_seconds() + burn_time(); cpu_below(end);) {
		errno = EDOM;
		in_parent(100000);
		must(errno == EDOM);
	}
}

static char *guarded(size_t size)
{
	const size_t page = (size_t)getpagesize();
	char *memory =
		mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	must(memory != MAP_FAILED && mprotect(memory, page, PROT_NONE) == 0);
	return memory + page;
}

static double deadline;

/* Leaves too little of the stack for a signal's frame. */
static void *fill_stack(void *low)
{
	deadline = cpu_seconds() + 0.011 + burn_time();

	char *volatile rest =
		alloca((size_t)((char *)__builtin_frame_address(0) - (char *)low) - 1400);

	while (cpu_below(deadline))
		in_child(100000);
	return rest ? NULL : low;
}

static void small_stack(void)
{
	const size_t size = (size_t)PTHREAD_STACK_MIN;
	char *stack = guarded(size);
	pthread_attr_t attr;
	pthread_t thread;

	work(in_parent);
	must(pthread_attr_init(&attr) == 0 && pthread_attr_setstack(&attr, stack, size) == 0);
	must(pthread_create(&thread, &attr, fill_stack, stack) == 0);
	must(pthread_join(thread, NULL) == 0);
}

static void coroutine(void)
{
	const size_t size = 16384;
	ucontext_t home, away;

	work(in_parent);
	must(getcontext(&away) == 0);
	away.uc_stack = (stack_t){.ss_sp = guarded(size), .ss_size = size};
	away.uc_link = &home;
	makecontext(&away, (void (*)(void))fill_stack, 1, away.uc_stack.ss_sp);
	must(swapcontext(&home, &away) == 0);
}

static stack_t alternate;

static void on_alternate(int number)
{
	seen[number] = (char *)&number - (char *)alternate.ss_sp < (long)alternate.ss_size;
	fill_stack(alternate.ss_sp);
}

static void alternate_stack(void)
{
	stack_t old;

	must(sigaltstack(NULL, &old) == 0 && old.ss_flags == SS_DISABLE && !old.ss_sp);
	alternate = (stack_t){.ss_sp = guarded(32768), .ss_size = 32768};
	must(sigaltstack(&alternate, NULL) == 0);
	catch (SIGUSR1, on_alternate, SA_ONSTACK);
	work(in_parent);
	raise(SIGUSR1);

	/* As small as the kernel accepts, which on many CPUs is smaller than a signal's frame. */
	for (alternate.ss_size = 2048; sigaltstack(&alternate, NULL); alternate.ss_size += 1024)
		must(errno == ENOMEM);
	burn(afterwards, 0.011 + burn_time());
	must(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, &old) == 0);
	must(old.ss_sp == alternate.ss_sp && old.ss_size == alternate.ss_size);
	must(sigaltstack(NULL, &old) == 0 && old.ss_flags == SS_DISABLE);
	print_seen();
}

/* Many of these signals interrupt the profiler's own handler, and none returns to it. */
static void jumps(void)
{
	const struct itimerval often = {{0, 97}, {0, 97}};

	catch (SIGALRM, jump, 0);
	if (!sigsetjmp(escape, 1))
		setitimer(ITIMER_REAL, &often, NULL);
	while (seen[SIGALRM] < 200)
		in_parent(1000);
	signal(SIGALRM, SIG_IGN);
	setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
	work(afterwards);
}

/* Some of these signals come just as the other one's handler starts, on the same stack. */
static void two_on_alternate(void)
{
	static const struct {
		int number;
		long period;
	} clocks[] = {{SIGUSR1, 53003}, {SIGUSR2, 47001}};
	timer_t timers[2];

	alternate = (stack_t){.ss_sp = guarded(65536), .ss_size = 65536};
	must(sigaltstack(&alternate, NULL) == 0);
	for (int i = 0; i < 2; i++) {
		const struct timespec period = {0, clocks[i].period};
		struct sigevent event = {.sigev_signo = clocks[i].number};

		catch (clocks[i].number, count, SA_ONSTACK);
		must(timer_create(CLOCK_MONOTONIC, &event, &timers[i]) == 0);
		must(timer_settime(timers[i], 0, &(struct itimerspec){period, period}, NULL) == 0);
	}
	while (seen[SIGUSR1] < 3000 || seen[SIGUSR2] < 3000)
		in_parent(1000);
	must(timer_delete(timers[0]) == 0 && timer_delete(timers[1]) == 0);
	burn(afterwards, 0.011 + burn_time());
}

enum {
	BURST = 3,
	HEAP = 50,
	QUEUED = 300 * BURST,
};
static pthread_t receiver;

static void take_in_order(const siginfo_t *info)
{
	must(info->si_value.sival_int == seen[info->si_signo]++);
}

/* Runs on the thread's own stack. The second signal's handler also takes what waits behind it. */
static void on_queued(int number, siginfo_t *info, void *context __attribute__((unused)))
{
	sigset_t same = {{1UL << (number - 1)}};
	stack_t stack;

	must(sigaltstack(NULL, &stack) == 0 && stack.ss_sp == alternate.ss_sp && !stack.ss_flags);
	take_in_order(info);
	while (number > SIGRTMIN && sigtimedwait(&same, info, &(struct timespec){0}) > 0)
		take_in_order(info);
}

static void *send_bursts(void *arg)
{
	for (int value = 0; value < QUEUED; value++) {
		if (value % BURST == 0)
			usleep(50);
		must(pthread_sigqueue(receiver, SIGRTMIN, (union sigval){value}) == 0);
		must(pthread_sigqueue(receiver, SIGRTMIN + 1, (union sigval){value}) == 0);
	}
	return arg;
}

static void queue_order(void)
{
	const struct sigaction action = {.sa_sigaction = on_queued, .sa_flags = SA_SIGINFO};
	pthread_t sender;

	alternate = (stack_t){.ss_sp = guarded(65536), .ss_size = 65536};
	receiver = pthread_self();
	must(sigaltstack(&alternate, NULL) == 0);
	must(sigaction(SIGRTMIN, &action, NULL) == 0 &&
	     sigaction(SIGRTMIN + 1, &action, NULL) == 0);
	must(pthread_create(&sender, NULL, send_bursts, NULL) == 0);
	while (seen[SIGRTMIN] < QUEUED || seen[SIGRTMIN + 1] < QUEUED)
		in_parent(1000);
	must(pthread_join(sender, NULL) == 0);
	print_seen();
}

static void *send_heaps(void *arg)
{
	for (int i = 0; i < QUEUED; i++) {
		if (i % HEAP == 0)
			usleep(700);
		must(pthread_sigqueue(receiver, SIGRTMIN, (union sigval){0}) == 0);
	}
	return arg;
}

static void count_nested(int number)
{
	sigset_t mask;

	must(sigprocmask(SIG_BLOCK, NULL, &mask) == 0 && !sigismember(&mask, number));
	__atomic_fetch_add(&seen[number], 1, __ATOMIC_RELAXED);
}

/* The kernel puts the frames of all that wait on the stack at once. */
static void nested_heaps(void)
{
	pthread_t sender;

	receiver = pthread_self();
	catch (SIGRTMIN, count_nested, SA_NODEFER);
	must(pthread_create(&sender, NULL, send_heaps, NULL) == 0);
	while (seen[SIGRTMIN] < QUEUED)
		in_parent(1000);
	must(pthread_join(sender, NULL) == 0);
	print_seen();
}

static void *spin(void *arg)
{
	pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL); /* NOLINT */
	for (;;)
		in_child(100000);
	return arg;
}

static void *doze(void *arg)
{
	pause();
	return arg;
}

static void cancels(void)
{
	for (int round = 0; round < 4; round++) {
		pthread_t thread;
		void *result;

		must(pthread_create(&thread, NULL, round % 2 ? doze : spin, NULL) == 0);
		usleep(2000);
		must(pthread_cancel(thread) == 0);
		must(pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
	}
	work(afterwards);
}

RUN_SCENARIOS(SCENARIO(own_handlers), SCENARIO(block_all), SCENARIO(sleeps), SCENARIO(keeps_errno),
	      SCENARIO(small_stack), SCENARIO(coroutine), SCENARIO(alternate_stack),
	      SCENARIO(jumps), SCENARIO(two_on_alternate), SCENARIO(queue_order),
	      SCENARIO(nested_heaps), SCENARIO(cancels))
