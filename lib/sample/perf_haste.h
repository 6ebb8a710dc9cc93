/*
 * Keeps --wall cheap for a target that waits thousands of times a second. Every wait is still timed
 * and given its waker, but three things that cost most at each switch are cut down:
 *
 * - The clock is sampled less often, since the kernel must set a timer whenever a thread runs.
 * - Wakers' stacks are short, and lack the kernel's frames.
 * - Waiters' stacks are copied in a smaller size, as long as nearly all fit. A copy that reaches
 * the end of the stack takes a page fault.
 */
#pragma once

#include "profile/profile.h"

enum {
	HASTY_WAITER_BYTES = 8192,
	HASTY_WAKER_BYTES = 4096,
};

struct sampler;

/* A zeroed one has not been in haste. */
struct perf_haste {
	bool on, was_on; /* now, and at any time in this profile */
	bool short_copies, too_deep;
	bool has_python;        /* then every sample needs a sentry, and haste stays off */
	uint64_t since_ns;      /* UINT64_MAX once the events are stopped */
	uint64_t switches, cut; /* since then; the caller counts these */
};

/* Whether there are to be events for short copies, beside the usual ones. */
bool perf_haste_may_shorten(const struct sampler *sampler);

/* For after each drain. */
void perf_haste_step(struct sampler *sampler);

void perf_haste_report(const struct sampler *sampler, struct profile *profile);
