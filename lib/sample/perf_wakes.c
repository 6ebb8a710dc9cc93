#include "sample/perf_peeks.h"

#include "base/clock.h"
#include "pmu/tracepoint.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

enum {
	BATCH_THREADS = 80, /* whose filter stays within the kernel's limit of a page */
	REST_PER_COST = 10, /* opening events may take one part in this many of our time */
	LONGEST_REST_MS = 200,
	/* The target's own events are stopped when both have passed without a new thread. */
	QUIET_MS = 500,
	QUIET_WAKINGS = 1000,
	SWEEP_MS = 1000, /* between looks for ended threads, whose ids may go to other programs */
};

/* New threads get ids above the latest, and low ones once those run out. The caller frees it. */
static char *filter_for_newborns(pid_t oldest)
{
	scoped(bytes_free) struct bytes text = {0};

	if (error_discard(file_read("/proc/loadavg", 256, &text)))
		return NULL;
	return xasprintf("pid<%d||pid>%ld", oldest, strtol(strrchr(text.at, ' ') ?: "", NULL, 10));
}

static struct error *try_tracepoint(struct sampler *sampler, struct perf_wakes *wakes)
{
	scoped(perf_group_close) struct perf_group group = {0};
	const struct perf_state *state = sampler->state;
	struct perf_site site = {.pid = -1};

	TRY(tracepoint_find("sched/sched_waking", "pid", &wakes->id, &wakes->tid_offset));
	if (tasks_are_in_namespace())
		TRY(tracepoint_find("sched/sched_switch", "prev_pid", &wakes->switch_id,
				    &(size_t){0}));
	cpuset_each(cpu, &state->online)
		site.cpu = cpu;
	TRY(perf_events_open_role(sampler, ROLE_INTERRUPTS, site, &group));
	/* Closing a tracepoint's last event takes the kernel tens of milliseconds. */
	vec_push(&vec_push(wakes, {0})->interrupts, group);
	group = (struct perf_group){0};
	return NULL;
}

void perf_wakes_choose(struct sampler *sampler)
{
	struct perf_wakes *wakes = &((struct perf_state *)sampler->state)->wakes;
	struct error *error = wakes->lack = try_tracepoint(sampler, wakes);

	if (error && error->kind == ERROR_PERMISSION) {
		error_free(error);
		wakes->lack =
			error_hint(error_new(ERROR_PERMISSION,
					     "this user may not use the kernel's tracepoints"),
				   "run as root, or with CAP_PERFMON and the right to read "
				   "/sys/kernel/tracing");
	}
	if (wakes->lack)
		wakes->id = wakes->switch_id = 0;
	else if (sampler->target->scope == SCOPE_CPUS && !sampler->target->cgroups.len)
		return;
	else if (wakes->switch_id)
		wakes->lack = error_hint(error_new(ERROR_UNSUPPORTED,
						   "in a PID namespace only the target's own "
						   "threads are seen to wake it"),
					 "record from the host, with -p or -G");
	else
		wakes->by_id = true;
	if (wakes->by_id && sampler->target->scope == SCOPE_TASKS)
		wakes->own_filter = filter_for_newborns(sampler->target->request->tasks.at->id);
}

/* A binary search, since every waking on the machine has to pass through it. */
static char *filter_for(const uint32_t *tids, size_t count)
{
	const uint32_t first = tids[0], last = tids[count - 1], middle = tids[count / 2];

	if (count == 1)
		return xasprintf("pid==%" PRIu32, first);
	if (last - first == count - 1)
		return xasprintf("pid>=%" PRIu32 "&&pid<=%" PRIu32, first, last);

	scoped(freep) char *low = filter_for(tids, count / 2);
	scoped(freep) char *high = filter_for(tids + count / 2, count - count / 2);

	return xasprintf("pid<%" PRIu32 "&&(%s)||pid>=%" PRIu32 "&&(%s)", middle, low, middle,
			 high);
}

/* An interrupt's event copies no stack, which would be that of whatever it interrupted. */
static struct error *open_event(const struct sampler *sampler, enum perf_role role, int cpu,
				size_t ring, const char *threads, struct perf_group *group)
{
	const struct perf_state *state = sampler->state;
	scoped(freep) char *filter =
		xasprintf("%s(common_flags&%d)&&(%s)", role == ROLE_INTERRUPTS ? "" : "!",
			  TRACEPOINT_IN_INTERRUPT, threads);

	TRY(perf_events_open_role(sampler, role, (struct perf_site){-1, .cpu = cpu}, group));

	const int errnum = perf_group_filter(group, 0, filter);

	if (errnum)
		return error_errno(errnum, "cannot filter the kernel's tracepoint");
	TRY(perf_group_redirect(group, &state->rings.at[ring]));
	if (role == ROLE_WAKERS)
		perf_peeks_listen(state->peeks, group, ring);
	return perf_group_enable(group, true);
}

