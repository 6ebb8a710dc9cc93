/* A handler that overwrites all that a C function may, and says at the end how often it ran. */
#include "agent/pmutool.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static unsigned long calls, others;

void pmutool_handler(const struct pmutool_sample *sample)
{
	char stack[60000];

	/* Touching all of it each time would take most of the emulator's time. */
	memset(stack, 0xa5, calls++ ? 64 : sizeof(stack));
	__asm__ volatile("" : : "r"(stack) : "memory");
	others += sample->other_count ? sample->others[0] : 0;
	errno = EILSEQ;
#ifdef __powerpc64__
	/* Only the first halves of VSRs 14-31 belong to the caller, as f14-f31. */
	__asm__ volatile(
		"vspltisb 0,-1\n"
		"mtvscr 0\n"
		".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13\n xxlor \\n,32,32\n .endr\n"
		".irp n,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
		" xxpermdi \\n,\\n,32,0\n .endr\n"
		".irp n,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19\n vmr \\n,0\n .endr\n"
		"mtfsfi 7,1\n mtfsfi 1,15\n"
		".irp n,0,3,4,5,6,7,8,9,10,11,12\n li \\n,-1\n .endr\n"
		"mtctr 0\n mtxer 0\n mtcrf 0xc7,0\n"
		:
		:
		: "r0", "r3", "r4", "r5", "r6", "r7", "r8", "r9", "r10", "r11", "r12", "ctr", "xer",
		  "cr0", "cr1", "cr5", "cr6", "cr7", "memory");
#endif
}

__attribute__((destructor)) static void report(void)
{
	fprintf(stderr, "clobber: %lu calls, %lu others\n", calls, others);
}
