#include "sample/perf_state.h"

#include "base/clock.h"
#include "base/saturate.h"

#include <sys/ioctl.h>

enum {
	SPAN_MS = 100, /* over which switches are counted */
	/* Switches a second. */
	HASTE_FROM = 2000,
	HASTE_UNTIL = 500,
	CLOCK_SLOWING = 10,
};

bool perf_haste_may_shorten(const struct sampler *sampler)
{
	const struct sampler_request *request = sampler->request;

	return request->wall && !request->frame_pointers && !request->stack_bytes_given;
}

static bool may_slow_clock(const struct sampler *sampler)
{
	return !sampler->request->frequency && !sampler->request->period;
}

/* Threads that have already inherited the clock keep their period. */
static void set_clock(const struct sampler *sampler, bool slow)
{
	const struct perf_state *state = sampler->state;
	const uint64_t period = sampler->period * (slow ? CLOCK_SLOWING : 1);

	vec_each(group, &state->groups) {
		if (group->planned && may_slow_clock(sampler))
			ioctl(perf_group_leader(&group->fds), PERF_EVENT_IOC_PERIOD, &period);
	}
}

void perf_haste_step(struct sampler *sampler)
{
	struct perf_state *state = sampler->state;
	struct perf_haste *haste = &state->haste;
	const uint64_t now = clock_ns(CLOCK_MONOTONIC), span = excess(now, haste->since_ns);

	/* Whole copies soon fill the rings, so haste starts as soon as it is sure to. */
	if (!span || (span < SPAN_MS * NS_PER_MS &&
		      (haste->on || haste->switches <= HASTE_FROM * SPAN_MS / 1000)))
		return;

	const double rate = (double)haste->switches * NS_PER_SECOND / (double)span;
	const bool on = !haste->has_python && rate > (haste->on ? HASTE_UNTIL : HASTE_FROM);

	haste->too_deep |= haste->cut > haste->switches / 100;
	haste->since_ns = now;
	haste->switches = haste->cut = 0;
	haste->was_on |= on;
	if (on != haste->on) {
		haste->on = on;
		set_clock(sampler, on);
		perf_wakes_reopen(sampler);
	}
	if (!perf_haste_may_shorten(sampler) || haste->short_copies == (on && !haste->too_deep))
		return;
	/* A switch may meanwhile be sampled twice, which does no harm. */
	haste->short_copies = !haste->short_copies;
	perf_enable_role(state, haste->short_copies ? ROLE_SHORT_SWITCHES : ROLE_SWITCHES, true);
	perf_enable_role(state, haste->short_copies ? ROLE_SWITCHES : ROLE_SHORT_SWITCHES, false);
}

void perf_haste_report(const struct sampler *sampler, struct profile *profile)
{
	if (((const struct perf_state *)sampler->state)->haste.was_on)
		profile_warn(
			profile,
			"threads switched over %d times a second, so to spare them, %s%s; every "
			"wait was still timed",
			HASTE_FROM,
			perf_haste_may_shorten(sampler) ? "stacks were copied shorter"
							: "wakers' stacks lack the kernel's frames",
			may_slow_clock(sampler) ? " and running time was sampled less often" : "");
}
