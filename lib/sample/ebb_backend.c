/* The `ebb` back end: the agent, on POWER's Event-Based Branches. */
#include "sample/agent_backend.h"

#include "arch/powerpc/ebb_event.h"
#include "base/clock.h"
#include "base/file.h"
#include "launch/sections.h"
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
	    request->handler || !metric_choice_empty(&request->metrics) || most >= ENOUGH_THREADS)
		return NULL;
	return error_new(ERROR_UNSUPPORTED, "'ulimit -l' leaves EBB room for only %ju threads",
			 (uintmax_t)most);
}

static bool has_marked(const struct agent_config *config)
{
	for (unsigned int i = 0; i < config->group_count * AGENT_COUNTERS; i++) {
		const struct agent_counter *counter = agent_counter_at(config, i);

		if (counter->period && counter->code & EBB_CODE_MARKED)
			return true;
	}
	return false;
}

/* The most records a second that a thread is likely to write. */
static uint64_t record_rate(const struct agent_config *config, uint64_t hz)
{
	uint64_t most = 0;

	for (const struct agent_group *group = config->groups;
	     group < config->groups + config->group_count; group++) {
		uint64_t rate = 0;

		for (unsigned int i = 0; i < group->len; i++) {
			const struct agent_counter *counter =
				&group->at[group->at[i].in_windows ? 0 : i];

			if (counter->period)
				rate += counter->frequency
						?: (hz ?: FASTEST_CLOCK) / counter->period;
		}
		most = MAX(most, rate);
	}
	return most;
}

static struct error *start_agent(struct sampler *sampler, struct ebb_setup *setup, uint64_t hz)
{
	TRY(agent_backend_prepare(sampler, &setup->config, record_rate(&setup->config, hz)));

	struct agent_backend *backend = sampler->state;

	for (size_t i = 0; i < ARRAY_LEN(backend->sources); i++) {
		const struct plan_member *member =
			setup->members[i / AGENT_COUNTERS][i % AGENT_COUNTERS];

		backend->sources[i] = member ? &member->sources : NULL;
	}
	return NULL;
}

static struct error *ebb_prepare(struct sampler *sampler)
{
	if (!ebb_is_available())
		return backend_refuse("this CPU has no Event-Based Branches",
				      "they need POWER8 or later; use --backend perf or timer");
	if (sampler->program && sections_export(sampler->program, GO_RUNTIME))
		return error_hint(error_new(ERROR_UNSUPPORTED, "%s %s", sampler->program,
					    preload_explain(OBSTACLE_GO)),
				  "use --backend perf or timer");
	TRY(check_locked_memory(sampler->request));
	TRY(backend_resolve(sampler, "cycles"));

	scoped(freep) struct ebb_setup *setup = xcalloc(1, sizeof(*setup));
	const uint64_t hz = clock_hz();

	TRY(ebb_configure(sampler, hz, setup));
	TRY(ebb_try_setup(&sampler->plan, setup));
	if (sampler->request->data && !has_marked(&setup->config))
		return backend_refuse(
			"under EBB only a marked event gives data addresses",
			"add one with -e, as 'pmutool list pm_mrk' shows them, or use "
			"--backend perf -e page-faults");
	sampler->period = setup->config.groups->at->frequency ? 0 : setup->config.period;
	sampler->reason = "this CPU has Event-Based Branches";
	return start_agent(sampler, setup, hz);
}

/*
 * Cycles give a second measure of the time under sampling, but only a rough one, since the clock's
 * speed varies. It replaces the agent's where that is far higher, since the counters stood
 * still; where the watchdog ticked too few times to have measured the pauses; and in a run so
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
		coverage_gap(coverage, (uint64_t)(counted - ns),
			     "in taking samples, or in branches that never came");
	if (brief || brief_pauses || fell_short)
		coverage->sampled_ns = (uint64_t)MIN(ns, brief ? cpu : (double)coverage->user_ns);
	else
		agent_backend_estimate(sampler, coverage, ns);
}

/*
 * A rival takes the whole PMU, so every event misses the same time. The agent's own time is no part
 * of that: the counters are frozen then, and miss none of the program's events.
 */
static void describe_events(const struct sampler *sampler, struct profile *profile,
			    uint64_t sampled_ns)
{
	const uint64_t evicted = agent_backend_ns(sampler, ACCOUNT_EVICTED);
	const uint64_t missed = evicted + agent_backend_ns(sampler, ACCOUNT_STALLED);
	const uint64_t armed = agent_backend_ns(sampler, ACCOUNT_SAMPLED);
	/* The accounts go by whole ticks, and may count as missed some time that has samples. */
	const double covered =
		missed ? MIN((double)MAX(armed, sampled_ns) / (double)(armed + missed), 1) : 1;

	vec_each(event, &profile->info.events) {
		if (evicted && !sampled_ns && !event->reason) {
			event->method = METHOD_NONE;
			event->reason = xstrdup("another program had the PMU throughout");
		}
		event->period = MAX(event->period, AGENT_EBB_RAREST);
		event->covered *= covered * (1 - coverage_lost_fraction(profile));
	}
}

/* Cycles are only there to lead. */
static void warn_of_unmarked(const struct sampler *sampler, struct profile *profile)
{
	const struct agent_backend *backend = sampler->state;

	for (size_t i = 0; i < ARRAY_LEN(backend->sources); i++) {
		const struct agent_counter *counter =
			agent_counter_at(&backend->launcher.rings.config, i);

		if (!counter->period || counter->code & EBB_CODE_MARKED ||
		    ebb_counts_cycles(counter))
			continue;

		const struct plan_column *column =
			&sampler->plan.columns
				 .at[sampler->plan.sources.at[backend->sources[i]->at[0]].column];

		if (column->typed)
			profile_warn(profile,
				     "%s gives no data addresses: under EBB only a marked event "
				     "does, such as those of 'pmutool list pm_mrk'",
				     column->name);
	}
}

static void ebb_report(const struct sampler *sampler, struct profile *profile,
		       struct coverage *coverage)
{
	const struct agent_backend *backend = sampler->state;
	const struct rings *rings = &backend->launcher.rings;

	agent_backend_report(sampler, profile, coverage);
	if (ebb_counts_cycles(rings->config.groups->at) && clock_hz())
		check_by_cycles(sampler, profile, coverage);
	describe_events(sampler, profile, coverage->sampled_ns);
	if (sampler->request->data)
		warn_of_unmarked(sampler, profile);
	if (rings->config.branches && !backend->samples.branches_seen)
		profile_warn(profile, "the CPU gave no branch history");
	if (has_marked(&rings->config) && !backend->samples.marks_seen)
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
