/*
 * steps COUNT [DEPTH]: does a fixed amount of work, spread over a few hundred addresses, DEPTH
 * calls below main(). It prints the nanoseconds of CPU time that it took.
 */
#include "tests/programs/burn.h"

#include <stdio.h>
#include <stdlib.h>

DISTINCT static void descend(long count, long depth)
{
	unsigned long value = 3;

	if (depth > 1)
		descend(count, depth - 1);
	for (long left = depth > 1 ? 0 : count; left > 0; left -= 256) {
#pragma GCC unroll 256
		for (int i = 0; i < 256; i++) {
			value *= value;
			__asm__ volatile("" : "+r"(value));
		}
	}
	/* Keeps the call above from becoming a jump. */
	__asm__ volatile("");
}

int main(int argc, char **argv)
{
	const double start = cpu_seconds();

	descend(argc > 1 ? strtol(argv[1], NULL, 10) : 0, argc > 2 ? strtol(argv[2], NULL, 10) : 1);
	printf("%.0f\n", (cpu_seconds() - start) * 1e9);
	return 0;
}
