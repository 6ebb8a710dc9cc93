/*
 * steps COUNT: does a fixed amount of work, spread over a few hundred addresses, and prints the
 * nanoseconds of CPU time that it took.
 */
#include "tests/programs/burn.h"

#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
	const double start = cpu_seconds();
	unsigned long value = 3;

	for (long left = argc > 1 ? strtol(argv[1], NULL, 10) : 0; left > 0; left -= 256) {
#pragma GCC unroll 256
		for (int i = 0; i < 256; i++) {
			value *= value;
			__asm__ volatile("" : "+r"(value));
		}
	}
	printf("%.0f\n", (cpu_seconds() - start) * 1e9);
	return 0;
}
