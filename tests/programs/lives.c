/* Programs whose time goes to known places, for profiles that attach to them or show their waits.
 */
#include "tests/programs/scenario.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>

BURNER(in_thread)
BURNER(in_late_thread)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int ends[2];

static pthread_t start(void *(*body)(void *))
{
	pthread_attr_t attr;
	pthread_t thread;

	must(!pthread_attr_init(&attr) && !pthread_attr_setstacksize(&attr, 1 << 18));
	must(!pthread_create(&thread, &attr, body, NULL));
	return thread;
}

/* The test starts its profiler once this file is there. A forgotten program ends by itself. */
static void announce(void)
{
	alarm(300);
	must(close(creat("ready", 0666)) == 0);
}

static void await_file(const char *name)
{
	while (access(name, F_OK))
		usleep(2000);
}

DISTINCT static void on_lock(void)
{
	must(!pthread_mutex_lock(&lock));
}

DISTINCT static void on_pipe(void)
{
	char byte;

	must(read(ends[0], &byte, 1) == 1);
}

DISTINCT static void on_sleep(void)
{
	must(!usleep(200000));
}

DISTINCT static void on_cpu(void)
{
	burn(in_thread, 0.05);
	__asm__ volatile("");
}

/* A busy machine stretches each step, so it says how long they really took, in seconds. */
#define TIMED(step) \
	do { \
		const double before = clock_seconds(CLOCK_MONOTONIC); \
		step(); \
		printf(#step " %f\n", clock_seconds(CLOCK_MONOTONIC) - before); \
	} while (0)

static void *waiter(void *arg)
{
	prctl(PR_SET_NAME, "waiter");
	TIMED(on_lock);
	TIMED(on_pipe);
	TIMED(on_sleep);
	TIMED(on_cpu);
	return arg;
}

static void waits(void)
{
	must(!pipe(ends) && !pthread_mutex_lock(&lock));

	const pthread_t thread = start(waiter);

	usleep(450000);
	pthread_mutex_unlock(&lock);
	usleep(300000);
	must(write(ends[1], "", 1) == 1);
	pthread_join(thread, NULL);
}

static void *stuck(void *arg)
{
	on_pipe();
	return arg;
}

static void *busy(void *arg)
{
	prctl(PR_SET_NAME, "busy");
	for (;;)
		in_thread(100000);
	return arg;
}

/* That many threads, which were blocked before any profiler came and never wake. */
static void crowd(void)
{
	must(!pipe(ends));
	for (long count = strtol(scenario_argument, NULL, 10); count--;)
		start(stuck);
	usleep(20000);
	announce();
	pause();
}

static void pair(void)
{
	start(busy);
	announce();
	for (;;)
		in_parent(100000);
}

static void *late_thread(void *arg)
{
	work(in_late_thread);
	return arg;
}

/* Once there is a file "go", it starts a thread and then a process, and ends. */
static void late(void)
{
	announce();
	await_file("go");
	pthread_join(start(late_thread), NULL);

	const pid_t child = fork();

	if (!child) {
		work(in_child);
		_exit(0);
	}
	print_status_of(child);
	work(afterwards);
}

static void *relay(void *arg)
{
	for (int i = 0; i < 20; i++) {
		in_thread(20000);
		usleep(500);
	}
	return arg;
}

/* Threads start and end all the time, so some do while a profiler attaches. */
static void churn(void)
{
	pthread_t threads[16];

	for (size_t i = 0;; i++) {
		if (i >= 16)
			pthread_join(threads[i % 16], NULL);
		threads[i % 16] = start(relay);
		if (i == 16)
			announce();
	}
}

static void phases(void)
{
	work(in_parent);
	usleep(700000);
	work(afterwards);
}

DISTINCT static void ask_kernel(unsigned long steps __attribute__((unused)))
{
	static char bytes[1 << 16];
	static int source;

	source = source ?: open("/dev/urandom", O_RDONLY);
	must(read(source, bytes, sizeof(bytes)) > 0);
}

/* A quarter of its time is its own, and the rest the kernel's. */
static void kernel(void)
{
	work(in_parent);
	burn(ask_kernel, 3 * burn_time());
}

static void *brief(void *arg)
{
	in_thread(200000);
	return arg;
}

/* Threads that are each shorter than a sampling period do 40% of the work. */
static void halves(void)
{
	for (int i = 0; i < 300; i++) {
		pthread_join(start(brief), NULL);
		in_parent(300000);
	}
}

/* It puts a copy in place of the page that in_child() is on, as huge-page loaders do. */
static void moved(void)
{
	const size_t size = (size_t)getpagesize();
	char *page = (char *)((size_t)in_child & -size);
	void *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memcpy(copy, page, size);
	__builtin___clear_cache(copy, (char *)copy + size);
	must(!mprotect(copy, size, PROT_READ | PROT_EXEC));
	must(mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, page) == page);
	announce();
	work(in_child);
}

static void *pool(void *arg)
{
	prctl(PR_SET_NAME, "pool");
	pthread_join(start(late_thread), NULL);
	if (fork() == 0) {
		work(in_child);
		_exit(0);
	}
	wait(NULL);
	return arg;
}

/* A thread with the process's first name, and a thread and a process with another thread's. */
static void heirs(void)
{
	pthread_join(start(late_thread), NULL);
	pthread_join(start(pool), NULL);
	prctl(PR_SET_NAME, "later");
}

RUN_SCENARIOS(SCENARIO(heirs), SCENARIO(waits), SCENARIO(crowd), SCENARIO(pair), SCENARIO(late),
	      SCENARIO(churn), SCENARIO(phases), SCENARIO(kernel), SCENARIO(halves),
	      SCENARIO(moved))
