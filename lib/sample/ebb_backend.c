/* The `ebb` back end: the agent, on POWER's Event-Based Branches. */
#include "sample/agent_backend.h"

#include "base/clock.h"
#include "base/file.h"
#include "launch/symbols.h"
#include "sample/ebb_config.h"

#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#define FEW_TICKS_NS 2e8
#define FASTEST_CLOCK UINT64_C(5000000000)

enum {
	ENOUGH_THREADS = 128
};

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

/* Each thread's event keeps a page mapped, which the kernel counts as locked. Root has no limit. */
static uint64_t most_threads(void)
{
	const uint64_t page = (uint64_t)getpagesize();
	scoped(bytes_free) struct bytes kib = {0};
	struct rlimit limit;

	if (!geteuid() || getrlimit(RLIMIT_MEMLOCK, &limit) ||
	    error_discard(file_read("/proc/sys/kernel/perf_event_mlock_kb", 64, &kib)))
		return UINT64_MAX;
	return strtoull(kib.at, NULL, 10) * 1024 / page * (uint64_t)sysconf(_SC_NPROCESSORS_ONLN) +
	       limit.rlim_cur / page;
}

/* Where another back end could do all that was asked, it is better than leaving threads out. */
static struct error *check_locked_memory(const struct sampler_request *request)
{
	const uint64_t most = most_threads();

	if (request->backend != BACKEND_AUTO || request->events.len || request->branches ||
	    request->handler || most >= ENOUGH_THREADS)
		return NULL;
	return error_new(ERROR_UNSUPPORTED, "'ulimit -l' leaves EBB room for only %ju threads",
			 (uintmax_t)most);
}

static struct error *ebb_prepare(struct sampler *sampler)
{
	struct agent_config config;
	uint64_t frequency = 0;

	if (!ebb_is_available())
		return backend_refuse("this CPU has no Event-Based Branches",
				      "they need POWER8 or later; use --backend perf or timer");
	if (sampler->program && symbols_find(sampler->program, GO_RUNTIME) == SYMBOL_EXPORTED)
		return error_hint(error_new(ERROR_UNSUPPORTED, "%s %s", sampler->program,
					    preload_explain(OBSTACLE_GO)),
				  "use --backend perf or timer");
	TRY(check_locked_memory(sampler->request));
	TRY(backend_plan(sampler, "cycles"));

	const struct plan_group *group = sampler->plan.groups.at;
	struct event members[COLLECTOR_MAX_GROUP];
	const struct event_list events = {.at = members,
					  .len = MIN(group->len, COLLECTOR_MAX_GROUP)};

	if (sampler->plan.sources.len > 1)
		return backend_refuse("EBB samples one event", "use {a,b}:S, or --backend perf");
	for (size_t i = 0; i < events.len; i++)
		members[i] = group->at[i].event;

	const uint64_t period = backend_period(sampler, backend_lead(sampler),
					       backend_usual_frequency(sampler, false), &frequency);
	const uint64_t hz = clock_hz();

	TRY(ebb_configure(sampler->request, &events, period, frequency, hz, &config));
	TRY(ebb_try_group(&events, &config));
	sampler->period = config.frequency ? 0 : config.period;
	sampler->reason = "this CPU has Event-Based Branches";
	return agent_backend_prepare(sampler, &config,
				     config.frequency ?: (hz ?: FASTEST_CLOCK) / config.period);
}

/*
 * Cycles give a second measure of the time under sampling, but only a rough one, since the clock's
 * speed varies. It replaces the agent's where that is far higher, which means that branches were
 * lost unseen; where the watchdog ticked too few times to have measured the pauses; and in a run so
 * short that the kernel, which looks at each tick, can hardly tell user time from its own.
 */
static void check_by_cycles(const struct sampler *sampler, const struct profile *profile,
			    struct coverage *coverage)
{
	const double ns_per_cycle = (double)NS_PER_SECOND / (double)clock_hz();
	const double ns = backend_weight(profile) * ns_per_cycle;
	const double slack = 2 * (double)sampler->period * ns_per_cycle;
	const double counted = (double)coverage->sampled_ns;
	const double cpu = (double)(coverage->user_ns + coverage->system_ns);
	const bool brief = cpu < FEW_TICKS_NS && slack < cpu / 4;
	const struct agent_backend *backend = sampler->state;
	const bool brief_pauses =
		backend->launcher.rings.header->has_paused && coverage->user_ns < NS_PER_SECOND;
	const bool fell_short = ns + slack < 0.8 * counted;

	coverage->rough_split = brief;
	if (brief_pauses)
		coverage_suspect(coverage, "while paused");
	else if (fell_short && !brief)
		coverage_gap(coverage, (uint64_t)(counted - ns), "in branches that never came");
	if (brief || brief_pauses || fell_short)
		coverage->sampled_ns = (uint64_t)MIN(ns, brief ? cpu : (double)coverage->user_ns);
	else
		agent_backend_estimate(sampler, coverage, ns);
}

static void ebb_report(const struct sampler *sampler, struct profile *profile,
		       struct coverage *coverage)
{
	const struct agent_backend *backend = sampler->state;
	const struct rings *rings = &backend->launcher.rings;

	agent_backend_report(sampler, profile, coverage);
	if (ebb_samples_cycles(&rings->config) && clock_hz())
		check_by_cycles(sampler, profile, coverage);
	if (rings->config.branches && !backend->samples.branches_seen)
		profile_warn(profile, "the CPU gave no branch history");
	if (rings->config.marked && !backend->samples.marks_seen)
		profile_warn(profile, "the CPU marked no sampled address as valid");
}

const struct backend ebb_backend = {
	.name = "ebb",
	.prepare = ebb_prepare,
	.attach = agent_backend_attach,
	.drain = agent_backend_drain,
	.clear = agent_backend_clear,
	.stop = agent_backend_stop,
	.report = ebb_report,
	.close = agent_backend_close,
};
