/* The `perf` back end: one inherited group and one ring buffer for each CPU. */
#include "sample/backend.h"

#include "arch/unwind.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "count/perf.h"
#include "pmu/topology.h"
#include "sample/records.h"
#include "sample/symbols.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	FLAT_RING = 512 << 10, /* what perf_event_mlock_kb allows anyone by default */
	STACK_RING = 4 << 20,
	ALL_RINGS = 128 << 20,
	SHORTEST_CLOCK_PERIOD = 10000, /* the kernel's timer stretches any shorter one to this */
	TRIAL_PERIOD = 100000,
};

struct descriptors {
	VEC(int);
};

struct perf_state {
	struct cpuset cpus;
	uint64_t frequency;
	bool old_kernel; /* before Linux 6.0: no count of losses to read, and perhaps no build IDs
			  */
	struct descriptors fds;
	struct {
		VEC(struct pollfd);
	} leaders;
	struct records records;
};

static void descriptors_close(struct descriptors *fds)
{
	vec_each(fd, fds)
		close(*fd);
	vec_free(fds);
}

static size_t page_size(void)
{
	return (size_t)getpagesize();
}

static union event_attr leader_attr(const struct sampler *sampler, const struct event *event)
{
	const struct perf_state *state = sampler->state;
	union event_attr full = event_attr(event, -1);
	struct perf_event_attr *attr = &full.attr;

	attr->freq = !sampler->period;
	attr->sample_period = sampler->period ?: state->frequency;
	/* Asked for its period, a software event with a fixed one would sample every occurrence. */
	attr->sample_type = RECORDS_SAMPLE_TYPE | (attr->freq ? PERF_SAMPLE_PERIOD : 0);
	attr->disabled = attr->enable_on_exec = attr->sample_id_all = 1;
	attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = attr->task = 1;
	attr->build_id = !state->old_kernel;
	if (sampler->events.origins > 1) {
		attr->sample_type |= PERF_SAMPLE_READ;
		attr->read_format = PERF_FORMAT_GROUP;
	} else if (!state->old_kernel) {
		attr->read_format = PERF_FORMAT_LOST;
	}
	if (sampler->request->stacks) {
		attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
		attr->sample_regs_user = UNWIND_PERF_MASK;
		attr->sample_stack_user = sampler->request->stack_bytes;
	}
	return full;
}

/* A hybrid machine has an instance of an event for each kind of core. */
static const struct event *instance_on(const struct event_list *events, size_t origin, int cpu)
{
	vec_each(event, events) {
		if (event->origin == origin &&
		    (!event->pmu->has_cpus || cpuset_has(&event->pmu->cpus, cpu)))
			return event;
	}
	return NULL;
}

static bool has_group(const struct event_list *events, int cpu)
{
	for (size_t origin = 0; origin < events->origins; origin++) {
		if (!instance_on(events, origin, cpu))
			return false;
	}
	return true;
}

/* Appends the descriptors, the leader's first. */
static struct error *open_group(const struct sampler *sampler, struct perf_site site,
				struct descriptors *fds)
{
	const size_t first = fds->len;

	for (size_t origin = 0; origin < sampler->events.origins; origin++) {
		const struct event *event = instance_on(&sampler->events, origin, site.cpu);
		union event_attr full =
			origin ? event_attr(event, -1) : leader_attr(sampler, event);

		full.attr.inherit = 1;
		/* The default clock need not agree between CPUs. */
		full.attr.use_clockid = 1;
		full.attr.clockid = CLOCK_MONOTONIC;

		const int fd = perf_open(&full, site, origin ? fds->at[first] : -1);

		if (fd < 0 && errno == EINVAL && !origin && sampler->events.origins > 1)
			return backend_refuse("the kernel refuses to read other events at each "
					      "sample of a process tree",
					      "sample one event, or use Linux 6.12 or later");
		if (fd < 0)
			return perf_explain(errno, event, &full, site);
		vec_push(fds, fd);
	}
	return NULL;
}

/* Some virtual PMUs count, and accept a period, but never interrupt. */
static bool interrupts(const struct event *event)
{
	union event_attr full = event_attr(event, -1);

	full.attr.sample_period = TRIAL_PERIOD;

	scoped(closep) int fd = perf_open(&full, (struct perf_site){.cpu = -1}, -1);
	struct perf_event_mmap_page *page =
		mmap(NULL, 2 * page_size(), PROT_READ, MAP_SHARED, fd, 0);
	const uint64_t deadline = clock_ns(CLOCK_THREAD_CPUTIME_ID) + 2 * NS_PER_MS;
	bool seen = false;

	if (page == MAP_FAILED)
		return false;
	while (!seen && clock_ns(CLOCK_THREAD_CPUTIME_ID) < deadline) {
		for (int i = 0; i < TRIAL_PERIOD / 4 && !seen; i++)
			seen = __atomic_load_n(&page->data_head, __ATOMIC_RELAXED);
	}
	munmap(page, 2 * page_size());
	return seen;
}

