/* The `perf` back end: the kernel takes the samples, and writes them to a ring for each CPU. */
#include "sample/perf_peeks.h"

#include "base/clock.h"
#include "base/text.h"
#include "launch/pauses.h"
#include "pmu/topology.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/param.h>
#include <unistd.h>

enum {
	FLAT_RING = 512 << 10, /* what perf_event_mlock_kb allows anyone by default */
	STACK_RING = 4 << 20,
	SWITCH_RING_FACTOR = 4, /* switches come in bursts, and far faster than samples */
	ALL_RINGS = 128 << 20,
	/* A deleted file, or one in a container, can be reached only while its process lives. */
	DRAIN_MS = 20,
	FEWEST_SHORT_THREADS = 50, /* that are worth a warning */
};

static bool program_pauses(const struct sampler *sampler)
{
	return sampler->program && pauses_in_command(sampler->target->request->command);
}

/* Of the events that may be named, the timer can stand in for these. */
static bool is_only_user_time(const struct strings *events)
{
	return events->len == 1 &&
	       (text_equal(events->at[0], "cpu-clock") || text_equal(events->at[0], "cpu-clock:u"));
}

static struct error *check_request(const struct sampler *sampler)
{
	const struct sampler_request *request = sampler->request;

	if (request->handler)
		return backend_refuse("--handler needs the agent", "use --backend ebb or timer");
	if (request->branches)
		return backend_refuse("--branches needs EBB", "leave out --branches");
	if (request->wall && sampler->target->cpus)
		return error_hint(error_new(ERROR_INPUT, "--wall would take a thread that moved to "
							 "another CPU for one that waits"),
				  "leave out -C");
	if (request->backend != BACKEND_AUTO || sampler->obstacle || backend_needs_perf(sampler) ||
	    !metric_choice_empty(&request->metrics))
		return NULL;
	if (request->regions && (!request->events.len || is_only_user_time(&request->events)))
		return backend_refuse("regions need the agent", "leave out --sort region");
	if (!request->events.len && program_pauses(sampler))
		return backend_refuse("pmutool_pause() needs the agent",
				      "ask for it by name, and the pauses are ignored");
	return NULL;
}

static struct error *choose_kernel(struct sampler *sampler)
{
	const int errnum = perf_try_dummy((struct perf_site){.cpu = -1});

	sampler->kernel_denied = errnum == EACCES || errnum == EPERM;
	sampler->with_kernel = !sampler->kernel_denied && !sampler->request->all_user;
	if (sampler->kernel_denied && sampler->request->wall)
		return error_hint(
			error_new(ERROR_PERMISSION,
				  "--wall takes each wait's stack inside the kernel, where this "
				  "user may not sample"),
			KERNEL_HINT);
	return NULL;
}

/* Gives 0 or an errno. Those of --wall get `factor` times the size. */
static int map_rings(struct perf_state *state, size_t size, size_t factor)
{
	const size_t cpus = cpuset_count(&state->online);

	vec_each(group, &state->rings)
		perf_group_unmap(group);
	for (size_t i = 0; i < state->rings.len; i++) {
		struct perf_group *group = &state->rings.at[i];
		const int errnum = perf_group_map(group, i < cpus ? size : factor * size);

		if (errnum)
			return errnum;
	}
	return 0;
}

/* The rings count as locked memory, of which other runs may already hold some. */
static struct error *map_largest_rings(const struct sampler *sampler)
{
	struct perf_state *state = sampler->state;
	const bool copying = state->copying;
	const size_t least = copying ? 2 * (size_t)sampler->request->stack_bytes : 0;
	const size_t page = (size_t)getpagesize();
	size_t size = copying ? STACK_RING : FLAT_RING;
	int errnum;

	while (size > FLAT_RING && size * state->rings.len > ALL_RINGS)
		size /= 2;
	while ((errnum = map_rings(state, size, size < FLAT_RING ? 1 : SWITCH_RING_FACTOR)) &&
	       size > page && size / 2 > least)
		size /= 2;
	if (!errnum)
		return NULL;

