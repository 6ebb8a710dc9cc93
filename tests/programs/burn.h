/* Functions that do nothing but use CPU time under their own names. */
#pragma once

#include <stdbool.h>
#include <time.h>

#ifdef __clang__
#define DISTINCT __attribute__((noinline, aligned(64)))
#else
#define DISTINCT __attribute__((noipa, aligned(64)))
#endif

/* Each step waits for the one before, so its cost is the same wherever the loop lies. */
#define BURNER(name) \
	void name(unsigned long steps); \
	DISTINCT void name(unsigned long steps) \
	{ \
		for (unsigned long value = 3; steps; steps--) { \
			value *= value; \
			__asm__ volatile("" : "+r"(value)); \
		} \
	}

static inline double clock_seconds(clockid_t clock)
{
	struct timespec now = {0};

	clock_gettime(clock, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static inline double cpu_seconds(void)
{
	return clock_seconds(CLOCK_THREAD_CPUTIME_ID);
}

/*
 * Whether the thread has used less CPU time than that. It asks as seldom as it can: on a busy
 * machine each asking may end the time slice, and a thread that never runs at a tick gets no timer
 * samples.
 */
static inline bool cpu_below(double seconds)
{
	static __thread double asked_for, not_before;
	const double now = clock_seconds(CLOCK_MONOTONIC);

	if (seconds != asked_for || now >= not_before)
		not_before = now + seconds - cpu_seconds();
	asked_for = seconds;
	return now < not_before;
}

static inline void burn(void (*burner)(unsigned long), double seconds)
{
	for (const double end = cpu_seconds() + seconds; cpu_below(end);)
		burner(100000);
}