static struct error *choose_events(struct sampler *sampler)
{
	if (sampler->request->events.len)
		return backend_events(sampler, NULL);
	if (!error_discard(backend_events(sampler, "cycles"))) {
		vec_each(event, &sampler->events) {
			if (!event->pmu->absent && interrupts(event))
				return NULL;
		}
	}
	return backend_events(sampler, "cpu-clock");
}

static struct error *choose_rate(struct sampler *sampler)
{
	struct perf_state *state = sampler->state;
	const bool copying = sampler->request->stacks;
	uint64_t period =
		backend_period(sampler, copying ? DEFAULT_COPYING_FREQUENCY : DEFAULT_FREQUENCY,
			       &state->frequency);

	if (backend_is_clock(&sampler->events.at[0])) {
		period = period ?: NS_PER_SECOND / state->frequency;
		if (period < SHORTEST_CLOCK_PERIOD)
			period = SHORTEST_CLOCK_PERIOD;
		/* Inherited periods cannot vary, but this one slides past round loop lengths. */
		period += period / 97;
	} else if (!period) {
		scoped(bytes_free) struct bytes text = {0};

		if (!error_discard(
			    file_read("/proc/sys/kernel/perf_event_max_sample_rate", 64, &text))) {
			const uint64_t most = strtoull(text.at, NULL, 10);

			if (state->frequency > most && sampler->request->frequency)
				return error_hint(
					error_new(ERROR_LIMIT,
						  "kernel.perf_event_max_sample_rate is %" PRIu64,
						  most),
					"give -F no more than that, or use -c");
			if (state->frequency > most)
				state->frequency = most;
		}
	}
	sampler->period = period;
	return NULL;
}

static bool program_pauses(const struct sampler *sampler)
{
	return sampler->program && symbols_find(sampler->program, AGENT_PAUSE) == SYMBOL_IMPORTED;
}

static struct error *check_request(const struct sampler *sampler)
{
	const struct sampler_request *request = sampler->request;

	if (request->handler)
		return backend_refuse("--handler needs the agent", "use --backend ebb or timer");
	if (request->branches)
		return backend_refuse("--branches needs EBB", "leave out --branches");
	if (request->backend == BACKEND_AUTO && !request->events.len && !sampler->obstacle &&
	    program_pauses(sampler))
		return backend_refuse("pmutool_pause() needs the agent",
				      "ask for it by name, and the pauses are ignored");
	return NULL;
}

static struct error *try_on_self(struct sampler *sampler)
{
	const struct perf_state *state = sampler->state;
	scoped(descriptors_close) struct descriptors fds = {0};

	return open_group(sampler, (struct perf_site){.cpu = cpuset_next(&state->cpus, 0)}, &fds);
}

static struct error *perf_prepare(struct sampler *sampler)
{
	struct perf_state *state = sampler->state = xcalloc(1, sizeof(*state));
	struct topology topology;

	TRY(check_request(sampler));
	TRY(choose_events(sampler));
	TRY(choose_rate(sampler));
	TRY(topology_read(&topology));
	cpuset_each(cpu, &topology.online) {
		if (has_group(&sampler->events, cpu))
			cpuset_add(&state->cpus, cpu);
	}
	if (cpuset_empty(&state->cpus))
		return backend_refuse("no online CPU has all of those events",
				      "'pmutool cpumask' shows each PMU's CPUs");
	sampler->drain_interval = 100 * NS_PER_MS;
	state->old_kernel = error_discard(try_on_self(sampler));
	return state->old_kernel ? try_on_self(sampler) : NULL;
}

static void unmap_rings(struct records *records)
{
	for (; records->ring_count; records->ring_count--) {
		const struct records_ring *ring = &records->rings[records->ring_count - 1];

		munmap(ring->page, page_size() + ring->size);
	}
}

/* Gives 0 or an errno. */
static int map_rings(struct perf_state *state, size_t size)
{
	struct records *records = &state->records;

	vec_each(leader, &state->leaders) {
		char *base = mmap(NULL, page_size() + size, PROT_READ | PROT_WRITE, MAP_SHARED,
				  leader->fd, 0);
		const int errnum = errno;

		if (base == MAP_FAILED) {
			unmap_rings(records);
			return errnum;
		}
		records->rings[records->ring_count++] = (struct records_ring){
			.page = (void *)base, .data = base + page_size(), .size = size};
	}
	return 0;
}