static void open_batch(const struct sampler *sampler, const uint32_t *tids, size_t count)
{
	struct perf_state *state = sampler->state;
	struct wakes_batch *batch = vec_push(&state->wakes, {0});
	scoped(freep) char *threads = filter_for(tids, count);
	size_t ring = perf_first_ring(state, RING_WAKES);

	for (size_t i = 0; i < count; i++)
		vec_push(&batch->tids, tids[i]);
	cpuset_each(cpu, &state->online) {
		for (enum perf_role role = ROLE_WAKERS; role <= ROLE_INTERRUPTS; role++) {
			scoped(error_freep) struct error *error = open_event(
				sampler, role, cpu, ring, threads,
				vec_push(role == ROLE_WAKERS ? &batch->wakers : &batch->interrupts,
					 {0}));

			/* A CPU that has gone offline wakes nobody. */
			if (error && error->errnum != ENODEV && !state->wakes.lack)
				state->wakes.lack = take(error);
		}
		ring++;
	}
}

static void close_batch(struct wakes_batch *batch)
{
	procfs_ids_free(&batch->tids);
	perf_groups_close(&batch->wakers);
	perf_groups_close(&batch->interrupts);
}

static int compare_tids(const void *left, const void *right)
{
	return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

/*
 * Opens batches for those threads. An old batch is replaced if it has fewer than `least` living
 * threads, or with `sweep` if any has ended. It is closed only once the new ones are open.
 */
static void add_threads(const struct sampler *sampler, struct procfs_ids *tids, size_t least,
			bool sweep)
{
	struct perf_wakes *wakes = &((struct perf_state *)sampler->state)->wakes;
	scoped(perf_wakes_free) struct perf_wakes old = {0};
	size_t kept = 0;

	vec_each(batch, wakes) {
		const size_t before = tids->len;

		vec_each(tid, &batch->tids) {
			if (tracker_samples(sampler->tracker, *tid))
				vec_push(tids, *tid);
		}
		if (tids->len - before < MAX(least, sweep ? batch->tids.len : 0)) {
			vec_push(&old, *batch);
			continue;
		}
		tids->len = before;
		wakes->at[kept++] = *batch;
	}
	wakes->len = kept;
	vec_sort(tids, compare_tids);
	kept = 0;
	vec_each(tid, tids) {
		if (!kept || *tid != tids->at[kept - 1])
			tids->at[kept++] = *tid;
	}
	for (size_t i = 0; i < kept; i += BATCH_THREADS)
		open_batch(sampler, tids->at + i, MIN(kept - i, BATCH_THREADS));
}

void perf_wakes_reopen(const struct sampler *sampler)
{
	scoped(procfs_ids_free) struct procfs_ids tids = {0};

	if (((const struct perf_state *)sampler->state)->wakes.by_id)
		add_threads(sampler, &tids, SIZE_MAX, false);
}

static void switch_own(struct perf_state *state, bool has_new, uint64_t now)
{
	struct perf_wakes *wakes = &state->wakes;
	uint64_t *wakings = &decoder_counts(state->decoder)->wakings;

	/* The first threads were there before us. */
	if (has_new && wakes->due_ns) {
		wakes->born_ns = now;
		*wakings = 0;
	}
	if (wakes->own_are_off
		    ? has_new
		    : now > wakes->born_ns + QUIET_MS * NS_PER_MS && *wakings > QUIET_WAKINGS) {
		perf_enable_role(state, ROLE_WAKES, wakes->own_are_off);
		wakes->own_are_off = !wakes->own_are_off;
	}
}

bool perf_wakes_step(struct sampler *sampler)
{
	struct perf_state *state = sampler->state;
	struct perf_wakes *wakes = &state->wakes;
	const uint64_t start = clock_ns(CLOCK_MONOTONIC);

	if (start < wakes->due_ns)
		return true;

	scoped(procfs_ids_free) struct procfs_ids tids =
		tracker_take_newcomers(decoder_tracker(state->decoder));
	const bool has_new = tids.len, sweep = start > wakes->swept_ns + SWEEP_MS * NS_PER_MS;

	if (!wakes->by_id)
		return false;
	switch_own(state, has_new, start);
	if (!has_new && !sweep)
		return false;

	/* Elapsed time would lengthen the rest on a busy machine, where we are already late. */
	const uint64_t spent = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	add_threads(sampler, &tids, has_new ? BATCH_THREADS / 2 : 0, sweep);
	wakes->swept_ns = sweep ? start : wakes->swept_ns;
	wakes->due_ns = start + MIN(REST_PER_COST * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - spent),
				    LONGEST_REST_MS * NS_PER_MS);
	return has_new;
}

void perf_wakes_close(struct perf_wakes *wakes)
{
	vec_each(batch, wakes)
		close_batch(batch);
	vec_free(wakes);
	wakes->by_id = false;
}

void perf_wakes_free(struct perf_wakes *wakes)
{
	perf_wakes_close(wakes);
	error_free(wakes->lack);
	free(wakes->own_filter);
}