	struct error *error = error_errno(errnum, "cannot map the kernel's sample buffers");

	/* Whatever the errno, a back end that locks no memory may do instead. */
	error->kind = ERROR_PERMISSION;
	return error_hint(error, "raise kernel.perf_event_mlock_kb or 'ulimit -l', end other "
				 "profilers, or lower --stack-size");
}

static struct error *open_rings(struct sampler *sampler)
{
	struct perf_state *state = sampler->state;
	const union event_attr attr = perf_events_ring_attr();
	const int last = state->wakes.id ? RING_WAKES : sampler->request->wall ? RING_SWITCHES : 0;

	for (int kind = 0; kind <= last; kind++) {
		cpuset_each(cpu, &state->online) {
			const struct perf_site site = {.cpu = cpu};
			struct perf_group *group = vec_push(&state->rings, {0});
			const int errnum = perf_group_add(group, &attr, site);

			if (errnum)
				return perf_explain(errnum, backend_lead(sampler), &attr, site);
			vec_push(&state->polls,
				 (struct pollfd){perf_group_leader(group), POLLIN, 0});
		}
	}
	return map_largest_rings(sampler);
}

/*
 * Any process may load a BPF program that then runs in the target, so this listens on whole CPUs.
 * Where that is refused, the kernel's list of symbols has to do.
 */
static bool open_ksymbols(const struct sampler *sampler)
{
	struct perf_state *state = sampler->state;
	const union event_attr attr = perf_events_ksymbol_attr(sampler);
	const struct perf_group *ring = state->rings.at;

	cpuset_each(cpu, &state->online) {
		struct perf_group *group = vec_push(&state->ksymbols, {0});

		if (perf_group_add(group, &attr, (struct perf_site){-1, .cpu = cpu}) ||
		    error_discard(perf_group_redirect(group, ring++))) {
			perf_groups_close(&state->ksymbols);
			return false;
		}
	}
	return true;
}

static struct error *perf_prepare(struct sampler *sampler)
{
	sampler->state = xcalloc(1, sizeof(struct perf_state));
	/* The first samples show whether sentries are needed. */
	sampler->drain_interval = (sampler->request->stacks ? 1 : DRAIN_MS) * NS_PER_MS;
	sampler->reason = backend_needs_perf(sampler) ? "only the kernel can sample in this way"
						      : "it can see into the kernel";
	TRY(check_request(sampler));
	TRY(choose_kernel(sampler));
	TRY(perf_events_choose(sampler));
	sampler->with_kernel = sampler->request->wall ||
			       !event_attr(backend_lead(sampler), -1).attr.exclude_kernel;
	if (sampler->request->wall)
		perf_wakes_choose(sampler);
	TRY(open_rings(sampler));
	sampler->tells_kernel_functions = !sampler->kernel_denied && !sampler->request->all_user &&
					  !sampler->request->no_bpf_event && open_ksymbols(sampler);
	return NULL;
}

/* A CPU that comes online has no events, and those of a whole CPU end when it goes offline. */
static struct error *note_cpus(void *arg)
{
	const struct sampler *sampler = arg;
	struct perf_state *state = sampler->state;
	struct topology now;

	if (error_discard(topology_read(&now)))
		return NULL;
	cpuset_each(cpu, &now.present) {
		const bool online = cpuset_has(&now.online, cpu);

		if (!online && sampler->target->scope == SCOPE_CPUS)
			cpuset_add(&state->gone, cpu);
		if (online && (!cpuset_has(&state->online, cpu) || cpuset_has(&state->gone, cpu)))
			cpuset_add(&state->missed, cpu);
	}
	perf_wakes_reopen(sampler);
	return NULL;
}

static struct error *perf_attach(struct sampler *sampler, pid_t pid __attribute__((unused)))
{
	struct perf_state *state = sampler->state;