/* The rings count as locked memory, of which other runs may already hold some. */
static struct error *map_largest_rings(const struct sampler *sampler)
{
	struct perf_state *state = sampler->state;
	const struct sampler_request *request = sampler->request;
	const size_t least = request->stacks ? 2 * (size_t)request->stack_bytes : 0;
	size_t size = request->stacks ? STACK_RING : FLAT_RING;
	int errnum;

	while (size > FLAT_RING && size * state->leaders.len > ALL_RINGS)
		size /= 2;
	while ((errnum = map_rings(state, size)) && size > page_size() && size / 2 > least)
		size /= 2;
	if (!errnum)
		return NULL;
	return error_hint(error_errno(errnum, "cannot map the kernel's sample buffers"),
			  "raise kernel.perf_event_mlock_kb or 'ulimit -l', end other profilers, "
			  "or use --backend timer");
}

static struct error *perf_attach(struct sampler *sampler, pid_t pid)
{
	struct perf_state *state = sampler->state;
	struct records *records = &state->records;

	TRY(perf_reserve(cpuset_count(&state->cpus) * sampler->events.origins));
	cpuset_each(cpu, &state->cpus) {
		const size_t first = state->fds.len;

		TRY(open_group(sampler, (struct perf_site){.pid = pid, .cpu = cpu}, &state->fds));
		vec_push(&state->leaders, (struct pollfd){state->fds.at[first], POLLIN, 0});
	}
	records->collector = sampler->collector;
	records->period = sampler->period;
	records->events = sampler->events.origins;
	records->stacks = sampler->request->stacks;
	records->user_only = event_attr(&sampler->events.at[0], -1).attr.exclude_kernel;
	records->rings = xcalloc(state->leaders.len, sizeof(*records->rings));
	records_begin(records, (uint32_t)pid);
	sampler->fds = state->leaders.at;
	sampler->fd_count = state->leaders.len;
	return map_largest_rings(sampler);
}

static struct error *perf_drain(struct sampler *sampler)
{
	struct perf_state *state = sampler->state;

	/* An event with no task left, as after a setuid exec, would stay ready for ever. */
	vec_each(leader, &state->leaders) {
		if (leader->revents & (POLLHUP | POLLERR))
			leader->fd = -1;
	}
	records_drain(&state->records);
	return NULL;
}

static void perf_stop(struct sampler *sampler)
{
	const struct perf_state *state = sampler->state;

	vec_each(fd, &state->fds)
		ioctl(*fd, PERF_EVENT_IOC_DISABLE, 0);
}

/* A ring tells of its losses only with the next record that fits, and there may be none. */
static uint64_t count_lost(const struct perf_state *state)
{
	uint64_t lost = 0;

	if (state->old_kernel || state->records.events > 1)
		return state->records.lost;
	vec_each(fd, &state->fds) {
		uint64_t values[2];

		if (read(*fd, values, sizeof(values)) == sizeof(values))
			lost += values[1];
	}
	return lost > state->records.lost ? lost : state->records.lost;
}

static void perf_report(const struct sampler *sampler, struct profile *profile)
{
	const struct perf_state *state = sampler->state;
	const struct records *records = &state->records;

	profile->info.lost = count_lost(state);
	if (profile->info.lost)
		profile_warn(profile,
			     "the kernel lost %" PRIu64 " records; if that is many, lower the rate",
			     profile->info.lost);
	else
		backend_warn_survivors(profile, records_survivors(records));
	if (records->throttled)
		profile_warn(profile,
			     "the kernel throttled sampling %" PRIu64
			     " time%s, so samples are missing; lower the rate",
			     records->throttled, text_plural(records->throttled));
	if (records->malformed)
		profile_warn(profile, "%" PRIu64 " of the kernel's records could not be read",
			     records->malformed);
	if (sampler->obstacle == OBSTACLE_PRIVILEGED)
		profile_warn(profile, "%s %s, and the kernel stops sampling such a program",
			     sampler->program, preload_explain(sampler->obstacle));
	if (program_pauses(sampler))
		profile_warn(profile, "pmutool_pause() has no effect under the perf back end");
}

static void perf_close(void *arg)
{
	struct perf_state *state = arg;

	unmap_rings(&state->records);
	free(state->records.rings);
	records_free(&state->records);
	descriptors_close(&state->fds);
	vec_free(&state->leaders);
	free(state);
}

const struct backend perf_backend = {
	.name = "perf",
	.prepare = perf_prepare,
	.attach = perf_attach,
	.drain = perf_drain,
	.stop = perf_stop,
	.report = perf_report,
	.close = perf_close,
};
