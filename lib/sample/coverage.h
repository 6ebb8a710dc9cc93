/*
 * The reconciliation of a profile with the kernel's account of the target's CPU time.
 *
 * The time that was under sampling is covered. Any other time that was measured, such as the system
 * time in a profile of user space, is a gap. A suspect is something that went unsampled for a time
 * that nobody measured, such as a static program. Back ends supply all three, and
 * coverage_settle() turns them into the profile's `covered` and at most one warning.
 */
#pragma once

#include "profile/profile.h"

/* For a `sampled_ns` that nothing measures. All time outside the gaps then counts as covered. */
#define COVERAGE_UNMEASURED UINT64_MAX

struct coverage_gap {
	uint64_t ns;
	char *cause;
};

struct coverage {
	uint64_t user_ns, system_ns; /* the target's; both are 0 if they are not known */
	bool user_only;              /* the system time is a gap */
	const char *kernel_hint;     /* how to sample that too, or NULL */
	bool rough_split; /* the run was too short to measure that gap, so it is only a suspect */
	uint64_t sampled_ns; /* under sampling, whether or not its samples were lost */
	uint64_t slack_ns;   /* by how much that may fall short, since samples are discrete */
	uint64_t exits_ns;   /* the most that the ends of threads are likely to have taken */
	struct {
		VEC(struct coverage_gap);
	} gaps;
	struct strings suspects;
};

/* The cause follows a percentage, as in "12% while paused". A gap of 0 is ignored. */
__attribute__((format(printf, 3, 4))) void coverage_gap(struct coverage *coverage, uint64_t ns,
							const char *format, ...);

/* The cause is worded in the same way. */
__attribute__((format(printf, 2, 3))) void coverage_suspect(struct coverage *coverage,
							    const char *format, ...);

/* The part of all events' samples that was lost. */
double coverage_lost_fraction(const struct profile *profile);

/* Call it once, when the profile has its samples and its count of lost ones. */
void coverage_settle(struct coverage *coverage, struct profile *profile);

void coverage_free(struct coverage *coverage);
