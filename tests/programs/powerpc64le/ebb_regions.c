/* Counts that are hard to come by under EBB: those of other threads, and those in the kernel. */
#include "tests/programs/scenario.h"

#include "agent/pmutool.h"

#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/time.h>
#include <sys/uio.h>

#define LENGTH(array) (sizeof(array) / sizeof(*(array)))

enum {
	WORK = 5000000, /* less than the watchdog's period */
	TRANSFER = 4 << 20,
	MOST_THREADS = 16,
};

static pthread_t threads[MOST_THREADS];
static size_t thread_count;
static sem_t worked;
static int idle_pipe[2], full_pipe[2];
static char transfer[TRANSFER];
static unsigned long looped;
static volatile sig_atomic_t may_wake;

/* Runs that many instructions: nops, which QEMU runs quickly, and counts if they share a page. */
DISTINCT static void spin(unsigned long instructions)
{
	unsigned long steps = instructions / 500;

	__asm__ volatile(".balign 2048\n1: .rept 498\nnop\n.endr\naddic. %0, %0, -1; bne 1b"
			 : "+r"(steps)
			 :
			 : "cr0", "xer");
}

static void in_pause(void)
{
	must(pause() == -1 && errno == EINTR);
}

static void in_sleep(void)
{
	must(sleep(1000) > 0);
}

static void in_poll(void)
{
	must(poll(NULL, 0, 1000000) == -1 && errno == EINTR);
}

static void in_epoll(void)
{
	must(epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, -1) == -1 && errno == EINTR);
}

static void in_read(void)
{
	must(read(idle_pipe[0], &(char){0}, 1) == -1 && errno == EINTR);
}

static void in_futex(void)
{
	sem_t never;

	must(sem_init(&never, 0, 0) == 0 && sem_wait(&never) == -1 && errno == EINTR);
}

static void in_sigwait(void)
{
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	must(sigwaitinfo(&all, NULL) == SIGUSR1);
}

static void in_write(void)
{
	must(write(full_pipe[1], transfer, TRANSFER) == TRANSFER);
}

static void in_loop(void)
{
	while (!may_wake) {
		spin(5000);
		__atomic_fetch_add(&looped, 5000, __ATOMIC_RELAXED);
	}
}

static void block_by_raw_call(uint64_t mask)
{
	must(syscall(SYS_rt_sigprocmask, SIG_BLOCK, &mask, NULL, sizeof(mask)) == 0);
}

static void out_of_reach(void)
{
	block_by_raw_call(UINT64_MAX);
	in_pause();
}

static void *work_and_wait(void *wait)
{
	spin(WORK);
	sem_post(&worked);
	((void (*)(void))wait)();
	must(may_wake);
	return NULL;
}

static void start(void (*wait)(void))
{
	if (!thread_count)
		must(sem_init(&worked, 0, 0) == 0 && pipe(idle_pipe) == 0 && pipe(full_pipe) == 0);
	must(pthread_create(&threads[thread_count++], NULL, work_and_wait, wait) == 0);
	must(sem_wait(&worked) == 0);
	usleep(1000);
}

static void start_waiters(void)
{
	static void (*const waits[])(void) = {in_pause, in_sleep,   in_poll, in_epoll, in_read,
					      in_futex, in_sigwait, in_loop, in_loop};

	for (size_t i = 0; i < LENGTH(waits); i++)
		start(waits[i]);
}

/* Ends in the way that the argument names. */
static void leave(void)
{
	if (strcmp(scenario_argument, "exec") == 0)
		execl("/proc/self/exe", "ebb_regions", "nothing", NULL);
	else if (strcmp(scenario_argument, "_exit") == 0)
		_exit(0);
	else if (strcmp(scenario_argument, "kill") == 0)
		raise(SIGKILL);
	exit(0);
}

static void nothing(void)
{
}

/* Prints how many instructions the busy threads have run beyond their work. */
static void alive(void)
{
	start_waiters();
	printf("%lu\n", __atomic_load_n(&looped, __ATOMIC_RELAXED));
	leave();
}

/* The main thread's long sleep is no part of the work. */
static void unreachable(void)
{
	start(in_pause);
	start(out_of_reach);
	sleep(1);
	leave();
}

