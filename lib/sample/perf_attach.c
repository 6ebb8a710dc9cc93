/* Where the `perf` back end opens its events: on a command, on running tasks, or on whole CPUs. */
#include "sample/perf_state.h"

#include "symbol/procfs.h"

#include <errno.h>

enum {
	MOST_PASSES = 4,
	DRAIN_EVERY = 32, /* threads or processes, so that the rings do not fill meanwhile */
};

static struct error *open_one(const struct sampler *sampler, enum perf_role role,
			      struct perf_site site, size_t ring)
{
	struct perf_state *state = sampler->state;
	struct perf_group *group = vec_push(&state->groups, {0});

	TRY(perf_events_open(sampler, role, site, group));
	return perf_group_redirect(group, &state->rings.at[ring]);
}

/* Code is mapped on every CPU, so even those that are not sampled must send the news. */
static struct error *open_on_cpus(const struct sampler *sampler, struct perf_site site,
				  bool sampled)
{
	const struct perf_state *state = sampler->state;
	size_t ring = 0;

	cpuset_each(cpu, &state->online) {
		const bool here = sampled && cpuset_has(&state->sampled, cpu);

		site.cpu = cpu;
		TRY(open_one(sampler, here ? ROLE_SAMPLES : ROLE_NEWS, site, ring));
		if (here && sampler->request->wall)
			TRY(open_one(sampler, ROLE_SWITCHES, site, state->rings.len / 2 + ring));
		ring++;
	}
	return NULL;
}

static struct error *reserve(const struct sampler *sampler, size_t sites)
{
	const struct perf_state *state = sampler->state;

	return perf_reserve(sites * cpuset_count(&state->online) *
			    (sampler->events.origins + sampler->request->wall));
}

/* A thread that has just ended is no error. */
static struct error *attach_thread(const struct sampler *sampler, uint32_t tid, bool sampled)
{
	struct perf_state *state = sampler->state;
	const size_t before = state->attached.keys.len;

	if (intern_add(&state->attached, &tid, sizeof(tid)) < before)
		return NULL;
	if (before % DRAIN_EVERY == 0)
		perf_rings_drain(state->reader);

	struct error *error = open_on_cpus(sampler, (struct perf_site){.pid = (pid_t)tid}, sampled);

	if (error && error->errnum == ESRCH)
		error_free(take(error));
	return error;
}

/*
 * A thread that starts meanwhile inherits the events only if its creator had them by then, so the
 * list is read again until it has no new thread. In a process that starts threads all the time that
 * never happens, but after a few passes they all inherit.
 */
static struct error *attach_process(const struct sampler *sampler, uint32_t pid, bool sampled)
{
	const struct perf_state *state = sampler->state;
	size_t before = SIZE_MAX;

	for (int pass = 0; pass < MOST_PASSES && before != state->attached.keys.len; pass++) {
		scoped(procfs_ids_free) struct procfs_ids tids = procfs_threads(pid);

		before = state->attached.keys.len;
		vec_each(tid, &tids)
			TRY(attach_thread(sampler, *tid, sampled));
	}
	return NULL;
}

static void watch_task(struct tracker *tracker, const struct task_id *task)
{
	const uint32_t pid = procfs_process_of((uint32_t)task->id);
	scoped(procfs_ids_free) struct procfs_ids tids = procfs_threads(pid);

	tracker_read(tracker, pid, 0);
	vec_each(tid, &tids) {
		if (task->whole_process || *tid == (uint32_t)task->id)
			tracker_watch(tracker, pid, *tid, 0);
	}
}

/* The target has listed the threads, and made sure of that, but more may have started since. */
static struct error *attach_task(const struct sampler *sampler, const struct task_id *task)
{
	vec_each(thread, &sampler->target->threads) {
		if (thread->pid == task->id)
			TRY(attach_thread(sampler, (uint32_t)thread->tid, true));
	}
	return task->whole_process ? attach_process(sampler, (uint32_t)task->id, true) : NULL;
}

