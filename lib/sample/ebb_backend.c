/* The `ebb` back end: the agent, on POWER's Event-Based Branches. */
#include "sample/agent_backend.h"

#include "arch/powerpc/ebb_event.h"
#include "count/perf.h"
#include "sample/ebb_config.h"
#include "sample/symbols.h"

#include <errno.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define FASTEST_CLOCK UINT64_C(5000000000)

static bool cpu_has_ebb(void)
{
#ifdef __powerpc64__
	return getauxval(AT_HWCAP2) & PPC_FEATURE2_HAS_EBB;
#else
	return false;
#endif
}

/* The first CPU's "clock : 3425.000000MHz", or 0. */
static uint64_t clock_hz(void)
{
	scoped(fclosep) FILE *info = fopen("/proc/cpuinfo", "re");
	char line[256];

	for (int i = 0; info && i < 16 && fgets(line, sizeof(line), info); i++) {
		if (strncmp(line, "clock", 5) == 0 && strchr(line, ':'))
			return strtoull(strchr(line, ':') + 1, NULL, 10) * 1000000;
	}
	return 0;
}

struct group {
	int fds[AGENT_COUNTERS];
	unsigned int count;
};

static void group_close(struct group *group)
{
	while (group->count)
		close(group->fds[--group->count]);
}

/* Opens the group on ourselves, as each thread will. With BESCR clear, no branch is taken. */
static struct error *try_group(const struct event_list *events, const struct agent_config *config)
{
	const struct perf_site site = {.cpu = -1};
	scoped(group_close) struct group group = {0};
	uint64_t junk;

	for (unsigned int i = 0; i < config->counters; i++) {
		const union event_attr full = {.attr = ebb_event_attr(config, i)};

		group.fds[i] = perf_open(&full, site, i ? group.fds[0] : -1);
		if (group.fds[i] < 0)
			return perf_explain(errno, &events->at[i], &full, site);
		group.count++;
	}
	if (ioctl(group.fds[0], PERF_EVENT_IOC_ENABLE, 0))
		return error_errno(errno, "cannot enable %s", events->at[0].name);
	/* A pinned event that could not be scheduled reads as empty. */
	if (TEMP_FAILURE_RETRY(read(group.fds[0], &junk, sizeof(junk))) != sizeof(junk))
		return backend_refuse("another program holds the PMU, and EBB needs it all",
				      "stop any other profiler and the NMI watchdog "
				      "(kernel.nmi_watchdog), or use --backend perf");
	return NULL;
}

static struct error *ebb_prepare(struct sampler *sampler)
{
	struct agent_config config;
	uint64_t frequency = 0;

	if (!cpu_has_ebb())
		return backend_refuse("this CPU has no Event-Based Branches",
				      "they need POWER8 or later; use --backend perf or timer");
	if (sampler->program && symbols_find(sampler->program, GO_RUNTIME) == SYMBOL_EXPORTED)
		return error_hint(error_new(ERROR_UNSUPPORTED, "%s %s", sampler->program,
					    preload_explain(OBSTACLE_GO)),
				  "use --backend perf or timer");
	TRY(backend_events(sampler, "cycles"));

	const uint64_t period = backend_period(sampler, DEFAULT_FREQUENCY, &frequency);
	const uint64_t hz = clock_hz();

	TRY(ebb_configure(sampler->request, &sampler->events, period, frequency, hz, &config));
	TRY(try_group(&sampler->events, &config));
	sampler->period = config.frequency ? 0 : config.period;
	sampler->reason = "this CPU has Event-Based Branches";
	return agent_backend_prepare(sampler, &config,
				     config.frequency ?: (hz ?: FASTEST_CLOCK) / config.period);
}

static void ebb_report(const struct sampler *sampler, struct profile *profile)
{
	const struct rings *rings = agent_backend_rings(sampler);

	agent_backend_report(sampler, profile);
	if (rings->config.branches && !rings->branches_seen)
		profile_warn(profile, "the CPU gave no branch history");
	if (rings->config.marked && !rings->marks_seen)
		profile_warn(profile, "the CPU marked no sampled address as valid");
}

const struct backend ebb_backend = {
	.name = "ebb",
	.prepare = ebb_prepare,
	.attach = agent_backend_attach,
	.drain = agent_backend_drain,
	.stop = agent_backend_stop,
	.report = ebb_report,
	.close = agent_backend_close,
};
