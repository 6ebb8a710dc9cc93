/*
 * depths SECONDS CALLS BYTES [thread|guard]: works under that many calls, each with a frame of that
 * size. left() always leads to left_leaf() and right() to right_leaf(), and they change every few
 * microseconds, so a stack that is put together from two moments shows.
 */
#include "tests/programs/burn.h"

#include <alloca.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

BURNER(left_leaf)
BURNER(right_leaf)

static double seconds;
static unsigned long calls, bytes, steps;

DISTINCT static void nest(unsigned long more, void (*leaf)(unsigned long))
{
	volatile char *room = alloca(bytes);

	*room = 1;
	if (more > 1)
		nest(more - 1, leaf);
	else
		leaf(steps);
	*room = 0;
}

#define SIDE(name) \
	DISTINCT static void name(void) \
	{ \
		nest(calls, name##_leaf); \
		__asm__ volatile(""); \
	}
SIDE(left)
SIDE(right)

DISTINCT static void *alternate(void *arg)
{
	for (unsigned long round = 0; cpu_below(seconds); round++) {
		steps = 100 * calls + 10000 + round * 7919 % 10000;
		left();
		right();
	}
	return arg;
}

/* As a program does that keeps its coroutines' stacks in an array. */
static int under_guard(void)
{
	const size_t page = (size_t)getpagesize();
	char *room = alloca(2 * page), *guard = room + -(uintptr_t)room % page;

	return mprotect(guard, page, PROT_NONE) || alternate(NULL) ||
	       mprotect(guard, page, PROT_READ | PROT_WRITE);
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc < 4)
		return 2;
	seconds = strtod(argv[1], NULL);
	calls = strtoul(argv[2], NULL, 10);
	bytes = strtoul(argv[3], NULL, 10);
	if (argc == 4)
		return alternate(NULL) != NULL;
	if (*argv[4] == 'g')
		return under_guard();
	return pthread_create(&thread, NULL, alternate, NULL) || pthread_join(thread, NULL);
}
