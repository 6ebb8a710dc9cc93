/* Where the `perf` back end opens its events: on a command, on running tasks, or on whole CPUs. */
#include "sample/perf_peeks.h"

#include "base/clock.h"
#include "symbol/procfs.h"

#include <errno.h>

enum {
	MOST_PASSES = 4,
	DRAIN_EVERY = 32, /* threads or processes, so that the rings do not fill meanwhile */
};

static struct error *open_role(const struct sampler *sampler, enum perf_role role,
			       struct perf_site site, size_t ring, bool is_witness)
{
	struct perf_state *state = sampler->state;
	struct opened_group *group = vec_push(
		&state->groups, {.role = (int)role, .ring = ring, .is_witness = is_witness});

	TRY(perf_events_open_role(sampler, role, site, &group->fds));
	/* It only saves work, so a refusal does not matter. */
	if (role == ROLE_WAKES && state->wakes.own_filter)
		perf_group_filter(&group->fds, 0, state->wakes.own_filter);
	return perf_group_redirect(&group->fds, &state->rings.at[ring]);
}

/* `event` is the decoder's for its first member. */
static struct error *open_group(const struct sampler *sampler, const struct plan_group *planned,
				struct perf_site site, size_t ring, uint32_t event)
{
	struct perf_state *state = sampler->state;
	struct opened_group *group = vec_push(&state->groups, {.planned = planned, .ring = ring});

	TRY(perf_events_open(sampler, planned, site, &group->fds));
	for (uint32_t i = 0; sampler->plan.sources.len > 1 && i < planned->len; i++)
		decoder_add_id(state->decoder, perf_group_id(&group->fds, i), event + i);
	return perf_group_redirect(&group->fds, &state->rings.at[ring]);
}

static struct error *open_on_cpu(const struct sampler *sampler, struct perf_site site, size_t ring,
				 bool sampled)
{
	const struct perf_state *state = sampler->state;
	const struct cpuset *wanted = sampler->target->cpus;
	const bool here = sampled && cpuset_has(&state->sampled, site.cpu);
	uint32_t event = 0;

	/* Code is mapped on every CPU, so even those that are not sampled must send the news. */
	if (!here || state->witnessed)
		TRY(open_role(sampler, ROLE_NEWS, site, ring,
			      state->witnessed && sampled &&
				      (!wanted || cpuset_has(wanted, site.cpu))));
	vec_each(group, &sampler->plan.groups) {
		if (here && perf_events_on(group, site.cpu))
			TRY(open_group(sampler, group, site, ring, event));
		event += (uint32_t)group->len;
	}
	if (here && sampler->request->wall)
		TRY(open_role(sampler, ROLE_SWITCHES, site,
			      perf_first_ring(state, RING_SWITCHES) + ring, false));
	if (here && perf_haste_may_shorten(sampler))
		TRY(open_role(sampler, ROLE_SHORT_SWITCHES, site,
			      perf_first_ring(state, RING_SWITCHES) + ring, false));
	if (here && state->wakes.id)
		TRY(open_role(sampler, ROLE_WAKES, site, perf_first_ring(state, RING_WAKES) + ring,
			      false));
	return NULL;
}

/* After a failure no CPU keeps only some groups, since a lap's turns must lie in a row. */
static struct error *open_on_cpus(const struct sampler *sampler, struct perf_site site,
				  bool sampled)
{
	struct perf_state *state = sampler->state;
	size_t ring = 0;

	cpuset_each(cpu, &state->online) {
		const size_t known = state->groups.len;

		site.cpu = cpu;

		struct error *error = open_on_cpu(sampler, site, ring++, sampled);

		while (error && state->groups.len > known)
			perf_group_close(&state->groups.at[--state->groups.len].fds);
		TRY(error);
	}
	return NULL;
}

static struct error *reserve(const struct sampler *sampler, size_t sites)
{
	const struct perf_state *state = sampler->state;
	size_t count = 0;

	cpuset_each(cpu, &state->online) {
		count += (size_t)state->witnessed + sampler->request->wall + !!state->wakes.id +
			 perf_haste_may_shorten(sampler);
		vec_each(group, &sampler->plan.groups)
			count += perf_events_on(group, cpu) ? group->len : 0;
	}
	return perf_reserve(sites * count);
}

/* A thread that has just ended is no error. */
static struct error *attach_thread(const struct sampler *sampler, uint32_t tid, bool sampled)
{
	struct perf_state *state = sampler->state;

	intern_add(&state->attached, &tid, sizeof(tid));
	if (state->attached.keys.len % DRAIN_EVERY == 1)
		perf_rings_drain(state->reader);

	struct error *error = open_on_cpus(sampler, (struct perf_site){.pid = (pid_t)tid}, sampled);

	if (error && error->errnum == ESRCH)
		error_free(take(error));
	return error;
}

/* The other threads of a process map code that those of -t may run. */
static struct error *attach_peers(const struct sampler *sampler, uint32_t tid)
{
	const struct perf_state *state = sampler->state;
	size_t before = SIZE_MAX;

	for (int pass = 0; pass < MOST_PASSES && before != state->attached.keys.len; pass++) {
		scoped(procfs_ids_free) struct procfs_ids peers = procfs_threads(tid);

		before = state->attached.keys.len;
		vec_each(peer, &peers) {
			if (intern_find(&state->attached, peer, sizeof(*peer)) == INTERN_NONE)
				TRY(attach_thread(sampler, *peer, false));
		}
	}
	return NULL;
}

/* Where one thread's groups lie among all that are open. */
struct group_range {
	size_t from, to;
};

struct thread_groups {
	VEC(struct group_range);
	const struct sampler *sampler;
};

