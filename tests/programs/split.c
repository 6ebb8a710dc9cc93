/* split [SECONDS]: uses that much CPU time, three quarters in heavy() and a quarter in light(). */
#include "tests/programs/burn.h"

#include <stdio.h>
#include <stdlib.h>

BURNER(heavy)
BURNER(light)

int main(int argc, char **argv)
{
	const double seconds = argc > 1 ? strtod(argv[1], NULL) : 1;

	/* Rounds of uneven length, so that no fixed sampling period can keep step with them. */
	for (unsigned long round = 0; cpu_below(seconds); round++) {
		const unsigned long steps = 50000 + round * 7919 % 50000;

		heavy(3 * steps);
		light(steps);
	}
	puts("done");
	return 0;
}
