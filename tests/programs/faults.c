/* Page faults in known places, and work that keeps to a clock. */
#include "tests/programs/scenario.h"

#include <pthread.h>
#include <stdint.h>
#include <sys/mman.h>

enum {
	STRIDE = 65536, /* a page on any machine */
	ROUNDS = 4000,
};

DISTINCT static void poke(volatile char *start, size_t pages)
{
	for (size_t i = 0; i < pages; i++)
		start[i * STRIDE] = 1;
}

static char *map(size_t pages, int fd)
{
	char *start = mmap(NULL, pages * STRIDE, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);

	must(start != MAP_FAILED);
	madvise(start, pages * STRIDE, MADV_NOHUGEPAGE);
	return start;
}

static void *alternate(void *unused)
{
	char *start = map(8, -1);

	for (int i = 0; i < ROUNDS; i++) {
		poke(start, 8);
		afterwards(20000);
		madvise(start, 8 * (size_t)STRIDE, MADV_DONTNEED);
	}
	return unused;
}

/* Two threads' functions take turns far faster than samples come, and only poke() faults. */
static void turns(void)
{
	pthread_t thread;

	must(!pthread_create(&thread, NULL, alternate, NULL));
	alternate(NULL);
	must(!pthread_join(thread, NULL));
}

/* Each is too small for a huge page. */
static char grid[24 * STRIDE] __attribute__((aligned(STRIDE)));
static char table[12 * STRIDE] __attribute__((aligned(STRIDE))) = {1};
volatile long watched;

DISTINCT static void deepen(void)
{
	char frame[48 * STRIDE];

	madvise((void *)((uintptr_t)frame & -(uintptr_t)STRIDE), sizeof(frame), MADV_NOHUGEPAGE);
	poke(frame, 48);
}

/* 24 faults in grid, 12 in table, 28 on the heap, 48 on the stack, 200 in no file, 100 in one. */
static void places(void)
{
	const int fd = open("mapped.bin", O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	must(fd >= 0 && !ftruncate(fd, 100 * (off_t)STRIDE));
	if (scenario_argument) {
		must(!close(open("ready", O_WRONLY | O_CREAT | O_CLOEXEC, 0600)));
		while (access("go", F_OK))
			usleep(1000);
	}
	poke(grid, 24);
	poke(table, 12);
	poke((char *)sbrk(29 * (intptr_t)STRIDE) + STRIDE - 1, 28);
	deepen();
	poke(map(200, -1), 200);
	poke(map(100, fd), 100);
	for (int i = 0; i < 500; i++)
		watched = i;
	/* An attached profiler reads the mappings when it meets the first address. */
	if (scenario_argument)
		usleep(300000);
}

static void address(void)
{
	printf("%p\n", (void *)&watched);
}

/* Half of each 10 ms of CPU time in each function. */
static void cycle(void)
{
	for (int half = 1; half <= 400; half++)
		while (cpu_seconds() < half * 0.005)
			(half % 2 ? in_parent : in_child)(20000);
}

RUN_SCENARIOS(SCENARIO(turns), SCENARIO(places), SCENARIO(address), SCENARIO(cycle))
