/*
 * maze SECONDS: nearly every sample has a stack that none had before. Whatever the way there, three
 * quarters of the time go to heavy() and a quarter to light().
 */
#include "tests/programs/burn.h"

#include <stdlib.h>

enum {
	DEPTH = 100
};

BURNER(heavy)
BURNER(light)

static volatile unsigned long returns;

static void left(int depth);
static void right(int depth);

#define TURN(name, step) \
	__attribute__((noinline)) static void name(int depth) \
	{ \
		if (depth) \
			(random() & 1 ? left : right)(depth - 1); \
		else if (random() % 4) \
			heavy(40000); \
		else \
			light(40000); \
		returns += (step); \
	}

TURN(left, 1)
TURN(right, 2)

int main(int argc, char **argv)
{
	while (cpu_below(argc > 1 ? strtod(argv[1], NULL) : 1))
		left(DEPTH);
	return 0;
}
