/* Sets of CPU numbers, passed and copied as values. A zeroed one is empty. */
#pragma once

#include "base/error.h"

#include <stdint.h>

/* The largest NR_CPUS that any architecture's kernel offers. */
enum {
	CPUSET_MAX = 8192
};

struct cpuset {
	uint64_t words[CPUSET_MAX / 64];
};

/* Reads a CPU list such as "0-3,8". Empty text is the empty set. */
struct error *cpuset_parse(const char *text, struct cpuset *set);
/* As a CPU list; the caller frees it. */
char *cpuset_format(const struct cpuset *set);

/* A CPU outside 0..CPUSET_MAX-1 is in no set. */
void cpuset_add(struct cpuset *set, int cpu);
bool cpuset_has(const struct cpuset *set, int cpu);
/* The first member at or after `from`, or -1. */
int cpuset_next(const struct cpuset *set, int from);
size_t cpuset_count(const struct cpuset *set);

struct cpuset cpuset_and(const struct cpuset *a, const struct cpuset *b);
struct cpuset cpuset_or(const struct cpuset *a, const struct cpuset *b);
struct cpuset cpuset_minus(const struct cpuset *a, const struct cpuset *b);
bool cpuset_equal(const struct cpuset *a, const struct cpuset *b);

static inline bool cpuset_empty(const struct cpuset *set)
{
	return cpuset_next(set, 0) < 0;
}

#define cpuset_each(cpu, set) \
	for (int cpu = cpuset_next(set, 0); cpu >= 0; cpu = cpuset_next(set, cpu + 1))
