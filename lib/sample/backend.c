#include "sample/backend.h"

#include "base/clock.h"

#include <sched.h>
#include <sys/param.h>
#include <unistd.h>

/* Samples a second: of one CPU, and of all together. The reader then takes under half a CPU. */
enum {
	USUAL_FREQUENCY = 4000,
	USUAL_TOTAL = 400000,
	COPYING_FREQUENCY = 1000, /* where each sample copies the stack */
	COPYING_TOTAL = 64000,
};

struct error *backend_refuse(const char *cause, const char *hint)
{
	return error_hint(error_new(ERROR_UNSUPPORTED, "%s", cause), "%s", hint);
}

uint64_t backend_next_interval(uint64_t interval, double fullest, uint64_t longest)
{
	/* It grows slowly, since a quiet moment may be followed by a burst. */
	const uint64_t wanted =
		(uint64_t)((double)interval * (fullest > 1.0 / 6 ? 0.25 / fullest : 1.5));

	return MIN(MAX(wanted, NS_PER_MS), longest);
}

static bool is_software(const struct event *event, uint64_t config)
{
	return event->type == PERF_TYPE_SOFTWARE && event->config[0] == config;
}

bool backend_is_clock(const struct event *event)
{
	return is_software(event, PERF_COUNT_SW_CPU_CLOCK) ||
	       is_software(event, PERF_COUNT_SW_TASK_CLOCK);
}

bool backend_is_cycles(const struct event *event)
{
	return event->type == PERF_TYPE_HARDWARE &&
	       (event->config[0] & UINT32_MAX) == PERF_COUNT_HW_CPU_CYCLES;
}

bool backend_needs_perf(const struct sampler *sampler)
{
	const struct target *target = sampler->target;

	return target->scope != SCOPE_COMMAND || target->request->no_inherit ||
	       sampler->request->wall;
}

struct error *backend_resolve(struct sampler *sampler, const char *fallback)
{
	const struct sampler_request *request = sampler->request;

	sample_plan_free(&sampler->plan);
	return sample_plan_resolve(
		&(struct sample_plan_request){
			request->catalog, sampler->target, &request->events, &request->metrics,
			.lead = sampler->stand_in
					?: request->events.len ? NULL
							       : fallback,
			.with_kernel = sampler->with_kernel, .read_all = request->handler},
		&sampler->plan);
}

struct error *backend_plan(struct sampler *sampler, const char *fallback)
{
	TRY(backend_resolve(sampler, fallback));
	return sample_plan_schedule(&sampler->plan);
}

uint64_t sampler_usual_frequency(size_t cpus, bool copying)
{
	return MIN(copying ? COPYING_FREQUENCY : USUAL_FREQUENCY,
		   (copying ? COPYING_TOTAL : USUAL_TOTAL) / MAX(cpus, 1));
}

uint64_t backend_usual_frequency(const struct sampler *sampler, bool copying)
{
	const struct target *target = sampler->target;
	struct cpuset allowed = {0};

	/* A command inherits our CPUs, so a rank bound to one core keeps its full rate. */
	if (!target->cpus && target->scope == SCOPE_COMMAND)
		sched_getaffinity(0, sizeof(allowed), (cpu_set_t *)&allowed);
	return sampler_usual_frequency(cpuset_count(target->cpus ?: &allowed)
					       ?: (size_t)sysconf(_SC_NPROCESSORS_ONLN),
				       copying);
}

uint64_t backend_shared_frequency(const struct sampler *sampler, bool copying)
{
	uint64_t steady = 0, in_turn = 0;

	vec_each(group, &sampler->plan.groups) {
		const uint64_t count = group->reads ? 1 : group->len;

		if (group->pmu->kind == PMU_CORE)
			in_turn = MAX(in_turn, count);
		else
			steady += count;
	}
	return MAX(backend_usual_frequency(sampler, copying) * 2 / MAX(steady + in_turn, 2), 1);
}

uint64_t backend_period(const struct sampler *sampler, const struct event *event, uint64_t usual,
			uint64_t *frequency)
{
	const struct sampler_request *request = sampler->request;

	/* As in perf, an event's own terms beat the options. */
	*frequency = event->frequency ?: request->frequency ?: usual;
	return event->period ?: event->frequency ? 0 : request->period;
}

void backend_warn_survivors(struct profile *profile, size_t count)
{
	if (count)
		profile_warn(profile,
			     "%zu process%s outlived the command; sampling ended with the command",
			     count, count == 1 ? "" : "es");
}

void backend_warn_of_python(struct profile *profile, uint16_t minor)
{
	scoped(freep) char *version = minor ? xasprintf("this build of Python 3.%u", minor)
					    : xstrdup("a Python from before 3.8");

	profile_warn(
		profile,
		"%s shows only native frames: pmutool knows the releases of CPython " PYTHON_KNOWN,
		version);
}
