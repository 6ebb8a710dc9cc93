/*
 * Threads that share a region, in several patterns. `crowd SCENARIO THREADS` keeps its own record
 * of the calls, and prints the time in which any thread was inside.
 */
#include "tests/programs/scenario.h"

#include "agent/pmutool.h"
#include "tests/programs/spin.h"

#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>

enum {
	MOST_THREADS = 64,
	MOST_CALLS = 200000,
	PAGES = 50,
	INSTRUCTIONS = 1000000,
};

static struct stay {
	double from, to;
	int cluster; /* of two CPUs, in which it ended */
} stays[MOST_CALLS];
static size_t stay_count;
static long threads;
static pthread_barrier_t barrier;

static void touch(size_t pages)
{
	const size_t page = (size_t)getpagesize();
	char *fresh = mmap(NULL, pages * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			   -1, 0);

	must(fresh != MAP_FAILED);
	madvise(fresh, pages * page, MADV_NOHUGEPAGE);
	for (size_t i = 0; i < pages; i++)
		((volatile char *)fresh)[i * page] = 1;
	munmap(fresh, pages * page);
}

static void stay(void (*inside)(void))
{
	const double from = clock_seconds(CLOCK_MONOTONIC);

	pmutool_region_begin("shared");
	inside();
	pmutool_region_end("shared");

	const double to = clock_seconds(CLOCK_MONOTONIC);

	stays[__atomic_fetch_add(&stay_count, 1, __ATOMIC_RELAXED)] =
		(struct stay){from, to, sched_getcpu() / 2};
}

static void nap(void)
{
	usleep(40000);
}

static void touch_and_nap(void)
{
	touch(PAGES);
	nap();
}

static void spin_and_nap(void)
{
	spin(INSTRUCTIONS);
	nap();
}

static int by_start(const void *a, const void *b)
{
	const double left = ((const struct stay *)a)->from, right = ((const struct stay *)b)->from;

	return (left > right) - (left < right);
}

static void on_threads(void *(*run)(void *))
{
	static long numbers[MOST_THREADS];
	pthread_t ids[MOST_THREADS];

	threads = scenario_argument ? strtol(scenario_argument, NULL, 10) : 4;
	must(threads >= 1 && threads <= MOST_THREADS);
	pthread_barrier_init(&barrier, NULL, (unsigned int)threads);
	for (long i = 0; i < threads; i++) {
		numbers[i] = i;
		must(pthread_create(&ids[i], NULL, run, &numbers[i]) == 0);
	}
	for (long i = 0; i < threads; i++)
		must(pthread_join(ids[i], NULL) == 0);
}

/* Of the stays in that cluster, or of all if it is -1. */
static double union_in(int cluster)
{
	double sum = 0, until = 0;

	qsort(stays, stay_count, sizeof(*stays), by_start);
	for (const struct stay *each = stays; each < stays + stay_count; each++) {
		if (cluster >= 0 && each->cluster != cluster)
			continue;
		if (each->to > until)
			sum += each->to - (each->from > until ? each->from : until);
		until = each->to > until ? each->to : until;
	}
	return sum;
}

static void print_union(void)
{
	printf("%.9f\n", union_in(-1));
}

/* A thread's first call sets it up, which is no part of what is timed. */
static long get_ready(const void *number)
{
	touch(1);
	pmutool_region_begin("first");
	pmutool_region_end("first");
	pthread_barrier_wait(&barrier);
	return *(const long *)number;
}

/* The threads come one after another, and twice, so that neither the sum nor the longest is it. */
static void stagger(const void *number, void (*inside)(void))
{
	const long place = get_ready(number);

	for (int i = 0; i < 2; i++) {
		usleep((useconds_t)(place * 60000 / threads));
		stay(inside);
		pthread_barrier_wait(&barrier);
		usleep(20000);
	}
}

static void *stagger_faults(void *number)
{
	stagger(number, touch_and_nap);
	return NULL;
}

static void faults(void)
{
	on_threads(stagger_faults);
	print_union();
}