static struct error *attach_tasks(const struct sampler *sampler)
{
	const struct target_request *request = sampler->target->request;
	struct perf_state *state = sampler->state;

	TRY(reserve(sampler, sampler->target->threads.len));
	vec_each(task, &request->tasks) {
		scoped(error_freep) struct error *error = attach_task(sampler, task);

		if (error && error->kind == ERROR_PERMISSION)
			return error_hint(
				error_new(ERROR_PERMISSION, "this user may not sample %s %d",
					  task->whole_process ? "process" : "thread", task->id),
				"run as the user that it belongs to, or as root");
		TRY(take(error));
	}
	/* The other threads of a process map code that the chosen ones may run. */
	vec_each(task, &request->tasks) {
		if (!task->whole_process)
			TRY(attach_process(sampler, (uint32_t)task->id, false));
	}
	perf_rings_drain(state->reader);
	vec_each(task, &request->tasks)
		watch_task(decoder_tracker(state->decoder), task);
	return NULL;
}

static struct error *attach_cpus(const struct sampler *sampler)
{
	struct perf_state *state = sampler->state;
	const bool in_cgroup = sampler->target->cgroups.len;
	const int cgroup = in_cgroup ? sampler->target->cgroups.at[0] : -1;
	scoped(procfs_ids_free) struct procfs_ids pids = {0};

	TRY(reserve(sampler, 1));
	TRY(open_on_cpus(sampler, (struct perf_site){.pid = cgroup, .cgroup = in_cgroup}, true));
	if (in_cgroup)
		procfs_cgroup_members(cgroup, &pids);
	else
		pids = procfs_processes();
	for (size_t i = 0; i < pids.len; i++) {
		if (i % DRAIN_EVERY == 0)
			perf_rings_drain(state->reader);
		tracker_meet(decoder_tracker(state->decoder), pids.at[i], pids.at[i], 0);
	}
	return NULL;
}

/* A ring's records are laid out as those of its samples, whichever event wrote them. */
static void open_reader(struct sampler *sampler)
{
	const struct target *target = sampler->target;
	struct perf_state *state = sampler->state;
	const enum perf_role roles[] = {ROLE_SAMPLES, ROLE_SWITCHES};
	const struct perf_group *ring = state->rings.at;

	state->decoder = decoder_new(
		&(struct decoder_config){sampler->sink,
					 &sampler->host,
					 {.attached = target->scope != SCOPE_COMMAND,
					  .all_sampled = target->scope == SCOPE_CPUS,
					  .inherit = !target->request->no_inherit,
					  .wall = sampler->request->wall,
					  .stack_bytes = sampler->request->stack_bytes},
					 procfs_clock_shift_ns(),
					 .inherited_twice = target->scope == SCOPE_TASKS});
	state->reader = perf_rings_new(state->decoder);
	sampler->tracker = decoder_tracker(state->decoder);
	for (uint32_t event = 0; event <= sampler->request->wall; event++) {
		const struct decoder_event layout = perf_events_layout(sampler, roles[event]);

		decoder_add_event(state->decoder, &layout);
		cpuset_each(cpu, &state->online) {
			perf_rings_add(state->reader,
				       &(struct perf_ring){ring->page, ring->ring, ring->ring_size,
							   event, (uint32_t)cpu});
			ring++;
		}
	}
}

struct error *perf_attach_target(struct sampler *sampler)
{
	const struct target *target = sampler->target;
	const struct perf_state *state = sampler->state;

	open_reader(sampler);
	if (target->scope == SCOPE_CPUS)
		return attach_cpus(sampler);
	if (target->scope == SCOPE_TASKS)
		return attach_tasks(sampler);
	tracker_begin(decoder_tracker(state->decoder), (uint32_t)target->command.pid);
	TRY(reserve(sampler, 1));
	return open_on_cpus(sampler, (struct perf_site){.pid = target->command.pid}, true);
}
