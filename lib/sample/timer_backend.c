/* The `timer` back end: the agent, on CPU-time timers that need no privilege. */
#include "sample/agent_backend.h"

#include "base/clock.h"

#include <inttypes.h>
#include <sys/param.h>

/* The kernel looks at CPU timers only at its tick, which is the coarse clock's resolution. */
static uint64_t tick_ns(void)
{
	struct timespec tick = {0};

	clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
	return (uint64_t)tick.tv_nsec;
}

static uint64_t asked_period(const struct sampler *sampler)
{
	uint64_t frequency = 0;
	const uint64_t period = backend_period(sampler, backend_lead(sampler), 0, &frequency);

	return period ?: frequency ? NS_PER_SECOND / frequency : 0;
}

static struct error *timer_prepare(struct sampler *sampler)
{
	const struct sampler_request *request = sampler->request;

	if (request->branches)
		return backend_refuse("--branches needs EBB", "leave out --branches");
	TRY(backend_plan(sampler, "cpu-clock"));
	if (sampler->plan.columns.len > 1 || !backend_is_clock(backend_lead(sampler)))
		return backend_refuse("the timer can sample only CPU time",
				      "leave out -e and any metric");
	if (backend_lead(sampler)->modifiers.kernel || !backend_lead(sampler)->modifiers.user)
		return backend_refuse("the timer cannot see into the kernel", "leave out :k");

	const uint64_t asked = asked_period(sampler);
	/* The tick is the usual period, unless so many CPUs at that rate would flood the reader. */
	const uint64_t usual = NS_PER_SECOND / backend_usual_frequency(sampler, request->stacks);

	sampler->period = MAX(asked ?: usual, tick_ns());
	return agent_backend_prepare(
		sampler,
		&(struct agent_config){.trigger = TRIGGER_TIMER,
				       .period = sampler->period,
				       .stack_bytes = request->stacks ? request->stack_bytes : 0},
		NS_PER_SECOND / sampler->period);
}

static void timer_report(const struct sampler *sampler, struct profile *profile,
			 struct coverage *coverage)
{
	const uint64_t asked = asked_period(sampler);

	/* System time is charged to the call that used it. */
	coverage->user_only = false;
	agent_backend_report(sampler, profile, coverage);
	agent_backend_estimate(sampler, coverage, backend_weight(profile));
	if (asked && asked < sampler->period)
		profile_warn(profile,
			     "this kernel's tick limits the timer to %" PRIu64
			     " samples a second, not %" PRIu64,
			     NS_PER_SECOND / sampler->period, NS_PER_SECOND / asked);
}

const struct backend timer_backend = {
	.name = "timer",
	.prepare = timer_prepare,
	.attach = agent_backend_attach,
	.drain = agent_backend_drain,
	.clear = agent_backend_clear,
	.stop = agent_backend_stop,
	.report = timer_report,
	.close = agent_backend_close,
};