	sampler->watcher.fds = state->polls.at;
	sampler->watcher.fd_count = state->polls.len;
	sampler->watcher.cpus_changed = note_cpus;
	sampler->due_ns = state->turns.len ? clock_ns(CLOCK_MONOTONIC) : 0;
	TRY(perf_attach_target(sampler));
	perf_wakes_step(sampler);
	return NULL;
}

static double fullest_ring(const struct perf_state *state)
{
	double fullest = 0;

	vec_each(ring, &state->rings)
		fullest = MAX(fullest, (double)perf_group_unread(ring) / (double)ring->ring_size);
	return fullest;
}

static struct error *perf_drain(struct sampler *sampler)
{
	struct perf_state *state = sampler->state;

	if (state->turns.len) {
		TRY(perf_turns_step(&state->turns, &state->groups));
		sampler->due_ns = state->turns.deadline;
	}
	/*
	 * Waits can fill a ring in 10 ms, and the kernel's notice that it is half full may come too
	 * late. So the clock alone must keep their rings low.
	 */
	sampler->drain_interval = backend_next_interval(
		sampler->drain_interval, sampler->request->wall ? fullest_ring(state) : 0,
		DRAIN_MS * NS_PER_MS);
	perf_rings_drain(state->reader);
	if (state->peeks)
		perf_peeks_step(state->peeks);
	if (sampler->request->wall)
		perf_haste_step(sampler);
	/* More threads are likely to follow, and their first waits may be short. */
	if (sampler->request->wall && perf_wakes_step(sampler))
		sampler->drain_interval = NS_PER_MS;
	return NULL;
}

static void perf_start(struct sampler *sampler)
{
	struct perf_state *state = sampler->state;

	/* A command has yet to run, unless there was a delay. */
	if (sampler->target->scope != SCOPE_COMMAND || sampler->request->delay_ns)
		state->start = perf_totals_read(sampler);
	/* Those were of waits before the profile, while we were busy attaching. */
	state->lost_before = state->start.lost_waits;
}

/* A child that saves the profile would read the counters too late. */
static void perf_end(struct sampler *sampler)
{
	struct perf_state *state = sampler->state;

	state->end = perf_totals_read(sampler);
	perf_coverage_calibrate(sampler);
}

static void perf_stop(struct sampler *sampler)
{
	struct perf_state *state = sampler->state;

	perf_turns_free(&state->turns);
	vec_each(group, &state->groups)
		error_discard(perf_group_enable(&group->fds, false));
	perf_wakes_close(&state->wakes);
	state->haste.since_ns = UINT64_MAX;
}

/* A ring tells of its losses only with the next record that fits, and there may be none. */
static uint64_t count_lost(const struct perf_state *state)
{
	return MAX(state->end.lost, decoder_counts(state->decoder)->lost);
}

static void perf_clear(struct sampler *sampler)
{
	struct perf_state *state = sampler->state;
	struct decoder_counts *counts = decoder_counts(state->decoder);

	if (state->peeks)
		perf_peeks_clear(state->peeks);
	state->haste.was_on = state->haste.on;
	perf_coverage_clear(sampler);
	state->lost_before = count_lost(state);
	*counts = (struct decoder_counts){.lost = counts->lost};
}

static void report_losses(const struct sampler *sampler, struct profile *profile)
{
	const struct perf_state *state = sampler->state;
	const struct target *target = sampler->target;
	scoped(procfs_ids_free) struct procfs_ids survivors =
		tracker_survivors(sampler->tracker, false);

	profile->info.lost = count_lost(state) - state->lost_before;
	if (profile->info.lost)
		profile_warn(profile, "the kernel lost %" PRIu64 " records; if that is many, %s",
			     profile->info.lost,
			     sampler->request->wall ? "waits lack their stacks and wakers: lower "
						      "--stack-size, or use --call-graph fp"
						    : "lower the rate");
	else if (target->scope == SCOPE_COMMAND && !target->request->no_inherit &&
		 !sampler->cut_short && !state->lost_before)
		backend_warn_survivors(profile, survivors.len);
	decoder_warn(decoder_counts(state->decoder), profile);
}