static struct error *open_thread(void *arg, size_t number, const struct target_thread *thread)
{
	struct thread_groups *ranges = arg;
	const struct sampler *sampler = ranges->sampler;
	const struct perf_state *state = sampler->state;
	const struct task_id *task = &family_find(&sampler->target->family, thread->pid)->task;
	const size_t from = state->groups.len;
	scoped(error_freep) struct error *error =
		attach_thread(sampler, (uint32_t)thread->tid, true);

	if (number == ranges->len)
		vec_push(ranges, {0});
	ranges->at[number] = (struct group_range){from, state->groups.len};
	/* The tracker must know it for sampled before it hears of a child. */
	if (task->whole_process)
		tracker_watch(decoder_tracker(state->decoder), (uint32_t)thread->pid,
			      (uint32_t)thread->tid, 0);
	if (!error || error->kind != ERROR_PERMISSION)
		return take(error);
	return error_hint(error_new(ERROR_PERMISSION, "this user may not sample %s %d",
				    task->whole_process ? "process" : "thread", task->id),
			  "run as the user that it belongs to, or as root");
}

static void close_thread(void *arg, size_t number)
{
	const struct thread_groups *ranges = arg;
	struct perf_state *state = ranges->sampler->state;

	perf_rings_drain(state->reader);
	for (size_t i = ranges->at[number].from; i < ranges->at[number].to; i++)
		perf_group_close(&state->groups.at[i].fds);
}

static struct error *attach_threads(const struct sampler *sampler)
{
	struct opened_groups *groups = &((struct perf_state *)sampler->state)->groups;
	struct thread_groups ranges = {.sampler = sampler};
	struct error *error = target_attach(
		sampler->target, &(struct attach_calls){open_thread, close_thread, &ranges});
	size_t kept = 0;

	vec_free(&ranges);
	vec_each(group, groups) {
		if (group->fds.len)
			groups->at[kept++] = *group;
	}
	groups->len = kept;
	return error;
}

static void watch_task(struct tracker *tracker, const struct task_id *task)
{
	const uint32_t pid = (uint32_t)task_process(task->id);
	scoped(procfs_ids_free) struct procfs_ids tids = procfs_threads(pid);

	tracker_read(tracker, pid, 0);
	vec_each(tid, &tids) {
		if (task->whole_process || *tid == (uint32_t)task->id)
			tracker_watch(tracker, pid, *tid, 0);
	}
}

static struct error *attach_tasks(const struct sampler *sampler)
{
	const struct task_family *family = &sampler->target->family;
	struct perf_state *state = sampler->state;

	TRY(reserve(sampler, sampler->target->threads.len));
	TRY(attach_threads(sampler));
	vec_each(member, family) {
		if (!member->task.whole_process)
			TRY(attach_peers(sampler, (uint32_t)member->task.id));
	}
	for (size_t i = 0; i < family->len; i++) {
		if (i % DRAIN_EVERY == 0 || sampler->request->wall)
			perf_rings_drain(state->reader);
		if (family_measures(&family->at[i]))
			watch_task(decoder_tracker(state->decoder), &family->at[i].task);
	}
	tracker_end_vanished(decoder_tracker(state->decoder), clock_ns(CLOCK_MONOTONIC));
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

/* A ring's records start and end as those of its samples do, whichever event wrote them. */
static void add_rings(struct perf_state *state, const struct perf_group *ring, uint32_t event,
		      bool shared)
{
	cpuset_each(cpu, &state->online) {
		const struct perf_ring added = {ring->page, ring->ring,    ring->ring_size,
						event,      (uint32_t)cpu, shared};

		perf_rings_add(state->reader, &added);
		if (state->peeks)
			perf_peeks_add_ring(state->peeks, &added);
		ring++;
	}
}

static void add_layout(const struct perf_state *state, struct decoder_event layout)
{
	decoder_add_event(state->decoder, &layout);
}

static void open_reader(struct sampler *sampler)
{
	const struct target *target = sampler->target;
	struct perf_state *state = sampler->state;
	uint32_t events = 0;

	state->peeks = sampler->request->stacks ? perf_peeks_new(sampler) : NULL;
	state->decoder = decoder_new(&(struct decoder_config){
		state->peeks ? perf_peeks_sink(state->peeks) : sampler->sink,
		&sampler->host,
		{.attached = target->scope != SCOPE_COMMAND,
		 .all_sampled = target->scope == SCOPE_CPUS,
		 .inherit = !target->request->no_inherit,
		 .wall = sampler->request->wall,
		 .with_kernel = !sampler->request->all_user,
		 .stack_bytes = sampler->request->stack_bytes,
		 .in_namespace = tasks_are_in_namespace()},
		procfs_clock_shift_ns(),
		.in_namespace = state->wakes.switch_id});
	state->reader = perf_rings_new(state->decoder);
	sampler->tracker = decoder_tracker(state->decoder);
	vec_each(group, &sampler->plan.groups)
		for (size_t i = 0; i < group->len; i++, events++)
			add_layout(state, perf_events_layout(sampler, group, i));
	add_rings(state, state->rings.at, 0, sampler->plan.sources.len > 1);
	for (enum perf_ring_kind kind = RING_SWITCHES;
	     perf_first_ring(state, kind) < state->rings.len; kind++) {
		add_layout(state,
			   perf_events_role_layout(sampler, kind == RING_WAKES ? ROLE_WAKES
									       : ROLE_SWITCHES));
		add_rings(state, state->rings.at + perf_first_ring(state, kind), events++, false);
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

void perf_enable_role(const struct perf_state *state, enum perf_role role, bool on)
{
	vec_each(group, &state->groups) {
		if (!group->planned && group->role == (int)role)
			error_discard(perf_group_enable(&group->fds, on));
	}
}
