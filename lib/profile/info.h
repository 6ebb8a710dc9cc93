/* How a run's samples were taken, and what becomes of that when runs are added up. */
#pragma once

#include "base/error.h"
#include "profile/events.h"
#include "profile/metrics.h"
#include "profile/warnings.h"

/* The target's CPU time, and how much of it was under sampling. All are 0 if it is not known. */
struct profile_cpu {
	uint64_t user_ns, system_ns, covered_ns;
};

/* A zeroed one describes no run. It owns the strings, and each may be NULL. */
struct profile_info {
	char *command;
	char *backend;
	char *reason;      /* why that back end */
	char *filter;      /* which samples were kept, if not all */
	char *filtered_by; /* the options that chose them */
	char *failure;  /* how the command failed, if it did; of a merger, the first that failed */
	char *columns;  /* as its file named them, which may differ in modifiers from another's */
	size_t sources; /* how many profiles it is the sum of */
	uint64_t samples;
	uint64_t unseen;  /* the weight that a filter had to decide on without the whole stack */
	uint64_t dropped; /* the samples that filters took out */
	uint64_t lost;
	uint64_t period; /* the mean weight of a sample that was asked for, or 0 */
	double rate;     /* samples per second of CPU time as measured, or 0 if it was not */
	uint64_t start_ns, duration_ns; /* since 1970 */
	struct profile_cpu cpu;
	bool user_only;               /* time in the kernel was not sampled */
	struct profile_events events; /* the lead first; none if the source did not say */
	struct profile_metrics metrics;
	struct warnings warnings;
};

/* Adds another run. Sums are kept, and of the rest only what all the runs agree on. */
struct error *profile_info_add(struct profile_info *info, const struct profile_info *more);

void profile_info_free(struct profile_info *info);

static inline bool profile_has_cpu(const struct profile_info *info)
{
	return info->cpu.user_ns || info->cpu.system_ns;
}

/* From 0 to 1, if the CPU time is known. It is rounded as reports show it, to a thousandth. */
static inline double profile_covered(const struct profile_info *info)
{
	const double all = (double)info->cpu.user_ns + (double)info->cpu.system_ns;

	return __builtin_round(1000 * (double)info->cpu.covered_ns / all) / 1000;
}