static void *drain(void *unused)
{
	size_t total = 0;

	for (ssize_t got; (got = read(full_pipe[0], &(char[4096]){0}, 4096)) > 0;) {
		total += (size_t)got;
		if (total == TRANSFER / 4)
			puts("flushed");
	}
	return unused;
}

/* exit() has more to flush than a pipe holds, and the reader is one of our own threads. */
static void flushes(void)
{
	static char buffer[TRANSFER];
	pthread_t reader;

	start(in_pause);

	FILE *stream = fdopen(full_pipe[1], "w");

	must(stream && setvbuf(stream, buffer, _IOFBF, sizeof(buffer)) == 0);
	for (int i = 0; i < 3; i++)
		must(fwrite(transfer, TRANSFER / 4, 1, stream) == 1);
	must(pthread_create(&reader, NULL, drain, NULL) == 0);
}

static void ignore(int number __attribute__((unused)))
{
}

static void failed_exec(void)
{
	const int junk = open("junk", O_WRONLY | O_CREAT, 0700);

	must(write(junk, "junk", 4) == 4 && close(junk) == 0);
	must(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = ignore}, NULL) == 0);
	start_waiters();
	start(in_write);
	for (int i = 0; i < 2; i++)
		must(execl("./junk", "junk", NULL) == -1 && errno == ENOEXEC);
	usleep(20000);
	may_wake = 1;
	for (ssize_t left = TRANSFER, got; left; left -= got)
		must((got = read(full_pipe[0], &(char[4096]){0}, 4096)) > 0);
	must(pthread_join(threads[--thread_count], NULL) == 0);
	for (size_t i = 0; i < thread_count; i++) {
		pthread_kill(threads[i], SIGUSR1);
		must(pthread_join(threads[i], NULL) == 0);
	}
	thread_count = 0;
	start(in_read);
	may_wake = 0;
	/* glibc does this with the signal that the agent has borrowed. */
	must(setgid(getgid()) == 0);
	puts("done");
}

/* One call that keeps the kernel busy. Prints its CPU time in nanoseconds. */
static void read_random(unsigned long megabytes)
{
	static struct iovec parts[1024];
	const int fd = open("/dev/urandom", O_RDONLY);

	for (size_t i = 0; i < LENGTH(parts); i++)
		parts[i] = (struct iovec){transfer, 1 << 20};

	const double before = clock_seconds(CLOCK_THREAD_CPUTIME_ID);

	pmutool_region_begin("call");
	must(readv(fd, parts, (int)megabytes) > 0);
	pmutool_region_end("call");
	printf("%.0f\n", (clock_seconds(CLOCK_THREAD_CPUTIME_ID) - before) * 1e9);
}

static void afterwards_in_region(void)
{
	pmutool_region_begin("after");
	spin(WORK);
	pmutool_region_end("after");
}

static void long_call(void)
{
	read_random(strtoul(scenario_argument, NULL, 10));
	afterwards_in_region();
}

static unsigned long first_pmc(void)
{
	unsigned long count;

	__asm__ volatile("mfspr %0,771" : "=r"(count));
	return count;
}

/* With the watchdog shut out, cheap instructions bring PMC1 to within so much of its overflow. */
static void approach_overflow(unsigned long margin)
{
	pmutool_region_begin("approach");
	block_by_raw_call(UINT64_C(1) << (SIGURG - 1));
	while (first_pmc() < 0x80000000 - margin)
		spin(100000);
	pmutool_region_end("approach");
}

static void late_call(void)
{
	approach_overflow(40000000);
	read_random(3);
	afterwards_in_region();
}

static void in_handler(int number __attribute__((unused)))
{
	afterwards_in_region();
}

/* The branch that has waited for the call's end finds the thread on its alternate stack. */
static void late_call_with_signal(void)
{
	must(sigaction(SIGALRM,
		       &(struct sigaction){.sa_handler = in_handler, .sa_flags = SA_ONSTACK},
		       NULL) == 0);
	approach_overflow(40000000);
	setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 100000}, NULL);
	read_random(1000);
}

static void user_overflow(void)
{
	approach_overflow(WORK / 2);
	afterwards_in_region();
}

RUN_SCENARIOS(SCENARIO(nothing), SCENARIO(alive), SCENARIO(unreachable), SCENARIO(flushes),
	      SCENARIO(failed_exec), SCENARIO(long_call), SCENARIO(late_call),
	      SCENARIO(late_call_with_signal), SCENARIO(user_overflow))
