/*
 * What main.c shares with the functions that `generate` writes. Each is given a hash of its
 * callers' numbers, adds its own, and notes the result. `route` decides whom it calls.
 */
#pragma once

#include <alloca.h>
#include <stdint.h>
#include <time.h>

#ifdef __clang__
#define APART __attribute__((noinline))
#else
#define APART __attribute__((noipa))
#endif

/* `judge` has these too. */
enum {
	PATHS = 1 << 22,
	FACTOR = 1664525,
	STUB = 1,
	CLOCK = 2,
};

typedef uint32_t tangle_function(uint32_t path, uint32_t route);

extern unsigned char seen[PATHS];

#define NOTE(path, number) \
	({ \
		const uint32_t next = ((path)*FACTOR + (number)) % PATHS; \
		((volatile unsigned char *)seen)[next] = 1; \
		next; \
	})

/* So that the compiler must work it out, and keep it. */
#define USE(value) __asm__ volatile("" : : "r"(value) : "memory")

/* Takes about that many bytes of stack, and then goes on to the usual functions. */
uint32_t d3(uint32_t path, uint32_t route, long bytes);
