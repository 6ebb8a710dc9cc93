/* A known number of instructions. */
#pragma once

#include "tests/programs/burn.h"

#define NOPS "1: .rept 498\nnop\n.endr\n"

/*
 * Runs that many instructions. They are nearly all nops, which an emulator runs quickly. The loop
 * must lie in one page, since QEMU's POWER counts hardly any of one that runs over a page's end.
 */
DISTINCT __attribute__((unused, aligned(4096))) static void spin(unsigned long instructions)
{
	unsigned long steps = instructions / 500;

#if defined(__x86_64__)
	__asm__ volatile(NOPS "dec %0; jnz 1b" : "+r"(steps));
#elif defined(__aarch64__)
	__asm__ volatile(NOPS "subs %0, %0, 1; b.ne 1b" : "+r"(steps) : : "cc");
#else
	__asm__ volatile(NOPS "addic. %0, %0, -1; bne 1b" : "+r"(steps) : : "cr0", "xer");
#endif
}