/* Each thread keeps to one CPU: the first so many, in turn, where CPUS is set. */
static void *stagger_spins(void *number)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET((size_t)(*(long *)number % strtol(getenv("CPUS") ?: "1", NULL, 10)), &cpus);
	must(sched_setaffinity(0, sizeof(cpus), &cpus) == 0);
	stagger(number, spin_and_nap);
	return NULL;
}

static void spins(void)
{
	on_threads(stagger_spins);
	print_union();
}

/* One cluster's threads may be late, so each has its own time. */
static void clusters(void)
{
	on_threads(stagger_spins);
	printf("%.9f %.9f\n", union_in(0), union_in(1));
}

static void blink(void)
{
	usleep(50);
}

static void *blink_often(void *number)
{
	prctl(PR_SET_TIMERSLACK, 1);
	get_ready(number);
	for (long i = 0; i < strtol(getenv("CALLS") ?: "1000", NULL, 10); i++) {
		stay(blink);
		usleep((useconds_t)(1 + i * 37 % 150));
	}
	return NULL;
}

/* Calls that are shorter than a tick. */
static void blinks(void)
{
	on_threads(blink_often);
	print_union();
}

static void *touch_unevenly(void *number)
{
	const long place = get_ready(number);
	char name[16];

	snprintf(name, sizeof(name), "worker %d", (int)place);
	prctl(PR_SET_NAME, name);
	pmutool_region_begin("shared");
	touch((size_t)(place + 1) * 1000);
	pmutool_region_end("shared");
	return NULL;
}

static void uneven(void)
{
	on_threads(touch_unevenly);
}

/* The second thread is inside only while the first is paused. */
static void *pause_or_cover(void *number)
{
	const bool pauses = get_ready(number) == 0;

	if (pauses) {
		pmutool_region_begin("shared");
		nap();
		pmutool_pause();
	}
	pthread_barrier_wait(&barrier);
	if (!pauses)
		stay(nap);
	pthread_barrier_wait(&barrier);
	if (pauses) {
		pmutool_resume();
		pmutool_region_end("shared");
	}
	return NULL;
}

static void paused(void)
{
	on_threads(pause_or_cover);
}

static void *be_busy(void *unused)
{
	touch(3000);
	return unused;
}

static void *be_idle(void *unused)
{
	usleep(200000);
	return unused;
}

static void strangers(void)
{
	pmutool_region_begin("beside idle threads");
	on_threads(be_idle);
	pmutool_region_end("beside idle threads");
	pmutool_region_begin("beside busy threads");
	on_threads(be_busy);
	pmutool_region_end("beside busy threads");
}

static void *touch_steadily(void *number)
{
	get_ready(number);
	pmutool_region_begin("shared");
	for (int i = 0; i < 10; i++) {
		spin(INSTRUCTIONS * 10UL);
		touch_and_nap();
	}
	pmutool_region_end("shared");
	return NULL;
}

/* One call that lasts for many intervals. */
static void steady(void)
{
	on_threads(touch_steadily);
}

static void *touch_and_wait(void *number)
{
	const char *end = getenv("END");

	touch_unevenly(number);
	pthread_barrier_wait(&barrier);
	if (*(const long *)number == 0 && end) {
		usleep(300000);
		if (strcmp(end, "exit") == 0)
			exit(0);
		raise(SIGKILL);
	}
	pause();
	return NULL;
}

/* The threads are still there when the process is ended, or ends as END says. */
static void waiting(void)
{
	on_threads(touch_and_wait);
}

static void move_on(void)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(2, &cpus);
	nap();
	pthread_barrier_wait(&barrier);
	must(sched_setaffinity(0, sizeof(cpus), &cpus) == 0);
	pmutool_region_begin("moved");
	nap();
	pmutool_region_end("moved");
}

static void *stay_and_move(void *number)
{
	get_ready(number);
	stay(move_on);
	return NULL;
}

/* Halfway through their call, the threads all go to CPU 2. */
static void moving(void)
{
	on_threads(stay_and_move);
	print_union();
}

RUN_SCENARIOS(SCENARIO(faults), SCENARIO(spins), SCENARIO(blinks), SCENARIO(uneven),
	      SCENARIO(paused), SCENARIO(strangers), SCENARIO(steady), SCENARIO(waiting),
	      SCENARIO(moving), SCENARIO(clusters))
