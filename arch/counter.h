/* The CPU's own clock, which some runtimes put in their jitdump files. */
#pragma once

#include <stdint.h>

static inline uint64_t arch_counter(void)
{
#if defined(__x86_64__)
	return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
	uint64_t count;

	__asm__ volatile("mrs %0, cntvct_el0" : "=r"(count));
	return count;
#else
	return __builtin_ppc_get_timebase();
#endif
}
