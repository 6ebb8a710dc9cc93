/* What calls.c and its library share. */
#pragma once

#include <stdint.h>

/* Keeps a function whole and under its own name, whatever the optimiser would like. */
#ifdef __clang__
#define WHOLE __attribute__((noinline))
#else
#define WHOLE __attribute__((noipa))
#endif

/* Work that the compiler cannot remove. After a call, it also rules out a tail call. */
__attribute__((always_inline)) static inline void churn(uint64_t rounds)
{
	for (uint64_t i = 0; i < rounds; i++)
		__asm__ volatile("" : "+r"(i));
}

void library_leaf(void);
void library_call(void (*callback)(void));
