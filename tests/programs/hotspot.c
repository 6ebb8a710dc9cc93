/* hotspot [SECONDS]: nearly all of that CPU time goes to one instruction of spin(). */
#include "tests/programs/burn.h"

#include <stdlib.h>

void spin(unsigned long steps);

DISTINCT void spin(unsigned long steps)
{
#ifdef __powerpc64__
	/* Under emulation all instructions cost the same, so this one jumps to itself. */
	__asm__ volatile("mtctr %0; bdnz ." : : "r"(steps) : "ctr");
#else
	for (unsigned long value = 3; steps; steps--) {
		value = ~0UL / (value | 1);
		__asm__ volatile("" : "+r"(value));
	}
#endif
}

int main(int argc, char **argv)
{
	burn(spin, argc > 1 ? strtod(argv[1], NULL) : 1);
	return 0;
}