/*
 * A new thread's event starts at a whole period, and what is left when the thread ends is never
 * sampled. So each thread may be off by a sample, and these errors do not average out.
 */
static void warn_of_short_threads(const struct sampler *sampler, uint64_t ended,
				  struct profile *profile)
{
	const uint64_t samples = profile->totals[0];

	if (sampler->target->scope != SCOPE_CPUS && ended >= FEWEST_SHORT_THREADS &&
	    ended > samples / 20)
		profile_warn(profile,
			     "%" PRIu64 " threads and processes ended during these %" PRIu64
			     " samples; each may be off by a sample, so short ones' shares are "
			     "uncertain: raise -F, or sample whole CPUs",
			     ended, samples);
}

static void perf_report(const struct sampler *sampler, struct profile *profile,
			struct coverage *coverage)
{
	const struct perf_state *state = sampler->state;
	const struct decoder_counts *counts = decoder_counts(state->decoder);
	scoped(freep) char *lack = state->wakes.lack ? error_words(state->wakes.lack) : NULL;

	if (counts->throttled)
		coverage_suspect(coverage, "while the kernel throttled sampling");
	if (sampler->obstacle == OBSTACLE_PRIVILEGED)
		coverage_suspect(coverage, "in %s", sampler->program);
	report_losses(sampler, profile);
	if (lack)
		profile_warn(profile, "%s: %s",
			     state->wakes.id ? "some wakers are unknown"
					     : "wakers are unknown, and each wait includes the "
					       "time until it got a CPU",
			     lack);
	perf_haste_report(sampler, profile);
	perf_coverage_report(sampler, profile, coverage);
	if (state->peeks)
		perf_peeks_report(state->peeks, profile);
	warn_of_short_threads(sampler, counts->ended_threads, profile);
	if (!cpuset_empty(&state->missed)) {
		scoped(freep) char *cpus = cpuset_format(&state->missed);

		profile_warn(profile, "not sampled after coming online during the run: CPU %s",
			     cpus);
	}
	if (counts->maps_unknown > profile->totals[0] / 100)
		profile_warn(
			profile,
			"%" PRIu64 " samples have no names, because their processes' mappings "
			"could not be read; those may have ended, or be another user's or outside "
			"this PID namespace: run as root, on the host",
			counts->maps_unknown);
	if (sampler->obstacle == OBSTACLE_PRIVILEGED)
		profile_warn(profile, "%s %s, and the kernel stops sampling such a program",
			     sampler->program, preload_explain(sampler->obstacle));
	if (sampler->request->regions)
		profile_warn(profile,
			     "the perf back end sees no regions; --backend ebb or timer does");
	/* A script hides its programs from the command line, so this asks what they mapped. */
	if (sampler->program && collector_any_file(sampler->collector, pauses_in_file))
		profile_warn(profile, "pmutool_pause() has no effect under the perf back end");
}

static void perf_close(void *arg)
{
	struct perf_state *state = arg;

	perf_peeks_free(state->peeks);
	vec_each(group, &state->groups)
		perf_group_close(&group->fds);
	vec_free(&state->groups);
	perf_turns_free(&state->turns);
	perf_wakes_free(&state->wakes);
	perf_groups_close(&state->ksymbols);
	perf_groups_close(&state->rings);
	perf_rings_free(state->reader);
	decoder_free(state->decoder);
	intern_free(&state->attached);
	vec_free(&state->polls);
	free(state);
}

const struct backend perf_backend = {
	.name = "perf",
	.prepare = perf_prepare,
	.attach = perf_attach,
	.drain = perf_drain,
	.start = perf_start,
	.end = perf_end,
	.clear = perf_clear,
	.stop = perf_stop,
	.report = perf_report,
	.close = perf_close,
};
